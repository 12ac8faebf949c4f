"""The search box, the lists and the API find the same records, and the index stays true."""

import zipfile

import pytest
from django.apps import apps
from django.db import connection
from django.test.utils import CaptureQueriesContext

from orders.sales import search, search_index
from orders.sales.models import Customer, CustomerTerm, Order, OrderTerm
from orders.sales.search import Search
from orders.sales.search_index import fill_indexes
from portal.backups.tenant_export import export_tenant
from portal.privacy.erasure import erase_shopper
from portal.privacy.shoppers import shopper_of
from tenants.accounts.actors import COMMAND_LINE
from tenants.database.bulk import delete_rows
from tenants.database.statistics import refresh_statistics
from tests.support.search import places_holding
from tests.support.shop import Shop, work

HEADER = "customer_id,name,email,phone,address,city,postcode\n"
PEOPLE = f"""{HEADER}\
mira,Mira Okafor,mira@harbour.test,+1 617 555 0123,12 Elm Street,Boston,02134
zoe,Zoë O’Brien-Søren,z.quill+shop@mail.example.com,07700 900456,4 Große Straße,Łódź,SW1A 1AA
jean,Jean Luc Mirabel,jl@example.com,+33 6 12 34 56 78,,,
AB-17,ΟΔΥΣΣΈΑΣ Ёлкин,,(717) 555-0123,,,
taro,山田太郎,,,,,
amal,أَمَل किरण,,,,,
"""
ORDERS = """order_id,customer_id,placed_at,total
#1001,mira,2026-07-01,5
#10015,zoe,2026-07-02,5
AB-1002,jean,2026-07-03,5
SO000777,,2026-07-04,5
"""
FINDS = {
    "mira": [
        *("Okafor", "mira@", "MIRA@Harbour.test", "@harbour", "mira oka", "Okafor, Mira", "Ｏｋａ"),
        *("(617) 555-0123", "617.555.0123", "+16175550123", "1 617 555 0123", "001 617 555 0123"),
        *("617 555", "mira (617) 555-0123", "617‑555‑0123 x12", "\u202a+1 617-555-0123\u202c"),
        *("12 elm", "bost", "02134"),
    ],
    "zoe": [
        *("ZOË", "Zoe\u0308", "o'brien", "obrien", "brien", "soren", "grosse str", "lodz", "quill"),
        *("z.quill+shop@", "+44 7700 900456", "+44 (0)7700 900456", "447700900456", "0456"),
        *("sw1a1aa", "SW1A 1", "10015"),
    ],
    "jean": ["Jean-Luc", "06 12 34 56 78", "33612345678", "1002", "luc mira"],
    "AB-17": ["ab17", "οδυσσεας", "елкин", "717 555 0123"],
    "taro": ["山田", "太郎", "山田 太郎"],
    "amal": ["امل", "किर"],
    "mira jean": ["Mira"],
    "mira zoe": ["1001", "#1001"],
    "mira AB-17": ["555-0123"],
    "jean AB-17": ["ab-1"],
    "": [
        "kafor",
        "mira zoe",
        "com",
        "%",
        "_",
        "@",
        "\\",
        "' OR 1=1 --",
        "(818) 555-0123",
        "करण",
    ],
}


@pytest.fixture
def people(shop):
    shop.load(PEOPLE, "customers")
    shop.load(ORDERS)
    return shop


def refs(api, query, **more):
    return [c["ref"] for c in api.get("customers/", search=query, **more).json()["results"]]


def terms():
    return [set(model.objects.values_list()) for model in (CustomerTerm, OrderTerm)]


def assert_index_is_true():
    kept = terms()
    delete_rows(CustomerTerm.objects.all())
    delete_rows(OrderTerm.objects.all())
    fill_indexes(apps)
    assert terms() == kept


def test_a_customer_is_found_however_the_query_is_typed(people):
    api = people.api("operator")
    expected = {query: set(who.split()) for who, queries in FINDS.items() for query in queries}
    assert {query: set(refs(api, query)) for query in expected} == expected


def test_the_box_and_the_lists_put_whole_words_first(people):
    browser = people.browser("operator")
    assert f'action="{people.url}search/"' in browser.get(f"{people.url}budgets/").text
    for query, customers, orders in (
        ("1001", ["mira", "zoe"], ["#1001", "#10015"]),
        ("mira", ["mira", "jean"], ["#1001", "AB-1002"]),
        ("ab-1", ["AB-17", "jean"], ["AB-1002"]),
        ("777", [], ["SO000777"]),
        ("\0", [], []),
    ):
        page = browser.get(f"{people.url}search/", {"q": query}).context
        assert [c.ref for c in page["customers"]] == customers
        assert [o.number for o in page["orders"]] == orders
        for kind in ("customer", "order") if customers else ():
            listed = browser.get(f"{people.url}orders/{kind}/", {"q": query}).context["cl"]
            assert listed.result_list == page[f"{kind}s"]
    assert "“&lt;b&gt;x”" in browser.get(f"{people.url}search/", {"q": "<b>x"}).text


def test_a_query_past_the_limits_is_refused(people):
    api, browser = people.api(), people.browser()
    for query in ("a" * 201, "a " * 13):
        assert api.get("customers/", search=query).status_code == 400
        for page in ("search/", "orders/order/"):
            assert "at most 12 words" in browser.get(people.url + page, {"q": query}).text
    assert api.get("customers/", search="a", sort="risk").status_code == 400
    assert api.get("customers/", search="a", cursor="x").status_code == 400


def test_a_viewer_matches_only_what_they_are_shown(people):
    people.load(
        f"{HEADER}ida@hidden.test,Ida 415-555-0199,,,,,\n4155550177,Ned ned@hidden.test,,,,,\n",
        "customers",
    )
    hidden = ["mira@", "harbour", "617", "0123", "elm", "02134", "mira elm", "okafor 617", "quill"]
    hidden += ["ida@", "hidden", "415", "0199", "4155550177", "ned@"]
    operator, viewer = people.api("operator"), people.api("viewer")
    assert [query for query in hidden if not refs(operator, query)] == []
    assert [query for query in hidden if refs(viewer, query)] == []
    assert viewer.get("orders/", search="mira@").json()["results"] == []
    assert viewer.get("customers/", email="mira@harbour.test").json()["results"] == []
    assert [refs(viewer, q) for q in ("oka boston", "1002", "ida")] == [
        ["mira"],
        ["jean"],
        ["[hidden]"],
    ]
    page = people.browser("viewer").get(f"{people.url}search/", {"q": "okafor"}).text
    assert "Mira Okafor" in page
    assert "harbour" not in page
    assert "5550123" not in page


def test_a_search_stays_within_the_tenant_and_its_stores(people):
    Shop.create("other").load(f"{HEADER}theirs,Mira Okafor,,,,,\n", "customers")
    people.load(f"{HEADER}in-b,Mira Okafor,MIRA@harbour.test,,,,\n", "customers", store="B")
    assert refs(people.api(), "okafor") == ["mira", "in-b"]
    assert refs(people.api(), "okafor", store="B") == ["in-b"]
    limited = people.api("operator", ["B"])
    assert (refs(limited, "okafor"), refs(limited, "1001")) == (["in-b"], [])
    assert refs(people.api(), "", email=" Mira@Harbour.test") == ["mira", "in-b"]
    assert refs(limited, "", email="mira@harbour.test") == ["in-b"]
    assert refs(limited, "", email="mira") == refs(limited, "", email="n/a") == []


def test_other_stores_matches_do_not_crowd_out_those_of_the_chosen_store(people, monkeypatch):
    monkeypatch.setattr(search, "MOST_FOLLOWED", 2)
    people.load(HEADER + "".join(f"b{n},Okafor,,,,,\n" for n in range(2)), "customers", store="B")
    found = people.api().get("orders/", search="okafor", store="A").json()["results"]
    assert [order["order_id"] for order in found] == ["#1001"]
    browser, url = people.browser(), f"{people.url}orders/order/"
    listed = browser.get(url, {"q": "okafor", "store__id__exact": people.store().pk}).context["cl"]
    assert [order.number for order in listed.result_list] == ["#1001"]
    of_one_store = people.browser(stores=["A"], email="one@example.test")
    for store in ("", "x", "9" * 30):
        for each in (browser, of_one_store):
            assert each.get(url, {"q": "okafor", "store__id__exact": store}).status_code < 500


def test_a_filter_that_drops_most_matches_takes_few_queries(shop, django_assert_max_num_queries):
    shop.load(HEADER + "".join(f"c{n},Mira,,,,,\n" for n in range(200)), "customers")
    oldest = Customer.objects.filter(external_id="c0")
    with django_assert_max_num_queries(15):
        assert len(Search("mira").best(oldest, 2)) == 1


def test_pages_give_each_match_once_across_blocks(shop, monkeypatch):
    for module in (search, search_index):
        monkeypatch.setattr(module, "BLOCK_SIZE", 16)
    monkeypatch.setattr(search, "_READ_AT_ONCE", 7)
    rows = [f"c{n},{'Ann Annis Anno' if n % 3 else 'Bo'} Lee,,,,,\n" for n in range(90)]
    shop.load(HEADER + "".join(rows), "customers")
    expected = list(Customer.objects.filter(name__startswith="Ann").order_by("pk"))
    api, browser, found = shop.api(), shop.browser(), []
    following = "/api/v1/customers/?search=lee+an&page_size=11"
    while following:
        page = api.client.get(following).json()
        found, following = found + [c["ref"] for c in page["results"]], page["next"]
    assert found == [c.ref for c in expected]
    pages = [browser.get(f"{shop.url}orders/customer/", {"q": "an", "p": p}) for p in (1, 2)]
    assert [c for page in pages for c in page.context["cl"].result_list] == expected[::-1]
    assert "All matching customers" in browser.get(f"{shop.url}search/?q=an").text


def test_the_index_follows_a_change_and_its_revert(people):
    api = people.api()
    change = people.load(f"{HEADER}mira,Mira Adeyemi,,,,,\nnew,Newt Adeyemi,,,,,\n", "customers")
    sale = people.load("order_id,email,name,placed_at,total\nZ9,y@x.test,Yu,2026-07-05,5\n")
    assert (refs(api, "adeyemi"), refs(api, "okafor")) == (["mira", "new"], [])
    assert refs(api, "z9") == ["y@x.test"]
    assert_index_is_true()
    for source in (change, sale):
        assert api.post(f"imports/{source.pk}/revert/").status_code < 300
        work()
    assert (refs(api, "adeyemi"), refs(api, "okafor"), refs(api, "z9")) == ([], ["mira"], [])
    assert_index_is_true()


def test_erasure_leaves_no_term_and_an_export_has_none(people, tmp_path):
    words = ("okafor", "harbour", "6175550123", "3210555716")
    assert "CustomerTerm.term" in places_holding("3210555716")
    export_tenant(actor=COMMAND_LINE, path=tmp_path / "all.zip")
    assert not any("term" in name for name in zipfile.ZipFile(tmp_path / "all.zip").namelist())
    erase_shopper(actor=COMMAND_LINE, shopper=shopper_of(Customer.objects.get(external_id="mira")))
    assert places_holding(*words) <= {"file in uploads"}  # Earlier tests leave theirs.
    assert_index_is_true()


def test_every_query_of_the_terms_uses_an_index(shop):
    rows = "".join(f"{n},c{n},Ann No{n},2026-07-01,5\n" for n in range(3000))
    shop.load(f"order_id,customer_id,name,placed_at,total\n{rows}")
    refresh_statistics(CustomerTerm, OrderTerm)
    with CaptureQueriesContext(connection) as queries:
        assert len(Search("ann no299").best(Order.objects.all(), 50)) == 11
    reads = [query["sql"] for query in queries if 'FROM "orders_customerterm"' in query["sql"]]
    assert reads
    with connection.cursor() as cursor:
        for sql in (sql for sql in reads if "no299" in sql):
            cursor.execute(f"{connection.ops.explain_query_prefix()} {sql}")
            plan = [row[-1] for row in cursor.fetchall()]
            probes = [line for line in plan if "Index Cond" in line or "INDEX" in line]
            assert probes, plan
            assert all("term" in line.partition("(")[2] for line in probes), plan
            assert not any("Seq Scan" in line for line in plan), plan


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL knows a store's size")
def test_a_key_for_one_store_does_not_read_that_whole_store(people):
    people.load(HEADER + "".join(f"c{n},Mira,,,,,\n" for n in range(60)), "customers")
    api = people.api(stores=["A"])
    with CaptureQueriesContext(connection) as queries:
        assert len(refs(api, "mira")) == 62
        assert len(api.get("orders/", search="mira", store="A").json()["results"]) == 2
        assert len(api.get("orders/", updated_since="2000-01-01").json()["results"]) == 4
    reads = [query["sql"] for query in queries if query["sql"].startswith("SELECT")]
    with connection.cursor() as cursor:
        plans = [row[-1] for sql in reads for row in cursor.execute(f"EXPLAIN QUERY PLAN {sql}")]
    large = [line for line in plans if line.split()[1] in ("orders_customer", "orders_order")]
    assert large
    assert [line for line in large if "SCAN" in line or line.endswith("(store_id=?)")] == []
