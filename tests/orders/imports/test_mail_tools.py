"""A mail tool's export stops offers to whoever it would not mail, and its ids are its own."""

import pytest

from orders.models import Customer
from tenants.base.refusals import Refusal
from tests.orders.imports.helpers import consents, table
from tests.support.shop import FIXTURES

FIELD = FIXTURES / "field"
SHOP = "shop_customers_yes.csv"
TICKED = table("order_id,placed_at,total,email,consent", "1,2026-07-01,1.00,bo@example.test,yes")


def mail_list():
    emails = Customer.objects.filter(consent="yes").values_list("email", flat=True)
    return " ".join(sorted(email.partition("@")[0] for email in emails))


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["klaviyo_profiles.csv"], "ada"),
        ([SHOP, "listmonk_subscribers.csv"], "ada"),
        ([SHOP, "wix_contacts.csv"], "ada cy"),
        ([SHOP, "mautic_contacts_colliding_ids.csv"], "ada bo cy"),
        ([SHOP, "mailchimp_unsub.csv", "shopify_order_after_unsubscribe.csv"], "ada"),
    ],
)
def test_who_may_be_mailed_after_each_tools_export(shop, files, expected):
    for name in files:
        source = shop.load(FIELD / name, "orders" if "order" in name else "customers")
        assert (source.status, source.quarantined) == ("completed", 0)
    assert mail_list() == expected


@pytest.mark.parametrize(
    ("header", "fine", "stopped"),
    [
        ("Email Suppressions", "[]", '"[{""reason"": ""HARD_BOUNCE""}]"'),
        ("Suppression reason", "", "Manually added"),
        ("EMAIL_BLACKLISTED", "false", "true"),
        ("Hard bounces", "0", "2"),
        ("Bounce type", "soft", "hard"),
        ("Marked as spam", "No", "Yes"),
        ("Spam complaint date", "", "2026-03-01"),
        ("Unsubscribed from all email", "false", "true"),
        ("unsubscribed_on", "", "2026-03-01 10:00"),
        ("Status", "active", "complained"),
        ("Status", "subscribed", "bounced"),
        ("Email subscriber status", "Subscribed", "Spam complaint"),
        ("Bounced", "Never", "2026-03-01"),
        ("Bounce status", "Delivered", "Mailbox does not exist"),
        ("Spam status", "clean", "spam"),
        ("Automatically suppressed", "no", "yes"),
        ("State", "active", "unsubscribed"),
        ("List status,Global status", "subscribed,subscribed", "subscribed,unsubscribed"),
        ("Unsubscribed,Do not contact", "no,no", "no,yes"),
        ("Suppressed,Blocklisted,Denylisted", "no,no,no", "no,no,yes"),
        ("Unsubscribed at,Opt out date", ",", ",2026-03-01"),
    ],
)
def test_any_column_of_opt_outs_is_read_and_a_ticked_order_does_not_undo_it(
    shop, header, fine, stopped
):
    shop.load(FIELD / SHOP, "customers")
    rows = f"2,ada@example.test,{fine}", f"77,bo@example.test,{stopped}"
    assert not shop.load(table(f"id,email,{header}", *rows), "customers").quarantined
    shop.load(TICKED)
    assert consents() == {"1": "yes", "2": "no", "3": "yes"}


@pytest.mark.parametrize(
    "header", ["SMS opt out", "Soft bounces", "Bounce rate", "Unsubscribe URL"]
)
def test_a_column_that_only_mentions_opt_outs_makes_none(shop, header):
    shop.load(table(f"email,consent,{header}", "a@example.test,yes,1"), "customers")
    assert mail_list() == "a"


def test_more_columns_of_opt_outs_than_can_be_read_are_refused_until_one_is_chosen(shop):
    header = ",".join(f"Opted out of {topic}" for topic in "ABCDE")
    file = table(f"email,consent,{header}", "a@example.test,yes,no,no,no,no,yes")
    with pytest.raises(Refusal, match="Opted out of E") as refused:
        shop.load(file, "customers")
    assert refused.value.code == "unread_column"
    shop.load(file, "customers", map={"opted_out": "Opted out of E"})
    assert consents() == {"a@example.test": "no"}


def test_an_unsubscribe_is_not_dated_by_the_day_of_subscribing(shop):
    shop.load(table("email,consent,consent_at", "a@example.test,yes,2026-02-01"), "customers")
    row = "a@example.test,unsubscribed,2026-01-01"
    shop.load(table("email,status,Subscribed at", row), "customers")
    assert mail_list() == ""


def test_a_suppression_that_still_stands_outweighs_a_later_subscription(shop):
    row = "a@example.test,yes,2026-06-01,yes,2026-02-01"
    source = shop.load(table("email,consent,consent_at,suppressed,suppressed_at", row), "customers")
    assert (mail_list(), source.yeses_not_applied) == ("", {"later_no": 1})


def test_a_mail_tools_ids_are_not_stored_even_in_an_empty_store(shop):
    source = shop.load(table("id,email,status", "1,a@example.test,subscribed"), "customers")
    assert consents() == {"a@example.test": "yes"}
    assert "“id” does not seem to hold the shop's customer ids" in source.notes[0]


def test_strangers_without_names_do_not_take_over_customers(shop):
    shop.load(FIELD / SHOP, "customers")
    shop.load(table("id,email", "1,zed@example.test"), "customers")
    assert mail_list() == "ada bo cy"


def test_an_id_column_is_the_shops_when_its_customers_agree_or_the_user_says_so(shop):
    shop.load(table("id,email", "1,a@example.test"), "customers")
    head = "id,email,unsubscribed"
    shop.load(table(head, "1,a@example.test,no", "2,b@example.test,yes"), "customers")
    shop.load(table(head, "3,c@example.test,no"), "customers", map={"customer_id": "id"})
    assert consents() == {"1": "unknown", "2": "no", "3": "unknown"}
