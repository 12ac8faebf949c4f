"""An operator or an integration records one customer's answer, with its source."""

import pytest
from django.utils import timezone

from orders.models import Customer
from tenants.models import AuditEntry
from tests.orders.imports.helpers import consents, table
from tests.support.search import places_holding
from tests.support.shop import command

EMAIL = "ann@example.test"
HEAD = "customer_id,email,consent,consent_at"


def post(api, consent, **more):
    body = {"store": "A", "email": EMAIL, "consent": consent, "source": "footer form", **more}
    return api.post("consents/", body)


def load(shop, *rows):
    return shop.load(table(HEAD, *rows), "customers")


def erase(ref):
    assert command("erase_shopper", "--tenant", "acme", "--customer", ref, "--confirm")[0] == 0


def test_a_no_covers_every_record_with_the_address_and_no_order_undoes_it(shop):
    load(shop, f"c1,{EMAIL},yes,", f"c2,{EMAIL},yes,", "c3,bo@example.test,yes,")

    reply = post(shop.api("operator"), "no", email=" Ann@Example.test", at="2026-03-01")

    ids = sorted(Customer.objects.filter(email=EMAIL).values_list("pk", flat=True))
    assert (reply.status_code, reply.json()) == (
        201,
        {"store": "A", "email": EMAIL, "consent": "no", "not_applied": None, "customers": ids},
    )
    shop.load(table("order_id,placed_at,total,email,consent", f"1,2026-04-01,1.00,{EMAIL},yes"))
    assert consents() == {"c1": "no", "c2": "no", "c3": "yes"}
    assert AuditEntry.objects.filter(action="consent.recorded").count() == 1


def test_a_no_from_an_unknown_address_waits_for_its_customer(shop):
    post(shop.api(), "no")
    load(shop, f"c1,{EMAIL},yes,2026-01-01")
    assert consents() == {"c1": "no"}


def test_a_dated_yes_is_applied_only_after_the_day_of_the_no(shop):
    api = shop.api()
    post(api, "no", at="2026-03-01")
    early = post(api, "yes", at="2026-03-01T15:00:00Z").json()
    assert (early["consent"], early["not_applied"]) == ("no", "later_no")
    assert post(api, "yes", at="2026-03-02").json()["consent"] == "yes"


@pytest.mark.parametrize(
    "wrong",
    [
        {"email": "nobody"},
        {"email": ""},
        {"source": " "},
        {"at": "2062-01-01"},
        {"at": "0001-01-01"},
        {"at": 0},
        {"at": "soon"},
    ],
)
def test_bad_input_is_refused_by_name(shop, wrong):
    reply = post(shop.api(), "yes", **wrong)
    assert (reply.status_code, next(iter(wrong)) in reply.json()["detail"]) == (400, True)
    assert not Customer.objects.exists()


def test_it_needs_an_operator_of_that_store(shop):
    assert post(shop.api("viewer"), "yes").status_code == 403
    assert post(shop.api("operator", stores=["B"]), "yes").status_code in (403, 404)
    assert not Customer.objects.exists()


@pytest.mark.parametrize("email", [EMAIL, ""])
@pytest.mark.parametrize("day", ["today", "2062-01-01"])
def test_an_operator_corrects_consent_on_the_customers_page(shop, email, day):
    unsubscribed = f"c1,{email},unsubscribed,{timezone.now().date() if day == 'today' else day}"
    load(shop, unsubscribed)
    page = f"/t/acme/orders/customer/{Customer.objects.get().pk}/"
    browser, url = shop.browser("operator"), f"{page}correct-consent/"
    assert url in browser.get(f"{page}change/").text
    assert url not in shop.browser("viewer").get(f"{page}change/").text
    browser.post(url, {"consent": "yes", "source": ""})
    assert consents() == {"c1": "no"}

    shown = browser.post(url, {"consent": "yes", "source": "<asked> at the till"}, follow=True)

    assert "Said yes to marketing (&lt;asked&gt; at the till)" in shown.text
    load(shop, unsubscribed)
    assert consents() == {"c1": "yes"}
    load(shop, f"c1,{email},no,")
    assert consents() == {"c1": "no"}


def test_an_erased_shoppers_address_is_not_stored_again(shop, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    load(shop, f"c1,{EMAIL},no,")
    load(shop, "c1,new@example.test,,")
    erase("c1")
    assert post(shop.api(), "yes").json()["code"] == "already_erased"
    assert places_holding(EMAIL, "new@example.test") == set()


def test_erasing_the_record_that_holds_a_no_leaves_its_address_opted_out_for_the_others(shop):
    load(shop, f"c1,{EMAIL},no,2026-03-01", f"c2,{EMAIL},yes,")
    erase("c1")
    load(shop, f"c2,{EMAIL},yes,2026-02-01")
    assert consents()["c2"] == "no"


def test_a_record_that_once_shared_an_erased_address_keeps_its_no_without_it(shop):
    load(shop, f"c1,{EMAIL},no,2026-03-01", f"c2,{EMAIL},,")
    load(shop, "c1,new@example.test,,")
    erase("c2")
    load(shop, "c1,new@example.test,yes,")
    assert consents()["c1"] == "no"
    assert "ConsentEvent.email" not in places_holding(EMAIL)
