"""Exporting and erasing one shopper."""

import io
import json

import pytest

from agents.escalations.services import escalate
from agents.evals.from_runs import save_as_case
from agents.memory.services import add_note
from agents.models import Proposal, Receipt, Run, SupportMessage
from orders.identity.decisions import confirm
from orders.imports.quarantine import correct_row, replay_rows
from orders.imports.revert import revert_import
from orders.imports.services import upload
from orders.models import Candidate, Customer, Import, Order, PurchaseSummary, QuarantinedRow
from tenants.accounts.actors import COMMAND_LINE
from tenants.models import Store
from tests.orders.connectors.shopify.conftest import connection, fake  # noqa: F401
from tests.orders.connectors.shopify.helpers import SOCKS, sync
from tests.orders.files.helpers import workbook
from tests.support.apparel import RETURNS_DAY
from tests.support.model_server import Raw, call
from tests.support.search import places_holding
from tests.support.shop import command, stored_state, work

pytestmark = [pytest.mark.slow, pytest.mark.servers]

DETAILS = ("Zélie", "Quarrel", "zq7731", "7700900461", "900461", "Larkspur", "wheelchair")
EMAIL = "zq7731@example.test"
CUSTOMERS = f"""customer_id,name,email,phone,address,consent,Staff note
ZQ7731,Zélie Quarrel,{EMAIL},+44 7700 900461,9 Larkspur Lane,yes,uses a wheelchair
K2,Bo Lind,bo@example.test,,1 High Street,yes,referred by {EMAIL}
"""
ORDERS = f"""order_id,customer_id,email,placed_at,delivered_at,status,sku,unit_price,Remark
1,ZQ7731,{EMAIL},2026-07-01,2026-07-03,paid,TEE,20.00,leave at 9 Larkspur Lane
1,,,,,,CAP,5.00,wheelchair ramp
2,ZQ7731,{EMAIL},2026-10-20,2026-10-25,paid,TEE,25.00,
3,K2,bo@example.test,2026-07-02,2026-07-04,paid,TEE,30.00,
4,ZQ7731,{EMAIL},someday,,paid,TEE,7.00,wheelchair
5,ZQ7731,Quarrel,Zélie,{EMAIL},2026-07-05,,paid,TEE,8.00,slipped
"""
SECOND_RECORD = f"name,email,phone\nZélie Quarrel,{EMAIL},+447700900461\n"
TORN = "The tee is torn where my wheelchair caught it."


@pytest.fixture(autouse=True)
def _own_files(settings, tmp_path):
    settings.COUNTERFOIL_HOME, settings.MEDIA_ROOT = tmp_path, tmp_path / "uploads"


def erase(customer="ZQ7731"):
    return command("erase_shopper", "--tenant", "acme", "--customer", customer, "--confirm")


def figures(shop):
    rate = command("repeat_rate", "--tenant", "acme", "--store", "A", "--as-of", "2026-11-04")
    tables = ("Order", "OrderLine", "BudgetMonth", "Execution", "Coupon", "Claim")
    state = stored_state()
    for order in state["Order"]:
        del order["changed_at"]  # Erasure moves it, so that API clients fetch the order again.
    return rate, list(PurchaseSummary.objects.order_by("pk").values()), [state[t] for t in tables]


@pytest.fixture
def history(shop, model, settings):
    """A shopper who has left a trace wherever one can be left."""
    settings.SUPPORT_TODAY = RETURNS_DAY
    own = {"actor": COMMAND_LINE, "store": shop.store()}
    shop.load("customer_id,name,email\nZQ7731,Zélie Old,old.zq7731@example.test\n", "customers")
    shop.load("customer_id,name\nZQ7731,Zélie Quarrel\n", "customers")
    shop.load(CUSTOMERS, "customers")
    shop.load(SECOND_RECORD, "customers", "B")
    shop.load("email,consent\n" + EMAIL + ",no\n", "customers", "B")
    shop.load(ORDERS.replace(",paid,", ",pending,"))
    shop.load(ORDERS)
    sheet = [["order_id", "customer_id", "placed_at", "total"], ["9", "K2", "2026-07-09", "3.00"]]
    shop.load(workbook({"Orders": sheet, "Calls": [["Rang", EMAIL]]}), name="book.xlsx")
    work()
    confirm(actor=COMMAND_LINE, candidate=Candidate.objects.get())
    upload(**own, kind="orders", file=io.BytesIO(ORDERS.encode()), name="Zélie Quarrel.csv")
    shop.execute(shop.snapshot())
    Receipt.objects.update(detail="Sent to Zélie Quarrel")

    Store.objects.update(auto_approve_up_to_minor=10000)
    asked = ("support", "--tenant", "acme", "--store", "A", "--customer", EMAIL, "--message")
    model.say(call("propose_refund", order="2", units=["2-1-1"], defect_quote=TORN))
    assert command(*asked, TORN)[1]["actions"][0]["status"] == "executed"
    model.say(call("escalate", reason="Zélie wants a wheelchair ramp"))
    assert command(*asked, "Is there a wheelchair ramp? Zélie")[0] == 0
    save_as_case(SupportMessage.objects.earliest("created_at").run)
    model.say(Raw("", 401))
    assert command(*asked, "Hello? About my wheelchair")[0] == 0
    add_note(**own, text="Ring Zélie Quarrel on 07700 900461 before Bo Lind.")
    escalate(**own, reason=f"Chargeback from {EMAIL.upper()}.")
    work()


def test_their_tracking_numbers_go_and_do_not_come_back(shop):
    parcel = f"order_id,email,placed_at,total,tracking\n1,{EMAIL},2026-07-01,9.00,1Z9990001\n"
    shop.load(parcel)
    assert places_holding("1Z9990001") == {"Order.tracking", "file in uploads"}
    assert erase(EMAIL)[0] == 0
    shop.load(f"{parcel}2,bo@example.test,2026-07-02,5.00,\n")
    assert places_holding("1Z9990001") == set()


def test_nothing_of_them_is_left_or_comes_back_and_no_figure_moves(shop, history):
    assert places_holding(*DETAILS) >= {
        *("Customer.name", "CustomerChange.before", "ConsentEvent.email", "QuarantinedRow.cells"),
        *("SupportMessage.text", "Escalation.reason", "Proposal.messages", "Proposal.action"),
        *("Run.task", "Run.context", "RunStep.content", "Receipt.detail", "Note.text"),
        *("Import.file_name", "file in uploads", "file in evals"),
    }
    before = figures(shop)

    code, result = erase()

    assert (code, result.get("records"), result.get("orders")) == (0, 2, 2), result
    assert places_holding(*DETAILS) == set()
    assert figures(shop) == before
    assert places_holding("Bo Lind") == {"Customer.name", "Note.text", "file in uploads"}
    assert command("verify_audit")[0] == 0
    assert Import.objects.get(status="failed").code == "file_erased"
    browser = shop.browser()
    for kind in (Run, Proposal, SupportMessage, QuarantinedRow, Customer, Import):
        for pk in kind.objects.values_list("pk", flat=True):
            page = f"{shop.url}{kind._meta.app_label}/{kind._meta.model_name}/{pk}/change/"
            assert browser.get(page, follow=True).status_code == 200, page

    assert shop.load(CUSTOMERS, "customers").duplicates == 2
    assert shop.load(SECOND_RECORD, "customers", "B").duplicates == 1
    again = shop.load(ORDERS)
    assert (again.accepted, again.updated, again.duplicates) == (0, 0, 4)
    assert figures(shop) == before
    assert places_holding(*DETAILS) == set()


def test_the_export_holds_all_of_theirs_and_nothing_of_anyone_else(history, tmp_path):
    file = tmp_path / "shopper.json"

    assert command("export_shopper", file, "--tenant", "acme", "--customer", EMAIL)[0] == 0

    export = json.loads(text := file.read_text())
    assert [order["number"] for order in export["order"]] == ["1", "2"]
    counts = [len(export[name]) for name in ("customer", "supportmessage", "run", "orderversion")]
    assert counts == [2, 6, 3, 2]
    assert sum(bool(row["quarantine"]) for row in export["file_rows"]) == 4
    assert "uses a wheelchair" in text
    assert "bo@example.test" not in text
    assert "Bo Lind" not in text


def test_their_orders_go_on_changing_and_counting_without_them(shop):
    first = shop.load(ORDERS)
    assert erase()[0] == 0
    alias = Order.objects.get(number="1").customer

    held = QuarantinedRow.objects.filter(reason="invalid_date")
    correct_row(actor=COMMAND_LINE, row=held.get(), values={"placed_at": "2026-07-04"})
    assert replay_rows(actor=COMMAND_LINE, rows=held) == {"replayed": 1}
    later = "order_id,name,email,placed_at,status,total,consent\n"
    later += "2,Zélie Quarrel,new.zq7731@example.test,2026-10-20,refunded,25.00,yes\n"
    later += f"6,Zélie Quarrel,{EMAIL.upper()},2026-10-21,paid,1.00,yes\n"
    report = shop.load(later)

    assert (report.accepted, report.updated, report.customers_created) == (1, 1, 0)
    assert sorted(alias.orders.values_list("number", flat=True)) == ["1", "2", "4", "6"]
    revert_import(actor=COMMAND_LINE, source=first, in_worker=False)
    alias.refresh_from_db()
    assert alias.consent == "no"
    assert places_holding(*DETAILS) == set()


@pytest.mark.usefixtures("connection")
def test_a_sync_does_not_bring_them_back(shop, fake):  # noqa: F811
    shopper = fake.add_customer("Zélie Quarrel", EMAIL)
    fake.add_order("#1", shopper, [SOCKS])
    sync(shop)
    assert erase(EMAIL)[0] == 0

    fake.add_order("#2", shopper, [SOCKS])
    sync(shop)

    assert Customer.objects.get().orders.count() == 2
    assert places_holding(*DETAILS, shopper["id"].rpartition("/")[2] + ",") == set()


def test_an_unlinked_record_with_the_same_address_is_named_and_left(shop):
    both = f"customer_id,name,email\nZQ7731,Zélie Quarrel,{EMAIL}\nK9,Max Other,{EMAIL}\n"
    shop.load(both, "customers")

    assert erase()[1]["similar"] == ["K9 in A"]

    assert shop.load(both.replace("Max", "Maxim"), "customers").updated == 1
    assert Customer.objects.get(email=EMAIL).name == "Maxim Other"
    assert places_holding("Quarrel") == set()


def test_erasing_waits_for_a_return_and_for_an_import(shop, settings):
    settings.SUPPORT_TODAY = RETURNS_DAY
    shop.load(ORDERS)
    action = {"kind": "refund", "order": "2", "units": ["2-1-1"]}
    made = shop.api().post("proposals/", {"store": "A", "customer": "ZQ7731", "action": action})
    assert made.status_code == 201, made.json()
    before = stored_state()

    assert erase()[1]["code"] == "shopper_has_open_work"
    assert erase("nobody")[1]["code"] == "unknown_customer"
    unconfirmed = command("erase_shopper", "--tenant", "acme", "--customer", "K2")
    assert unconfirmed[1]["code"] == "confirmation_required"
    assert stored_state() == before
    Import.objects.update(status="running")
    assert erase("K2")[1]["code"] == "import_under_way"


def test_only_an_owner_of_every_store_exports_or_erases(shop):
    shop.load(CUSTOMERS, "customers")
    zelie, bo = Customer.objects.order_by("-external_id")
    route, confirmed = f"customers/{zelie.pk}/", {"confirm": "erase"}
    for api in (shop.api("approver"), shop.api("owner", ["A"])):
        assert api.get(f"{route}export/").status_code == 403
        assert api.post(f"{route}erase/", confirmed).status_code == 403

    api, browser = shop.api(), shop.browser()
    assert json.loads(api.get(f"{route}export/").getvalue())["customer"][0]["email"] == EMAIL
    assert api.post(f"{route}erase/").status_code == 400
    assert api.post(f"{route}erase/", confirmed).json()["records"] == 1
    assert api.post(f"{route}erase/", confirmed).json()["code"] == "already_erased"

    page = f"{shop.url}orders/erasure/{bo.pk}/erase/"
    assert page in browser.get(f"{shop.url}orders/customer/{bo.pk}/change/").text
    assert "Bo Lind" in browser.post(page).text
    assert "have been erased" in browser.post(page, {"understood": "on"}, follow=True).text
    assert browser.get(f"{shop.url}orders/erasure/").text.count("erased-") >= 2
    assert places_holding("Bo Lind", "bo@example", *DETAILS) == set()
