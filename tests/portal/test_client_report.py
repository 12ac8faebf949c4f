import re
from datetime import date

import pytest

from agents.models import BudgetMonth
from orders.models import Connection, Import, Sync
from tenants.access.services import remove_member
from tenants.accounts.actors import COMMAND_LINE
from tenants.models import AuditEntry, Member, Tenant
from tests.support import campaigns
from tests.support.agency import DANA, ORDERS, measured_campaign, text_of
from tests.support.routes import MARKUP
from tests.support.shop import command, run_scheduled, work
from tests.support.smtp_server import KEEP_AND_HANG_UP, SmtpServer


@pytest.fixture(autouse=True)
def _in_september(time_machine):
    time_machine.move_to(date(2026, 9, 1))


def report(shop, month, browser=None, **query):
    query["month"] = month
    return (browser or shop.browser()).get(f"{shop.url}report/file/", query).text


def test_the_command_writes_the_page_as_one_file_without_personal_data(shop, tmp_path):
    shop.load(ORDERS)
    path = tmp_path / "july.html"
    code, result = command("client_report", path, "--tenant=acme", "--month=2026-07")
    assert (code, [store["complete"] for store in result["stores"]]) == (0, [True, False])
    written = path.read_text()
    assert written == report(shop, "2026-07")
    for row in (
        "Net revenue 80.00 USD 40.00 USD Up 100.0%",
        "Paid orders 2 2 Unchanged",
        "Average order value 40.00 USD 20.00 USD Up 100.0%",
        "New customers 1 1 Unchanged Returning customers 1 0 Up",
    ):
        assert row in text_of(written)
        assert row in text_of(shop.browser("viewer").get(f"{shop.url}report/?month=2026-07"))
    assert not re.search(r"<script|<link|src=|href=|url\(|@import|Mira|example\.test", written)


@pytest.mark.parametrize(
    ("month", "said"),
    [
        ("2026-05", "No paid order on record is from this month or before it."),
        ("2026-06", "there is nothing to compare with"),
        ("2026-08", "This month is incomplete. The figures run to 15 Aug"),
        ("2026-08", "Net revenue 30.00 USD 60.00 USD Down 50.0% Net revenue in EUR 7.00 EUR"),
        ("2026-09", "The data runs only to 15 Aug"),
    ],
)
def test_it_says_how_much_of_the_month_the_data_covers(shop, month, said):
    shop.load(ORDERS)
    page = text_of(report(shop, month, store="A"))
    assert said in page
    assert ("Paid orders" in page) == (month in ("2026-06", "2026-08"))


@pytest.mark.parametrize("month", ["2026-10", "2026-13", "July", "0000-01", "2026-07-01"])
def test_a_month_that_is_none_or_has_not_begun_is_refused(shop, tmp_path, month):
    code, result = command("client_report", tmp_path / "r", "--tenant=acme", f"--month={month}")
    assert (code, result["code"], list(tmp_path.iterdir())) == (1, "invalid_request", [])
    assert result["detail"] in text_of(shop.browser().get(f"{shop.url}report/?month={month}"))


def test_a_campaign_has_its_results_and_the_spending_is_the_budgets(shop, time_machine):
    campaign = measured_campaign(shop, time_machine, f"{MARKUP} for mira@example.test")
    results = shop.api().get(f"campaigns/{campaign.pk}/results/").json()
    low, high = (minor / 100 for minor in results["arms"][0]["incremental_revenue"]["ci95_minor"])
    file = report(shop, "2026-09")
    page = text_of(file)
    assert f"60 held out 5.00 USD 800.00 USD ({low:,.2f} USD to {high:,.2f} USD)" in page
    assert "used: 10 5.00 USD Ads" in page  # The other codes have expired, and cost nothing.
    assert BudgetMonth.objects.get().spent_minor == 500
    assert MARKUP not in file
    assert "mira@" not in file
    assert "800.00" not in report(shop, "2026-08")
    assert "800.00" not in report(shop, "2026-09", shop.browser("owner", ["B"]))


def test_live_codes_count_at_their_face_value_in_their_own_store(shop, lapsed):
    shop.execute(lapsed)
    assert "not seen in an order: 2 10.00 USD" in text_of(report(shop, "2026-09", store="A"))
    assert "10.00 USD" not in text_of(report(shop, "2026-09", store="B"))


def test_a_message_with_no_offer_is_not_counted_among_the_codes(shop):
    sent = campaigns.send(shop, campaigns.campaign(shop, campaigns.audience(shop, 12)))
    codes = sent.receipts.exclude(code="").count()
    assert codes < sent.committed
    spent = BudgetMonth.objects.get().spent_minor / 100
    assert f"not seen in an order: {codes} {spent:.2f} USD" in text_of(report(shop, "2026-09"))


@pytest.fixture
def server(mail, settings):
    with SmtpServer() as server:
        settings.EMAIL_PORT = server.port
        yield server


def subscribe(shop, *members, **more):
    chosen = [member.pk for member in members]
    shop.browser().post(f"{shop.url}report/mail/", {"chosen": chosen, **more})


def scheduler_runs():
    run_scheduled("reports")
    work()


def test_each_member_gets_each_month_once_on_their_own_stores(shop, server, time_machine):
    shop.load(ORDERS)
    shop.load("order_id,customer_id,placed_at,total\n1,z,2026-08-31,777.00\n", store="B")
    members = [shop.member("viewer", [code]) for code in "AB"]
    subscribe(shop, *members)
    scheduler_runs()
    assert server.recipients == ["viewer-b@acme.test"]  # A's orders end on 15 August.
    time_machine.move_to(date(2026, 9, 7))
    for chosen in (members, [], members):
        subscribe(shop, *chosen)
        scheduler_runs()
    assert server.recipients == ["viewer-b@acme.test", "viewer-a@acme.test"]
    assert server.messages[0]["Subject"] == "acme: your report for August 2026"
    (of_b,), (of_a,) = (list(message.iter_attachments()) for message in server.messages)
    assert of_a.get_filename() == "acme-2026-08.html"
    assert ["777.00" in one.get_content() for one in (of_a, of_b)] == [False, True]
    assert ["is incomplete" in one.get_content() for one in (of_a, of_b)] == [True, False]
    time_machine.move_to(date(2026, 10, 7))
    scheduler_runs()
    assert len(server.messages) == AuditEntry.objects.filter(action="report.mailed").count() == 4


def test_only_a_mail_that_is_known_not_to_have_gone_is_sent_again(shop, server, time_machine):
    time_machine.move_to(date(2026, 9, 7))
    shop.load(ORDERS)
    subscribe(shop, *(shop.member("viewer", email=f"{n}@x.test") for n in ("busy", "gone", "lost")))
    server.on_rcpt = {"busy@x.test": "451 Try later", "gone@x.test": "550 No such user"}.get
    server.on_data = {"lost@x.test": KEEP_AND_HANG_UP}.get
    scheduler_runs()
    server.on_rcpt = server.on_data = {}.get
    scheduler_runs()
    assert server.recipients == ["lost@x.test", "busy@x.test"]
    page = shop.browser().get(f"{shop.url}report/mail/").text
    assert "gone@x.test (August 2026: refused by the mail server)" in page
    assert "lost@x.test (August 2026: may not have arrived)" in page
    subscribe(shop, *Member.objects.filter(gets_report=True), again="on")
    scheduler_runs()
    assert server.recipients[2:] == ["gone@x.test", "lost@x.test"]


def test_it_waits_for_the_orders_to_load_and_goes_to_nobody_who_left(shop, server, time_machine):
    rows = "1,a,2026-07-31,1.00\n2,a,2026-08-31,90.00\n"
    source = Import.objects.filter(pk=shop.load(f"order_id,customer_id,placed_at,total\n{rows}").pk)
    stays, leaves = shop.member("viewer"), shop.member("operator")
    subscribe(shop, stays, leaves)
    source.update(status=Import.Status.FAILED)
    scheduler_runs()
    time_machine.move_to(date(2026, 9, 15))
    source.update(status=Import.Status.RUNNING)
    scheduler_runs()
    source.update(status=Import.Status.COMPLETED)
    connection = Connection.objects.create(store=shop.store(), kind="shopify")
    Sync.objects.create(store=shop.store(), connection=connection, feeds_left=["orders"])
    scheduler_runs()
    assert server.recipients == []
    Sync.objects.update(feeds_left=[])
    run_scheduled("reports")
    remove_member(actor=COMMAND_LINE, member=leaves)
    work()
    assert server.recipients == [stays.user.email]
    # July has only its last day, so the summary claims no growth.
    assert "A: net revenue of 90.00 USD." in server.messages[0].get_body(["plain"]).get_content()


def test_a_member_chooses_only_for_themselves_and_must_meet_the_rule(shop, server, time_machine):
    time_machine.move_to(date(2026, 9, 7))
    shop.load(ORDERS)
    dana, other = shop.member("approver", email=DANA), shop.member("viewer")
    browser, url = shop.browser("approver", email=DANA), f"{shop.url}report/mail/"
    assert "viewer@" not in browser.post(url, {"chosen": [other.pk]}).text
    browser.post(url, {"chosen": [dana.pk]})
    assert Member.objects.get(gets_report=True) == dana
    Tenant.objects.update(requires_second_factor=True)
    scheduler_runs()
    assert server.recipients == []
    Tenant.objects.update(requires_second_factor=False)
    scheduler_runs()
    assert server.recipients == [DANA]
