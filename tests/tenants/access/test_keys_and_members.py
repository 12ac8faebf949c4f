import re
from datetime import timedelta

import pytest
from django.utils import timezone

from tenants.access.services import remove_member
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.refusals import Refusal
from tenants.models import ApiKey, Member, User
from tests.support.connections import connect, receiver
from tests.support.shop import Api, Browser, Shop, command, stored_state
from tests.support.signing_in import is_in, use_link

__all__ = ["receiver"]


def new_key(*more):
    grant = ["--tenant", "acme", "--user", "Dana@Acme.test", "--role", "operator"]
    return command("create_key", *grant, *more)[1]


def test_a_key_creates_its_member_and_is_stored_only_as_a_hash(shop):
    key = new_key("--store", "B")["key"]
    assert [store["code"] for store in Api(key).get("stores/").json()["results"]] == ["B"]
    assert Member.objects.get().user.email == "dana@acme.test"
    assert key not in str(stored_state())


def test_a_key_stops_working_when_it_expires(shop, time_machine):
    api = Api(new_key("--expires-in-days", 2)["key"])
    time_machine.move_to(timezone.now() + timedelta(days=1))
    assert api.get("stores/").status_code == 200
    time_machine.shift(timedelta(days=1, seconds=1))
    assert api.get("stores/").status_code == 401


@pytest.mark.parametrize(
    "end",
    [
        lambda shop: command("revoke_key", ApiKey.objects.get().pk, "--tenant", "acme"),
        lambda shop: remove_member(actor=COMMAND_LINE, member=Member.objects.get()),
        lambda shop: shop.member("viewer", email="dana@acme.test"),
        lambda shop: shop.member("operator", ["A"], email="dana@acme.test"),
        lambda shop: User.objects.update(is_active=False),
    ],
    ids=["revoked", "member removed", "member demoted", "member limited", "login disabled"],
)
def test_a_key_ends_with_the_access_that_it_stood_for(shop, end):
    api = Api(new_key()["key"])
    assert api.get("stores/").status_code == 200
    end(shop)
    response = api.get("stores/")
    assert (response.status_code, response.json()["code"]) == (401, "unauthenticated")


def test_a_password_link_works_once(shop):
    grant = ["--tenant", "acme", "--user", "dana@acme.test", "--role", "viewer"]
    link = command("add_member", *grant)[1]["link"].removeprefix("http://127.0.0.1:8000")
    browser = Browser()
    passwords = dict.fromkeys(("new_password1", "new_password2"), "a long passphrase")
    landed = browser.post(browser.get(link).url, passwords, follow=True)
    assert landed.redirect_chain[-1][0] == shop.url
    assert "has been used" in Browser().get(link, follow=True).text

    credentials = {"username": "DANA@acme.test", "password": "a long passphrase"}
    assert Browser().post("/login/", credentials, follow=True).redirect_chain[-1][0] == shop.url


def test_an_owner_gets_a_password_link_only_for_a_login_that_is_new(shop):
    Shop.create("other").member("owner", email="theirs@other.test")
    owner, page = shop.browser(), f"{shop.url}tenants/member/new/"
    for email, has_link in (("new@acme.test", True), ("theirs@other.test", False)):
        response = owner.post(page, {"email": email, "role": "viewer"}, follow=True)
        assert ("/set-password/" in response.text) is has_link
        assert Member.objects.get(user__email=email).role == "viewer"


def test_the_last_owner_cannot_be_removed_or_demoted(shop):
    owner = shop.member("owner", email="first@acme.test")
    with pytest.raises(Refusal, match="last_owner"):
        remove_member(actor=COMMAND_LINE, member=owner)
    with pytest.raises(Refusal, match="last_owner"):
        shop.member("viewer", email="first@acme.test")
    shop.member("owner", email="second@acme.test")
    assert shop.member("viewer", email="first@acme.test").role == "viewer"


def test_an_owner_limited_to_a_store_cannot_widen_their_own_access(shop):
    limited = shop.browser("owner", ["A"])
    before = stored_state()
    response = limited.post(f"{shop.url}tenants/apikey/new/", {"name": "x", "role": "owner"})
    assert response.status_code == 403
    assert stored_state() == before


def test_an_owner_makes_and_revokes_a_key_in_the_admin(shop):
    owner = shop.browser()
    page = owner.post(f"{shop.url}tenants/apikey/new/", {"name": "Reports", "role": "viewer"})
    api = Api(re.search(r"cf_[\w-]{43}", page.text)[0])
    assert api.get("stores/").status_code == 200
    owner.post(f"{shop.url}tenants/apikey/{ApiKey.objects.get().pk}/revoke/")
    assert api.get("stores/").status_code == 401


def test_a_removed_member_is_signed_out_at_once(shop):
    viewer = shop.browser("viewer")
    assert viewer.get(shop.url).status_code == 200
    member = Member.objects.get()
    shop.browser().post(f"{shop.url}tenants/member/{member.pk}/remove/")
    shop.member("viewer")  # Adding them again does not bring the session back.
    assert viewer.get(shop.url).url.startswith("/login/")


def test_an_owner_who_keeps_a_password_link_cannot_follow_that_login_into_another_tenant(shop):
    other, invitation = Shop.create("other"), {"email": "dana@agency.test", "role": "viewer"}
    page = other.browser().post(f"{other.url}tenants/member/new/", invitation)
    link, keeper = re.search(r"/set-password/[\w/-]+", page.text)[0], Browser()
    passwords = dict.fromkeys(("new_password1", "new_password2"), "a long passphrase")
    keeper.post(keeper.get(link).url, passwords)
    assert keeper.get(other.url).status_code == 200

    refused = shop.browser().post(f"{shop.url}tenants/member/new/", invitation)
    assert "login_unconfirmed" in refused.text
    assert keeper.get(shop.url).status_code == 404

    grant = ["--tenant", "acme", "--user", "dana@agency.test", "--role", "viewer"]
    assert command("add_member", *grant)[0] == 0
    assert keeper.get(shop.url).url.startswith("/login/")
    assert not Browser().login(username="dana@agency.test", password="a long passphrase")


def test_an_owner_limited_to_a_store_has_no_power_over_its_connection(shop, receiver):
    connection = connect(shop, receiver)
    api, browser = shop.api("owner", ["A", "B"]), shop.browser("owner", ["A", "B"])
    route, page = f"connections/{connection.pk}/", f"{shop.url}orders/connection/"
    settings = {"settings": {"url": receiver.url}}
    before = stored_state()

    refused = [
        api.post("connections/", {"store": "B", "kind": "webhook", **settings}),
        api.put(route, settings),
        api.post(f"{route}rotate-secret/"),
        api.post(f"{route}disconnect/"),
    ]
    assert {(each.status_code, each.json()["code"]) for each in refused} == {(403, "denied_scope")}
    pages = ["new/", *(f"{connection.pk}/{name}/" for name in ("edit", "rotate", "disconnect"))]
    assert {browser.get(page + name).status_code for name in pages} == {403}
    assert "Connect a store</a>" not in browser.get(page).text
    assert stored_state() == before


def test_adding_someone_who_is_a_member_changes_nothing(shop):
    dana, staff = shop.member("approver", email="dana@acme.test"), Browser()
    staff.force_login(User.objects.create_superuser("staff@platform.test"))
    for browser, page in (
        (shop.browser(), f"{shop.url}tenants/member/new/"),
        (staff, f"/admin/tenants/tenant/{shop.tenant.pk}/add-member/"),
    ):
        refused = browser.post(page, {"email": "Dana@acme.test", "role": "viewer"})
        assert "already a member, with the role approver" in refused.text
    assert Member.objects.get(pk=dana.pk).role == "approver"

    shop.browser().post(f"{shop.url}tenants/member/{dana.pk}/edit/", {"role": "operator"})
    grant = ["--tenant", "acme", "--user", "dana@acme.test", "--role", "viewer"]
    result = command("add_member", *grant)[1]
    assert (result["previous_role"], result["role"]) == ("operator", "viewer")


def link_in(page):
    found = re.search(r"/set-password/[\w/-]+", page.text)
    return found and found[0]


def test_a_lost_invitation_link_is_replaced_without_mail_until_it_is_used(shop):
    owner, members = shop.browser(), f"{shop.url}tenants/member/"
    lost = link_in(owner.post(f"{members}new/", {"email": "new@acme.test", "role": "viewer"}))
    member = Member.objects.get(user__email="new@acme.test")
    assert "Invite again" in owner.get(f"{members}{member.pk}/change/").text

    new = link_in(owner.post(f"{members}{member.pk}/invite/"))

    assert "has been used" in Browser().get(lost, follow=True).text
    assert is_in(holder := use_link(new)[0], shop.url)
    assert not link_in(shop.browser().post(f"{members}{member.pk}/invite/"))
    assert is_in(holder, shop.url)


def test_an_owner_gets_no_link_for_an_unused_login_that_another_tenant_has_too(shop):
    Shop.create("other").member("owner", email="theirs@other.test")
    member = shop.member("viewer", email="theirs@other.test")
    refused = shop.browser().post(f"{shop.url}tenants/member/{member.pk}/invite/")
    assert "mail_not_sent" in refused.text
    assert not link_in(refused)
