from datetime import date

import pytest

from agents.knowledge.search import search
from agents.knowledge.services import add_document, withdraw_document
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.scope import tenant_scope
from tests.support.shop import Shop

pytestmark = pytest.mark.django_db
JUNE = date(2026, 6, 15)


def add(shop, text, title="Returns", store=None, **dates):
    with shop.scope():
        return add_document(
            actor=COMMAND_LINE,
            title=title,
            file_name="policy.md",
            content=text.encode(),
            store=store and shop.store(store),
            **dates,
        )


def found(shop, query="returns", store="A", on=JUNE):
    with shop.scope():
        return [p.text for p in search(query=query, store=store and shop.store(store), on=on)]


def test_a_passage_comes_with_its_document_version_and_heading(shop):
    add(shop, "# Policy\n## Refunds\nWe refund within 5 days.\n## Gifts\nWrapping is free.")
    with shop.scope():
        (passage,) = search(query="When am I refunded?", store=None, on=JUNE)
    assert (passage.document, passage.version) == ("Returns", 1)
    assert (passage.heading, passage.text) == ("Policy > Refunds", "We refund within 5 days.")


@pytest.mark.parametrize(
    "query", ["", "the of", "?!", "\0", "Which day does the bakery in Lisbon sell rye bread?"]
)
def test_nothing_is_found_when_nothing_is_relevant(shop, query):
    add(shop, "We refund within 5 days.")
    assert found(shop, query) == []


def test_each_day_has_the_version_that_was_in_force(shop):
    add(shop, "14 days")
    second = add(
        shop, "30 days", " returns", valid_from=date(2026, 6, 1), valid_until=date(2026, 6, 30)
    )
    assert (second.title, second.version) == ("Returns", 2)
    days = [date(2026, 5, 31), date(2026, 6, 1), date(2026, 6, 30), date(2026, 7, 1)]
    assert [found(shop, on=day) for day in days] == [["14 days"], ["30 days"], ["30 days"], []]


def test_an_old_edition_uploaded_late_does_not_replace_the_current_one(shop):
    add(shop, "30 days", valid_from=date(2026, 1, 1))
    add(shop, "14 days", valid_until=date(2025, 12, 31))
    assert found(shop) == ["30 days"]
    assert found(shop, on=date(2025, 6, 1)) == ["14 days"]


def test_withdrawing_a_version_brings_back_the_one_before(shop):
    add(shop, "14 days")
    mistake = add(shop, "300 days")
    assert found(shop) == ["300 days"]
    with shop.scope():
        withdraw_document(actor=COMMAND_LINE, document=mistake)
    assert found(shop) == ["14 days"]
    assert add(shop, "300 days").version == 3


def test_repeating_an_upload_adds_no_version(shop):
    assert add(shop, "14 days") == add(shop, "14 days")


def test_a_store_sees_its_own_documents_and_the_tenants_but_no_others(shop):
    add(shop, "everywhere")
    add(shop, "only in B", store="B")
    add(Shop.create(), "another tenant")
    assert found(shop, store="A") == ["everywhere"]
    assert found(shop, store="B") == ["only in B"]
    assert sorted(found(shop, store=None)) == ["everywhere", "only in B"]
    with tenant_scope(shop.tenant.pk, [shop.store("A").pk]):
        assert [p.text for p in search(query="returns", store=None, on=JUNE)] == ["everywhere"]


def test_other_scripts_and_accents_are_found(shop):
    add(shop, "# A\nRückgabe im Café\n# B\n返品は三十日以内です", "Policy")
    assert found(shop, "cafe") == ["Rückgabe im Café"]
    assert found(shop, "返品") == ["返品は三十日以内です"]
