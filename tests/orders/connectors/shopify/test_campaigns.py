"""Tags and coupons, from approval through the executor to the shop."""

import pytest

from agents.controls.write_stop import set_write_stop
from agents.models import Receipt
from orders.connectors.services import update_connection
from orders.models import Coupon, CustomerTag
from tenants.accounts.actors import COMMAND_LINE
from tests.orders.connectors.shopify.helpers import SHIRT, days_ago, sync
from tests.support.apparel import undone_afterwards
from tests.support.connections import after_request, drain
from tests.support.shop import TAG, coupon, work

pytestmark = pytest.mark.slow

LOST = ["lose_reply", "bad_gateway", "internal_error"]


@pytest.fixture
def snapshot(shop, fake, connection):
    for number, name in enumerate(["Ana", "Ben", "Cy"]):
        customer = fake.add_customer(name, f"{name.lower()}@example.test")
        fake.add_order(f"#{number}", customer, [SHIRT], at=days_ago(45))
    sync(shop)
    return shop.snapshot(as_of=shop.store().today())


def carried_out(shop, snapshot, action=None):
    execution = shop.approve(shop.propose(snapshot, action))
    drain()
    execution.refresh_from_db()
    return execution


def outcomes():
    return list(Receipt.objects.order_by("pk").values_list("status", "reason"))


def budget(shop):
    offers = next(
        b for b in shop.api().get("budgets/").json()["results"] if b["purpose"] == "offers"
    )
    return offers["reserved_minor"], offers["spent_minor"]


def test_each_customer_gets_a_code_that_only_they_can_use_and_only_once(shop, fake, snapshot):
    execution = carried_out(shop, snapshot, coupon(500, minimum_minor=2500, valid_days=10))

    assert (execution.status, execution.simulated, budget(shop)) == ("committed", False, (0, 1500))
    assert len(fake.discounts) == 3
    for issued in Coupon.objects.all():
        node = fake.discounts[issued.code]
        discount = node["codeDiscount"]
        own = f"gid://shopify/Customer/{issued.customer.external_id}"
        assert (discount["context"], discount["usageLimit"]) == ({"customers": {"add": [own]}}, 1)
        value = discount["customerGets"]["value"]["discountAmount"]
        assert value == {"amount": "5.00", "appliesOnEachItem": False}
        assert discount["minimumRequirement"]["subtotal"] == {
            "greaterThanOrEqualToSubtotal": "25.00"
        }
        assert discount["endsAt"] == f"{issued.expires_on}T23:59:59+00:00"
        assert Receipt.objects.get(code=issued.code).reference == node["id"]


@pytest.mark.parametrize("mishap", LOST)
def test_a_lost_reply_keeps_its_budget_until_the_code_is_found(shop, fake, snapshot, mishap):
    fake.upset("CreateCode", None, mishap)
    shop.approve(shop.propose(snapshot))
    work()
    assert [status for status, _ in outcomes()] == ["committed", "unknown", "committed"]
    assert budget(shop) == (500, 1000)

    drain()
    assert (fake.calls.count("CreateCode"), budget(shop)) == (3, (0, 1500))


def test_a_code_that_never_arrived_is_sent_again(shop, fake, snapshot):
    fake.upset("CreateCode", "lose_request")
    assert carried_out(shop, snapshot).status == "committed"
    assert set(fake.discounts) == set(Coupon.objects.values_list("code", flat=True))


def test_a_code_that_arrives_after_its_look_up_is_still_issued_once(shop, fake, snapshot):
    fake.upset("CreateCode", "lose_reply")
    late = {}
    fake.upset("FindCode", lambda: late.update(fake.discounts) or fake.discounts.clear())
    fake.upset("CreateCode", None, None, lambda: fake.discounts.update(late))

    assert carried_out(shop, snapshot).status == "committed"
    assert (len(fake.discounts), fake.calls.count("CreateCode")) == (3, 4)


def test_someone_elses_discount_is_not_taken_for_ours(shop, fake, snapshot):
    fake.upset("CreateCode", "lose_reply")
    shop.approve(shop.propose(snapshot))
    work()
    next(iter(fake.discounts.values()))["codeDiscount"]["title"] = "Spring sale"
    drain()
    assert outcomes()[0] == ("failed", "code_taken")


def test_a_user_error_fails_its_own_item_only(shop, fake, snapshot):
    fake.user_errors["discountCodeBasicCreate"] = "Ends at is invalid."

    assert carried_out(shop, snapshot).status == "partly_failed"
    assert Receipt.objects.get(status="failed").detail == "Ends at is invalid."
    assert (fake.calls.count("CreateCode"), budget(shop)) == (3, (0, 1000))


def test_someone_who_opted_out_in_the_shop_since_the_last_sync_is_skipped(shop, fake, snapshot):
    fake.set_consent(fake.customers[0], "UNSUBSCRIBED")

    assert carried_out(shop, snapshot).status == "committed"
    assert outcomes()[0] == ("skipped", "no_consent")
    assert (len(fake.discounts), budget(shop)) == (2, (0, 1000))


def test_no_code_is_made_in_a_shop_whose_currency_has_changed(shop, fake, snapshot):
    fake.shop["currencyCode"] = "KWD"
    carried_out(shop, snapshot)
    assert (set(outcomes()), fake.discounts) == ({("failed", "currency_mismatch")}, {})


@pytest.mark.parametrize(("mishap", "sent"), [(None, 3), ("lose_reply", 3), ("lose_request", 3)])
def test_tags_are_added_once(shop, fake, snapshot, mishap, sent):
    fake.customers[0]["tags"] = ["local"]
    fake.upset("AddTag", mishap)

    assert carried_out(shop, snapshot, TAG).status == "committed"
    assert [c["tags"] for c in fake.customers] == [["local", TAG.tag], [TAG.tag], [TAG.tag]]
    assert (fake.calls.count("AddTag"), CustomerTag.objects.count()) == (sent, 3)


def test_records_from_a_file_are_found_by_address_or_phone(shop, fake, connection):
    fake.add_customer("Ana", "ana@example.test")
    fake.add_customer("Jon", phone="+16175550123")
    day = days_ago(45).date()
    people = ["17,ana@example.test,", ",,+1 617 555 0123", ",gone@example.test,"]
    rows = "".join(f"O{n},{who},{day},5.00,yes\n" for n, who in enumerate(people))
    shop.load("order_id,customer_id,email,phone,placed_at,total,consent\n" + rows)

    carried_out(shop, shop.snapshot(as_of=shop.store().today()), TAG)

    assert outcomes() == [("committed", ""), ("committed", ""), ("failed", "customer_not_in_shop")]
    assert [customer["tags"] for customer in fake.customers] == [[TAG.tag], [TAG.tag]]


def test_a_missing_scope_fails_the_items_and_says_so(shop, fake, snapshot):
    fake.scopes.remove("write_discounts")
    fake.tokens.clear()
    carried_out(shop, snapshot)
    assert (set(outcomes()), budget(shop)) == ({("failed", "missing_scope")}, (0, 0))


def test_throttling_delays_a_campaign_and_uses_up_no_try(shop, fake, snapshot):
    fake.upset("CreateCode", None, *["throttle"] * 30, *[429] * 20)

    assert carried_out(shop, snapshot).status == "committed"
    assert (fake.calls.count("CreateCode"), fake.throttled) == (3, 30)


def test_revoked_credentials_hold_the_work_until_they_are_replaced(
    shop, fake, snapshot, connection
):
    fake.tokens.clear()
    fake.client_secret = "shpss_rotated"
    execution = carried_out(shop, snapshot)
    assert (execution.status, fake.discounts) == ("held", {})

    values = {"client_secret": "shpss_rotated"}
    update_connection(actor=COMMAND_LINE, connection=connection, values=values)
    drain()
    assert budget(shop) == (0, 1500)


def test_a_write_stop_sends_nothing_but_the_shop_is_still_read(shop, fake, snapshot):
    shop.approve(shop.propose(snapshot))
    set_write_stop(actor=COMMAND_LINE, stopped=True, reason="Drill")
    fake.add_customer("Dee", "dee@example.test")
    drain()
    assert (sync(shop), fake.discounts) == ({"customers": (1, 0, 0)}, {})


@pytest.mark.parametrize(("first_answer", "made"), [(None, 1), ("throttle", 0)])
def test_a_write_stop_holds_the_rest_of_the_batch_and_a_throttled_request(
    shop, fake, snapshot, monkeypatch, first_answer, made
):
    fake.upset("CreateCode", first_answer)
    after_request(
        monkeypatch, 1, lambda: set_write_stop(actor=COMMAND_LINE, stopped=True), b"CreateCode"
    )
    assert (shop.execute(snapshot).status, len(fake.discounts)) == ("held", made)
    set_write_stop(actor=COMMAND_LINE, stopped=False)
    work()
    assert (fake.calls.count("CreateCode"), budget(shop)) == (3, (0, 1500))


def test_an_opt_out_during_the_batch_is_honoured(shop, fake, snapshot, monkeypatch):
    opt_out = "email,consent\nben@example.test,no\n"
    after_request(monkeypatch, 1, lambda: shop.load(opt_out, "customers"), b"CreateCode")
    shop.execute(snapshot)
    assert outcomes() == [("committed", ""), ("skipped", "no_consent"), ("committed", "")]
    assert len(fake.discounts) == 2


def test_a_tag_is_sent_again_only_where_the_shop_has_lost_it(shop, fake, snapshot):
    carried_out(shop, snapshot, TAG)
    fake.customers[0]["tags"] = []
    carried_out(shop, snapshot, TAG)
    assert (fake.calls.count("AddTag"), fake.customers[0]["tags"]) == (4, [TAG.tag])


def test_an_approval_that_was_forgotten_and_is_given_again_makes_no_second_code(
    shop, fake, snapshot
):
    proposal = shop.propose(snapshot)
    with undone_afterwards():
        shop.approve(proposal)
        work()
    shop.approve(proposal)
    drain()
    assert set(fake.discounts) == set(Coupon.objects.values_list("code", flat=True))
    assert (len(fake.discounts), budget(shop)) == (3, (0, 1500))
