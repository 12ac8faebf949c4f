from datetime import timedelta

import pytest
from django.utils import timezone

from tenants.access.services import create_key
from tenants.accounts.actors import COMMAND_LINE, Role
from tenants.models import AuditEntry, User
from tests.support.shop import Api, Browser, Shop, stored_state

NEW_MEMBER = {"email": "Noor@Example.test", "role": "operator", "stores": ["b"]}
NEW_KEY = {"name": "Warehouse", "role": "operator"}
NEW_STORE = {"code": "eu", "name": "Berlin", "currency": "eur", "timezone": "Europe/Berlin"}


def patch(api, route, **body):
    return api.post(route, body, method="patch")


def delete(api, route):
    return api.post(route, method="delete")


def refusal(response):
    return response.status_code, response.json()["code"]


def test_a_member_is_invited_changed_and_removed(shop):
    api = shop.api()
    added = api.post("members/", NEW_MEMBER)
    assert (added.status_code, added["Cache-Control"]) == (201, "no-store")
    member = added.json()
    assert (member["email"], member["stores"]) == ("noor@example.test", ["B"])
    assert (member["mailed"], member["can_sign_in"]) == (False, False)
    assert Browser().get(member["password_link"]).status_code == 302
    assert refusal(api.post("members/", NEW_MEMBER)) == (409, "already_member")
    route = f"members/{member['id']}/"
    assert "password_link" not in api.get(route).json()
    assert api.post(f"{route}invite/").json()["password_link"] != member["password_link"]

    their_key = shop.api("operator", ["B"], member["email"])
    assert patch(api, route, role="approver").json()["stores"] == ["B"]
    assert patch(api, route, stores=None).json().items() >= {("role", "approver"), ("stores", None)}
    assert their_key.get("stores/").status_code == 200
    assert patch(api, route, stores=["A"]).status_code == 200
    assert their_key.get("stores/").status_code == 401

    assert delete(api, route).status_code == 204
    assert [each["role"] for each in api.get("members/").json()["results"]] == ["owner"]


def test_a_mailed_invitations_link_is_not_shown(shop, mail, settings):
    settings.COUNTERFOIL_URL = "https://portal.example.test"
    member = shop.api().post("members/", NEW_MEMBER).json()
    assert (member["mailed"], member["password_link"]) == (True, None)


def test_the_last_owner_stays(shop):
    api = shop.api()
    route = f"members/{api.get('members/').json()['results'][0]['id']}/"
    shop.member("owner", ["A"])
    tries = [
        patch(api, route, role="approver"),
        patch(api, route, stores=["A"]),
        delete(api, route),
    ]
    assert set(map(refusal, tries)) == {(409, "last_owner")}


def test_a_keys_secret_is_shown_once_and_works_until_it_is_revoked(shop):
    api = shop.api()
    made = api.post("keys/", NEW_KEY | {"stores": ["A"]})
    assert (made.status_code, made["Cache-Control"]) == (201, "no-store")
    secret, route = made.json()["key"], f"keys/{made.json()['id']}/"
    assert [store["code"] for store in Api(secret).get("stores/").json()["results"]] == ["A"]
    for shown in (route, "keys/", "audit/"):
        assert secret not in api.get(shown).text
    assert delete(api, route).status_code == 204
    assert Api(secret).get("stores/").status_code == 401
    assert api.get(route).json()["status"] == "revoked"


@pytest.mark.parametrize(
    ("role", "stores", "code"), [("approver", [], "forbidden"), ("owner", ["A"], "denied_scope")]
)
def test_only_an_owner_of_every_store_manages_access_and_stores(shop, role, stores, code):
    api, own = shop.api(role, stores), f"members/{shop.member(role, stores).pk}/"
    before = stored_state()
    tries = [
        *(api.get(route) for route in ("members/", "keys/", own)),
        api.post("members/", NEW_MEMBER),
        api.post("keys/", NEW_KEY),
        api.post("stores/", NEW_STORE),
        patch(api, "stores/A/", name="Mine"),
        patch(api, own, role="owner", stores=None),
        delete(api, own),
    ]
    assert set(map(refusal, tries)) == {(403, code)}
    assert stored_state() == before


def test_a_key_that_expires_gives_no_access_that_outlasts_it(shop):
    ends = timezone.now() + timedelta(days=1)
    invited = f"members/{shop.api().post('members/', NEW_MEMBER).json()['id']}/"
    _, secret = create_key(actor=COMMAND_LINE, email="t@x.test", role=Role.OWNER, expires_at=ends)
    api, before = Api(secret), stored_state()
    tries = [
        api.post("keys/", NEW_KEY | {"expires_at": (ends + timedelta(seconds=1)).isoformat()}),
        api.post("members/", NEW_MEMBER | {"email": "new@example.test"}),
        api.post(f"{invited}invite/"),
        patch(api, invited, role="approver"),
        patch(api, invited, stores=["A"]),
    ]
    assert set(map(refusal, tries)) == {(403, "outlasts_key")}
    assert stored_state() == before
    assert not User.objects.filter(email="new@example.test").exists()

    made = api.post("keys/", NEW_KEY | {"expires_at": None}).json()
    assert made["expires_at"] == ends.isoformat().replace("+00:00", "Z")
    assert patch(api, invited, role="viewer").status_code == 200
    assert delete(api, invited).status_code == 204


@pytest.mark.parametrize(
    ("route", "body", "code"),
    [
        ("members/", NEW_MEMBER | {"stores": []}, "invalid_request"),
        ("members/", NEW_MEMBER | {"stores": ["Z"]}, "denied_scope"),
        ("members/", NEW_MEMBER | {"role": "admin"}, "invalid_request"),
        ("members/", NEW_MEMBER | {"email": "noor"}, "invalid_email"),
        ("keys/", NEW_KEY | {"stores": []}, "invalid_request"),
        ("keys/", NEW_KEY | {"expires_at": "2020-01-01"}, "invalid_request"),
        ("keys/", NEW_KEY | {"email": "another@example.test"}, "invalid_request"),
        ("stores/", NEW_STORE | {"code": "a"}, "store_exists"),
        ("stores/", NEW_STORE | {"currency": "euro"}, "unknown_currency"),
        ("stores/", NEW_STORE | {"timezone": "Berlin"}, "unknown_timezone"),
    ],
)
def test_bad_input_changes_nothing(shop, route, body, code):
    api = shop.api()
    before = stored_state()
    assert api.post(route, body).json()["code"] == code
    assert stored_state() == before


def test_a_store_is_opened_with_its_budgets_and_renamed_by_its_code(shop):
    api = shop.api()
    store = api.post("stores/", NEW_STORE).json()
    assert (store["code"], store["currency"]) == ("eu", "EUR")
    assert "EUR" in {budget["currency"] for budget in api.get("budgets/").json()["results"]}
    assert patch(api, "stores/EU/", name="Hamburg").json() == store | {"name": "Hamburg"}
    assert AuditEntry.objects.filter(action="store.renamed", via__startswith="key:").exists()
    for route in ("stores/eu/", f"stores/{store['id']}/"):
        assert api.get(route).json()["name"] == "Hamburg"
    assert patch(api, "stores/eu/", name="Hamburg", currency="USD").status_code == 400
    assert patch(api, f"stores/{store['id']}/", name="Bonn").status_code == 404
    assert patch(Shop.create("other").api(), "stores/eu/", name="Bonn").status_code == 404
