"""Plants personal details and codes wherever they can arrive, and then reads every page and route.

The routes are discovered, so a new one is covered.
"""

import json
import re

import pytest
from django.apps import apps
from django.db.models import Min, OuterRef, Subquery
from django.db.models.functions import Lower

from agents.controls.write_stop import set_write_stop
from agents.knowledge.services import add_document
from agents.models import Escalation, Proposal, Receipt
from orders.models import Customer, Order
from orders.segments.services import create_segment
from portal.privacy.viewers import MASKS
from tenants.accounts.actors import COMMAND_LINE
from tenants.database.masking import HIDDEN, mask_of, masked
from tests.agents.mcp.test_mcp import call as call_tool
from tests.support.apparel import RETURNS_DAY, Apparel, refund
from tests.support.conformance import broken_promises
from tests.support.model_server import call
from tests.support.routes import MARKUP, TENANT_MODELS, fill, likeliest_first, routes
from tests.support.shop import work

EMAIL, PHONE, STREET = "quill@planted.test", "+447700900461", "14 Larkspur Wynd"
ID_EMAIL, ONLY_PHONE, SHOP_CODE = "wren@planted.test", "+447700900462", "HERON15"
MESSAGE = "My neighbour Ottoline is away"
PLANTED = ("planted.test", "7700900", "Larkspur", "Ottoline", SHOP_CODE)
EVERYTHING = f"{MESSAGE}. Write to {EMAIL} or {STREET} or ring {PHONE} about {SHOP_CODE}"
# What the routes that need a query are asked.
QUERIES = {
    "products/customers/": f"store=A&product=name:{MARKUP}&group=buyers",
    "products/(product|orders|bought-next)/": f"store=A&product=name:{MARKUP}",
    "products/export/": "store=A",
    "forecast/customers/": "store=A&group=overdue",
    "(metrics|figures)/orders/": "store=A&month=2026-07",
    "(metrics|figures)/customers/": "store=A&group=observed",
    "(metrics|figures)/download/": "store=A&figure=cohort_revenue",
    "metrics/|v1/(returns-policy|margin)/": "store=A",
    "documents/search/": "query=helpline&store=A",
    "knowledgedocument/find/": "query=helpline&store=A",
}
FIGURES_ONLY = ("ad-reports/comparison/", "alerts/figures/")


def plant_customers(shop):
    shop.load(
        "customer_id,name,email,phone,address,consent\n"
        f"C001,Ada Quill,{EMAIL},{PHONE},{STREET},yes\n"
        f"C001b,Ada Quill,{EMAIL},{PHONE},{STREET},yes\n"
        f"{ID_EMAIL},,{ID_EMAIL},,,yes\n"
        ",,no-id@planted.test,,,yes\n"
        f",,,{ONLY_PHONE},,yes\n",
        "customers",
    )
    header = "order_id,customer_id,email,phone,address,placed_at,total,discount_code,remark\n"
    shop.load(
        f"{header}P1,{ID_EMAIL},,,,2026-07-01,5.00,{SHOP_CODE},\n"
        "P2,,no-id@planted.test,,,2026-07-01,5.00,,\n"
        f"P3,,,{ONLY_PHONE},,2026-07-01,5.00,,\n"
        f"P4,C001,{EMAIL},{PHONE},{STREET},{STREET},5.00,{SHOP_CODE},{MESSAGE}\n",
        name=f"{EMAIL}.csv",
    )
    shop.load(f"{header}P1,{ID_EMAIL},,,,2026-07-01,4.00,{SHOP_CODE},\n")


def plant_text(shop, model, code):
    """Messages, reasons and notes, each through the route by which it would really come."""
    api, text = shop.api(), f"{EVERYTHING} {code}"
    for turn in (
        call("propose_refund", order="O100", units=["O100-1-1"], defect_quote=text),
        call("escalate", reason=text),
    ):
        model.say(turn)
        asked = {"store": "A", "customer": "C001", "message": f"{text} O100"}
        assert api.post("support/", asked).json()["actions"]
    action = refund("O100-2-1", defect_quote=text)
    body = {"store": "A", "customer": "C001", "action": action, "exception_reason": text}
    proposal = api.post("proposals/", body).json()["id"]
    model.say(call("search_knowledge", query=text), text)
    escalation = Escalation.objects.get(reason=text).pk
    for route, body in {
        f"proposals/{proposal}/reject/": {"reason": text},
        f"escalations/{escalation}/resolve/": {"note": text},
        "notes/": {"text": text},
        "runs/": {"store": "A", "task": text},
    }.items():
        assert api.post(route, body).status_code < 300
    work()
    Receipt.objects.update(detail=text, reference=code)
    label, own = f"{EMAIL} {PHONE} {code}", {"actor": COMMAND_LINE, "store": shop.store()}
    create_segment(**own, name=label, rules={"field": "tag", "op": "eq", "value": "vip"})
    add_document(**own, title="Help", file_name="a.md", content=f"# Helpline\n\n{label}".encode())
    set_write_stop(actor=COMMAND_LINE, stopped=True, reason=label)


class Reader:
    def __init__(self, shop, role):
        self.api, self.browser = shop.api(role), shop.browser(role)
        self.broken_promises = set()

    def get(self, url):
        query = next((query for part, query in QUERIES.items() if re.search(part, url)), "")
        client = self.api.client if url.startswith("/api/") else self.browser
        response = client.get(f"{url}?{query}")
        assert response.status_code < 500, url
        self.broken_promises |= broken_promises(response)
        return response.status_code, response.getvalue().decode()


def addresses(shop, reader):
    """Every route, with each record of the kind that it takes."""
    ids = {
        model._meta.model_name: [str(pk) for pk in model.objects.values_list("pk", flat=True)]
        for model in TENANT_MODELS
    }
    kinds = [(name, name) for name, found in ids.items() if found]
    for route in [*routes("acme", "/api/v1/"), *routes("acme", shop.url)]:
        if route.name in ("login", "logout", "app_list"):
            continue
        if not route.takes_id:
            yield route.url()
            continue
        for kind in likeliest_first(route, kinds):
            status, _ = reader.get(route.url(ids[kind][0]))
            if status not in (403, 404, 405):
                yield from map(route.url, ids[kind][-12:])
            if status != 404:
                break


def figures_in(value):
    """A JSON answer without its text."""
    if isinstance(value, dict):
        return {key: figures_in(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [figures_in(inner) for inner in value]
    return None if isinstance(value, str) else value


@pytest.mark.slow
def test_a_viewer_finds_nothing_that_an_operator_finds_and_gets_the_same_figures(
    shop, model, settings
):
    settings.SUPPORT_TODAY, settings.API_KEY_RATE = RETURNS_DAY, "100000/minute"
    Apparel(shop)
    plant_customers(shop)
    fill(shop)
    codes = list(Receipt.objects.exclude(code="").values_list("code", flat=True))
    today = shop.store().today()
    shop.load(f"order_id,customer_id,placed_at,total,discount_code\nP5,C001,{today},9,{codes[0]}\n")
    plant_text(shop, model, codes[0])
    viewer, operator = Reader(shop, "viewer"), Reader(shop, "operator")
    planted = re.compile("|".join([*PLANTED, *codes]), re.IGNORECASE)
    leaks, operator_saw, telling_pages = {}, set(), 0

    for url in addresses(shop, operator):
        answered, whole = operator.get(url)
        assert answered != 400 or url.endswith(FIGURES_ONLY), f"Add {url} to QUERIES."
        status, shown = viewer.get(url)
        if found := set(planted.findall(shown)):
            leaks[url] = found
        operator_saw.update(planted.findall(whole))
        telling_pages += bool(planted.search(whole)) and url.startswith("/api/")
        if status == 200 and shown.startswith("{") and "/audit/" not in url:
            assert figures_in(json.loads(shown)) == figures_in(json.loads(whole)), url

    assert leaks == {}
    # Masked or not, every answer must be one that a generated client can read.
    assert viewer.broken_promises | operator.broken_promises == set()
    assert operator_saw >= {*PLANTED, *codes}
    assert telling_pages > 30
    asked = [("search_knowledge", {"query": "helpline"})]
    asked += [
        ("query_status", {"proposal": str(proposal.pk)}) for proposal in Proposal.objects.all()
    ]
    for reader, finds in ((operator, True), (viewer, False)):
        answers = [call_tool(reader.api, tool, **arguments) for tool, arguments in asked]
        assert bool(planted.search(json.dumps(answers))) is finds


@pytest.mark.parametrize(("role", "finds"), [("operator", True), ("viewer", False)])
def test_no_search_or_filter_confirms_a_viewers_guess(shop, role, finds):
    plant_customers(shop)
    api, browser = shop.api(role), shop.browser(role)

    def by_ref(ref):
        return bool(api.get("customers/", ref=ref).json()["results"])

    def by_search(term):
        page = browser.get(f"{shop.url}orders/customer/", {"q": term})
        return bool(page.context["cl"].result_list)

    assert by_ref("C001")
    assert by_search("C001")
    assert {by_ref(ref) for ref in (ID_EMAIL, "no-id@planted.test", ONLY_PHONE)} == {finds}
    assert {by_search(term) for term in (EMAIL, ID_EMAIL, PHONE)} == {finds}


def test_a_ref_that_is_a_contact_detail_is_masked(shop):
    plant_customers(shop)
    customers = shop.api("viewer").get("customers/").json()["results"]
    assert [customer["ref"] for customer in customers] == ["C001", "C001b", *[HIDDEN] * 3]


def test_a_phone_number_as_an_id_or_a_name_is_masked_however_it_is_written(shop):
    phones = ["2025550110", "447700900461", "06.12.34.56.78", "guest-2025550110"]
    ids = ["6012345678901", "10001"]
    rows = "".join(f"{ref},Tel 2025550111\n" for ref in phones + ids)
    shop.load(f"customer_id,name\n{rows}", "customers")
    customers = shop.api("viewer").get("customers/").json()["results"]
    assert sorted(customer["ref"] for customer in customers) == [*sorted(ids), *[HIDDEN] * 4]
    assert "20255501" not in shop.browser("viewer").get(f"{shop.url}orders/customer/").text


def test_a_viewer_can_follow_a_playbooks_steps(shop):
    shop.lapsed_snapshot()
    asked = {"store": "A", "playbook": "reactivation", "as_of": "2026-09-01"}
    run = shop.api().post("runs/", asked).json()["id"]
    work()
    page = shop.browser("viewer").get(f"{shop.url}agents/run/{run}/change/").text
    assert "for whom the last purchase was between 30 and 90 days ago" in page
    assert f"Proposed {HIDDEN}" not in page


def test_a_column_is_masked_however_it_is_selected(shop):
    plant_customers(shop)
    orders = Order.objects.filter(number="P1")
    codes = Order.objects.filter(customer=OuterRef("pk")).values("discount_code")
    with masked(True):
        assert orders.select_related("customer").get().customer.email == HIDDEN
        assert orders.values_list(Lower("customer__email"), "number").get() == (HIDDEN, "P1")
        assert orders.aggregate(code=Min("discount_code")) == {"code": HIDDEN}
        assert HIDDEN in Customer.objects.values_list(Subquery(codes[:1]), flat=True)
        assert not orders.filter(discount_code__startswith="H").exists()
        assert orders.exclude(discount_code="").exists()


@pytest.mark.parametrize("column", ["agents.Receipt.reference", "agents.Campaign.name"])
def test_a_code_is_hidden_whatever_its_prefix(column):
    for prefix in ("CF", "WELCOME-", "2026_"):
        assert MASKS[column](f"As {prefix}7KQ2MZXW9ABC.") == f"As {HIDDEN}."
    for text in ("gid://shopify/DiscountCodeNode/2345678923456", "RECOMMENDATIONS", "Arrangements"):
        assert MASKS[column](text) == text


def test_every_mask_names_a_text_column():
    for name, mask in MASKS.items():
        model, _, column = name.rpartition(".")
        assert mask_of(apps.get_model(model)._meta.get_field(column)) is mask, name
