import pytest

from tests.orders.imports.helpers import table

# As the shop wrote it, and as someone types it.
SPELLINGS = [
    ("CAFÉ", "cafe\u0301"),
    ("Straße", "STRASSE"),
    ("ЧАЙНИК", "чайник"),
    ("ΚΑΦΕΣ", "καφές"),
    ("İÇECEK", "içecek"),
    ("ISITICI", "\u0131s\u0131t\u0131c\u0131"),
    ("\uff34\uff25\uff21", "tea"),
]
HEAD = "order_id,customer_id,placed_at,product,category,customer_tags,country,unit_price"


def count(api, rules):
    body = {"store": "A", "rules": rules, "require_consent": False}
    return api.post("segments/counts/", body).json()["total_eligible"]


@pytest.mark.parametrize("field", ["product", "first_product", "category", "shop_tag", "country"])
def test_case_is_ignored_in_every_script(shop, field):
    written = [*(text for text, _ in SPELLINGS), "cafe"]
    rows = (f"{n},C{n},2026-07-01,{f'{text},' * 4}5.00" for n, text in enumerate(written))
    shop.load(table(HEAD, *rows))
    api, typed = shop.api(), [text for _, text in SPELLINGS]
    assert count(api, {"field": field, "op": "in", "value": typed}) == len(SPELLINGS)
    ends = [text[2:] for text in typed[:-1]]
    assert count(api, {"field": field, "op": "contains", "value": ends}) == len(ends)


def test_a_tag_must_match_whole_and_a_wildcard_is_only_text(shop):
    tags = ['"VIP, Wholesale"', "not wholesale", "wholesale/declined", "100% staff", ""]
    shop.load(table("id,tags", *(f"C{n},{tag}" for n, tag in enumerate(tags))), "customers")
    api, wholesale = shop.api(), {"field": "shop_tag", "op": "eq", "value": "wholesale"}
    assert (count(api, wholesale), count(api, {"not": wholesale})) == (1, 4)
    assert count(api, {"field": "shop_tag", "op": "contains", "value": ["%", "_"]}) == 1
