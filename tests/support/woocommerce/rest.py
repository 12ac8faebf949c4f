"""What the fake's routes share: WordPress's way of routing, failing and paging."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

ROUTES = []


class RestError(Exception):
    def __init__(self, status, code, message="Refused."):
        self.status, self.body = status, {"code": code, "message": message}
        self.body["data"] = {"status": status}


@dataclass
class Request:
    method: str
    path: str  # under /wp-json/wc/v3/
    query: dict = field(default_factory=dict)
    body: dict = field(default_factory=dict)

    def values(self, name):
        return [value for value in self.query.get(name, "").split(",") if value]

    def ids(self, name):
        return [int(value) for value in self.values(name)]


@dataclass
class Listing:
    items: list
    total: int


def route(method, pattern, status=200):
    """Registers `function(shop, request, *parts)`. `{id}` matches a number, and `{name}` a word."""
    pattern = pattern.replace("{id}", r"(\d+)").replace("{name}", r"(\w+)")

    def register(function):
        ROUTES.append((method, re.compile(pattern), function, status))
        return function

    return register


def _as_wordpress_reads(text, zone):
    """Even a time in UTC is read in the site's zone, so one that its clocks skip moves forward."""
    moment = datetime.fromisoformat(text).replace(tzinfo=zone)
    return f"{moment.astimezone(UTC).astimezone(zone):%Y-%m-%dT%H:%M:%S}"


def dispatch(shop, request):
    if after := request.query.get("modified_after"):
        request.query["modified_after"] = _as_wordpress_reads(after, ZoneInfo(shop.timezone))
    for method, pattern, function, status in ROUTES:
        if method == request.method and (match := pattern.fullmatch(request.path)):
            parts = [int(part) if part.isdigit() else part for part in match.groups()]
            return status, function(shop, request, *parts)
    raise RestError(404, "rest_no_route")


def paged(request, items):
    size, page = int(request.query.get("per_page", 10)), int(request.query.get("page", 1))
    if not 1 <= size <= 100:
        raise RestError(400, "rest_invalid_param", "Invalid parameter(s): per_page")
    start = int(request.query.get("offset", 0)) or (page - 1) * size
    return Listing(items[start : start + size], len(items))


def listed(request, records):
    """Filters, sorts and pages a list, and keeps the fields that were asked for."""
    query, wanted = request.query, set(request.ids("include"))
    modified = "date_modified_gmt" if query.get("dates_are_gmt") == "true" else "date_modified"
    records = [
        record
        for record in records
        if (not wanted or record["id"] in wanted)
        and ("modified_after" not in query or record[modified] > query["modified_after"])
        and query.get("after", "")
        < record[modified.replace("modified", "created")]
        < query.get("before", "9")
    ]
    by = {"id": "id", "date": "date_created", "modified": "date_modified"}
    name = by[query.get("orderby", "date")]
    records.sort(key=lambda each: (each[name], each["id"]), reverse=query.get("order") != "asc")
    listing = paged(request, records)
    if fields := request.values("_fields"):
        listing.items = [{n: each[n] for n in fields if n in each} for each in listing.items]
    return listing


def batch(shop, request, path):
    """Each item succeeds or fails by itself, and the reply is 200 either way."""
    if sum(len(request.body.get(verb, ())) for verb in ("create", "update", "delete")) > 100:
        raise RestError(413, "woocommerce_rest_request_entity_too_large")
    requests = {
        "create": lambda item: Request("POST", path, body=item),
        "update": lambda item: Request("PUT", f"{path}/{item['id']}", body=item),
        "delete": lambda item: Request("DELETE", f"{path}/{item}", {"force": "true"}),
    }
    answers = {}
    for verb, request_for in requests.items():
        for item in request.body.get(verb, ()):
            try:
                answer = dispatch(shop, request_for(item))[1]
            except RestError as error:
                own_id = item if verb == "delete" else item.get("id", 0)
                answer = {"id": own_id, "error": error.body}
            answers.setdefault(verb, []).append(answer)
    return answers or []


@route("POST", "{name}/batch")
def _batch(shop, request, name):
    return batch(shop, request, name)
