"""Finding, deciding and undoing, through the command, the API and the pages."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from orders.identity import decisions
from orders.identity.models import Candidate
from orders.imports.revert import revert_import
from orders.sales.models import Link
from tenants.accounts.actors import COMMAND_LINE
from tenants.models import AuditEntry
from tests.support.shop import FIXTURES, Shop, command, stored_state, work

pytestmark = pytest.mark.django_db

ROUTE = "identity-candidates/"
HEADER = "customer_id,name,email,consent\n"


def ann(shop, *refs, store="A"):
    rows = "".join(f"{ref},Ann Quarrie,ann@example.test,yes\n" for ref in refs)
    source = shop.load(HEADER + rows, "customers", store)
    work()
    return source


def pairs(api, **query):
    found = api.get(ROUTE, **query).json()["results"]
    return {pair["left"]["ref"] + pair["right"]["ref"]: pair for pair in found}


def decide(api, refs, verb):
    return api.post(f"{ROUTE}{pairs(api)[refs]['id']}/{verb}/")


def find(shop):
    return command("find_matches", "--tenant", shop.tenant.slug)[1]


def test_the_command_suggests_but_never_links_and_is_safe_to_repeat(shop):
    shop.load(FIXTURES / "identity_customers.csv", "customers")

    assert find(shop) == {
        "customers": 49,
        "candidates": 15,
        "households": 4,
        "new": 15,
        "withdrawn": 0,
    }
    before = stored_state("LastMatching")
    assert find(shop)["new"] == 0
    assert stored_state("LastMatching") == before
    assert not before["Link"]


def test_an_import_is_followed_by_matching_only_if_customers_changed(shop):
    ann(shop, "a")
    ann(shop, "b", store="B")
    (pair,) = pairs(shop.api()).values()

    assert (pair["left"]["store"], pair["right"]["store"], pair["status"]) == ("A", "B", "pending")
    assert pair["score"] > 0.9
    assert (pair["evidence"][0]["field"], pair["evidence"][0]["agreement"]) == ("email", "same")

    before = stored_state()["LastMatching"]
    ann(shop, "a")
    assert stored_state()["LastMatching"] == before


def test_nothing_crosses_tenants(shop):
    other = Shop.create()
    ann(shop, "a")
    ann(other, "b")

    assert find(shop)["candidates"] == find(other)["candidates"] == 0


def test_a_waiting_pair_is_withdrawn_when_its_evidence_goes(shop):
    ann(shop, "a", "b")
    assert list(pairs(shop.api())) == ["ab"]
    # In two steps, since a new name with a new address is quarantined as someone else.
    shop.load(HEADER + "b,Tom Marsh,ann@example.test,yes\n", "customers")
    shop.load(HEADER + "b,Tom Marsh,tom@example.test,yes\n", "customers")
    work()

    assert pairs(shop.api()) == {}


def test_undoing_a_link_restores_everything_and_each_decision_is_audited(shop):
    shop.load("order_id,customer_id,placed_at,total\n1,a,2026-07-01,5\n2,b,2026-07-09,5\n")
    ann(shop, "a", "b")
    api = shop.api("operator")
    before = stored_state("ApiKey", "Freshness", "Job")

    confirmed = decide(api, "ab", "confirm").json()
    assert (confirmed["status"], confirmed["linked"]) == ("confirmed", True)
    assert api.get("metrics/repeat-rate/", store="A", as_of="2026-09-01").json()["rate"] == 1
    assert stored_state()["Customer"] == before["Customer"]
    assert decide(api, "ab", "reject").json()["code"] == "already_decided"

    assert decide(api, "ab", "undo").json()["status"] == "pending"
    assert stored_state("ApiKey", "Freshness", "Job") == before
    assert decide(api, "ab", "undo").json()["code"] == "not_decided"
    with shop.scope():
        entries = AuditEntry.objects.filter(action__startswith="candidate.").order_by("sequence")
        assert [e.action for e in entries] == ["candidate.confirmed", "candidate.undone"]
        assert all(entry.user_id for entry in entries)


def test_a_rejected_pair_never_returns_and_no_chain_overrides_it(shop):
    ann(shop, "a", "b", "c")
    api = shop.api()
    decide(api, "ac", "reject")
    decide(api, "ab", "confirm")

    refused = decide(api, "bc", "confirm")

    assert (refused.status_code, refused.json()["code"]) == (409, "contradicts_rejection")
    assert find(shop)["candidates"] == 1
    assert {refs: pair["status"] for refs, pair in pairs(api).items()} == {
        "ab": "confirmed",
        "ac": "rejected",
        "bc": "pending",
    }


def test_a_rejection_binds_a_member_who_cannot_see_it(shop):
    ann(shop, "a", "b")
    ann(shop, "x", store="B")
    decide(shop.api(), "ax", "confirm")
    decide(shop.api(), "bx", "reject")

    assert decide(shop.api("operator", ["A"]), "ab", "confirm").status_code == 409


def test_records_joined_through_others_need_no_review_and_cannot_be_rejected(shop):
    ann(shop, "a", "b", "c")
    api = shop.api()
    decide(api, "ab", "confirm")
    decide(api, "bc", "confirm")

    assert pairs(api)["ac"]["linked"]
    assert decide(api, "ac", "reject").json()["code"] == "already_linked"
    assert b"No pair is waiting" in shop.browser().get(f"{shop.url}orders/candidate/").content

    decide(api, "bc", "undo")
    assert not pairs(api)["ac"]["linked"]


@pytest.mark.parametrize("store", ["A", "B"])
def test_a_pair_needs_access_to_both_stores(shop, store):
    ann(shop, "a")
    ann(shop, "x", store="B")
    pk = decide(shop.api(), "ax", "confirm").json()["id"]
    api, browser = shop.api("operator", [store]), shop.browser("operator", [store])
    customer = api.get("customers/").json()["results"][0]["id"]

    assert pairs(api) == {}
    assert api.post(f"{ROUTE}{pk}/undo/").status_code == 404
    assert "candidate.confirmed" not in api.get("audit/").content.decode()
    assert browser.get(f"{shop.url}orders/candidate/{pk}/change/").status_code == 404
    page = browser.get(f"{shop.url}orders/customer/{customer}/change/")
    assert f"candidate/{pk}/" not in page.content.decode()
    assert list(pairs(shop.api("operator", ["A", "B"]))) == ["ax"]


def test_a_viewer_decides_nothing_and_gets_no_contacts(shop):
    ann(shop, "a", "b")
    viewer = shop.api("viewer")

    assert "ann@" not in viewer.get(ROUTE).content.decode()
    assert {decide(viewer, "ab", v).status_code for v in ("confirm", "reject", "undo")} == {403}
    assert viewer.post(f"{ROUTE}confirm-all/", {"same": ["email"]}).status_code == 403


def test_confirming_many_takes_only_the_chosen_and_respects_rejections(shop):
    shop.load(FIXTURES / "identity_customers.csv", "customers")
    ann(shop, "a", "b", "c")
    api = shop.api()
    decide(api, "ac", "reject")
    same = {"same": ["email", "name"]}

    assert api.post(f"{ROUTE}confirm-all/", {}).status_code == 400
    assert api.post(f"{ROUTE}confirm-all/", {**same, "dry_run": True}).json()["remaining"] == 3
    outcome = api.post(f"{ROUTE}confirm-all/", same).json()

    assert outcome == {"confirmed": 2, "blocked": 1, "remaining": 0}
    assert set(pairs(api, status="confirmed")) == {"k01k02", "ab"}

    api.post(f"{ROUTE}confirm-all/", {"min_score": 0})
    assert len(pairs(api, status="pending", household="true")) == 4


def test_a_large_set_is_confirmed_over_several_requests(shop, monkeypatch):
    monkeypatch.setattr(decisions, "MOST_AT_ONCE", 1)
    monkeypatch.setattr(decisions, "_IN_ONE_TRANSACTION", 1)
    ann(shop, "a", "b", "c")

    outcome = shop.api().post(f"{ROUTE}confirm-all/", {"same": ["email"]}).json()

    assert outcome == {"confirmed": 1, "blocked": 0, "remaining": 2}


def test_the_page_confirms_only_the_pairs_that_it_counted(shop):
    ann(shop, "a", "b")
    browser, url = shop.browser(), f"{shop.url}orders/candidate/confirm-many/?same=email"
    up_to = browser.get(url).context["up_to"]
    ann(shop, "c")

    browser.post(url, {"up_to": up_to})

    assert list(pairs(shop.api(), status="confirmed")) == ["ab"]


def test_pairs_with_one_score_are_paged_without_loss(shop):
    ann(shop, *"abcde")
    api, seen = shop.api(), []
    page = api.get(ROUTE, page_size=3).json()
    while page["next"]:
        seen += page["results"]
        page = api.client.get(page["next"]).json()

    assert len({pair["id"] for pair in seen + page["results"]}) == 10


def test_reverting_an_import_removes_its_records_pairs_and_links(shop):
    ann(shop, "a", "b")
    mistake = ann(shop, "c", "d")
    api = shop.api()
    for refs, verb in {"ab": "confirm", "bc": "confirm", "ad": "reject"}.items():
        decide(api, refs, verb)

    with shop.scope():
        revert_import(actor=COMMAND_LINE, source=mistake, in_worker=False)
        assert Link.objects.count() == Candidate.objects.count() == 1
    assert pairs(api)["ab"]["linked"]


def upload(api, text, **fields):
    file = SimpleUploadedFile("pairs.csv", text.encode())
    return api.client.post(f"/api/v1/{ROUTE}import/", {"file": file, **fields})


def test_a_file_of_pairs_joins_the_review_and_every_row_is_accounted_for(shop):
    ann(shop, "a", "b")
    shop.load(HEADER + "t,Tom Marsh,tom@example.test,\n", "customers", "B")
    api = shop.api()
    decide(api, "ab", "reject")
    text = (
        "source_dataset_l,unique_id_l,source_dataset_r,unique_id_r,match_probability\n"
        "B,TOM@example.test,A,a,0.93\nA,a,B,t,0.5\nA,b,A,a,1\n"
        "A,a,A,a,1\nA,a,A,nobody,1\nA,ann@example.test,B,t,1\nZ,a,A,b,1\nA,b,B,t,high\nA,,B,t,1\n"
    )

    report = upload(api, text).json()
    work()

    assert [report[n] for n in ("rows", "accepted", "duplicates", "refused")] == [9, 1, 2, 6]
    assert [(fault["line"], fault["code"]) for fault in report["faults"]] == [
        *((5, "same_customer"), (6, "unknown_customer"), (7, "ambiguous_customer")),
        *((8, "unknown_store"), (9, "invalid_score"), (10, "missing_customer")),
    ]
    found = pairs(api)
    assert found["ab"]["status"] == "rejected"
    assert (found["at"]["source"], found["at"]["imported_score"]) == ("file", 0.93)
    assert found["at"]["score"] < 0.5
    assert decide(api, "at", "confirm").json()["linked"]


def test_a_file_of_pairs_needs_its_columns_and_stays_within_the_members_stores(shop, tmp_path):
    ann(shop, "a")
    ann(shop, "x", store="B")
    path = tmp_path / "pairs.csv"
    path.write_text("left,right\na,x\n")

    assert upload(shop.api(), "one,two\na,x\n", store="A").json()["code"] == "missing_column"
    assert command("import_matches", path, "--tenant", shop.tenant.slug)[1]["code"] == (
        "missing_column"
    )
    limited = upload(shop.api("operator", ["A"]), "left,right,right_store\na,x,B\n").json()
    assert limited["reasons"] == {"unknown_store": 1}
