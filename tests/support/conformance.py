"""Checks an answer of the API against what the OpenAPI schema promises for its route."""

import re
from functools import cache

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from tenants.web.schema import GeneratedOnce


def document():
    return GeneratedOnce().get_schema()


def validator_of(schema):
    whole = {**schema, "components": document()["components"]}
    return Draft202012Validator(whole, format_checker=Draft202012Validator.FORMAT_CHECKER)


def component(name):
    return validator_of({"$ref": f"#/components/schemas/{name}"})


@cache
def _routes():
    """A route without an id comes before one whose id would also match."""
    paths = sorted(document()["paths"].items(), key=lambda each: "{" in each[0])
    return [(re.compile(re.sub(r"{\w+}", "[^/]+", path)), path, what) for path, what in paths]


def broken_promises(response):
    """Each way in which a successful JSON answer differs from the schema, as a sentence."""
    method, path = response.request["REQUEST_METHOD"], response.request["PATH_INFO"]
    found = next((route for route in _routes() if route[0].fullmatch(path)), None)
    if not found or response.status_code >= 300 or response.streaming or not response.content:
        return set()
    _, route, operations = found
    promised = operations[method.lower()]["responses"].get(str(response.status_code), {})
    if not (content := promised.get("content", {}).get(response["Content-Type"].split(";")[0])):
        return {f"{method} {route}: {response.status_code} is not described"}
    if "json" not in response["Content-Type"]:
        return set()
    errors = validator_of(content["schema"]).iter_errors(response.json())
    return {
        f"{method} {route} at {re.sub(r'[0-9]+', '', error.json_path)}: {error.message[-100:]}"
        for error in (best_match([each]) for each in errors)
    }
