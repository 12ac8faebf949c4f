from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session

from tenants.access.tasks import drop_old_sessions
from tenants.models import Member, User
from tests.support.shop import Browser, Shop
from tests.support.signing_in import NEW_PASSWORDS, PASSWORD, is_in, sign_in, use_link

DOORS = ["/login/", "/admin/login/", "/t/acme/login/"]


def invite(shop, email):
    form = {"email": email, "role": "viewer"}
    return shop.browser().post(f"{shop.url}tenants/member/new/", form, follow=True)


def forget(email):
    return Browser().post("/forgot-password/", {"email": email}, headers={"Host": "localhost"})


@pytest.mark.parametrize("door", DOORS)
def test_five_wrong_passwords_at_any_doors_close_each_for_a_while(shop, dana, door, time_machine):
    for number in range(5):
        assert sign_in("DANA@acme.test ", "wrong", DOORS[number % 3])[1].status_code == 200
    browser, reply = sign_in(dana, at=door)
    assert (reply.status_code, is_in(browser, shop.url)) == (429, False)
    assert "too many tries" in reply.text
    time_machine.shift(int(reply["Retry-After"]))
    assert is_in(sign_in(dana, at=door)[0], shop.url)


def test_an_unknown_address_is_answered_like_a_known_one(dana):
    statuses = [[sign_in(who, "x")[1].status_code for _ in range(6)] for who in (dana, "a@b.test")]
    assert statuses == [[200] * 5 + [429]] * 2


def test_one_address_cannot_lock_a_login_but_many_cannot_guess_on(shop, dana):
    for number in range(30):
        sign_in(dana, "wrong", REMOTE_ADDR=f"2001:db8::{number}", HTTP_X_FORWARDED_FOR=str(number))
    assert is_in(sign_in(dana)[0], shop.url)
    for number in range(25):
        sign_in(dana, "wrong", REMOTE_ADDR=f"192.0.2.{number}")
    assert sign_in(dana)[1].status_code == 429


@pytest.mark.parametrize(
    ("asked", "landed"), [("/t/acme/?a=1", "/t/acme/?a=1"), ("//elsewhere.test/", "/")]
)
def test_signing_in_leads_only_to_our_own_pages(dana, asked, landed):
    assert sign_in(dana, at=f"/login/?next={asked}")[1].url == landed


def test_changing_a_password_needs_the_old_one_and_ends_other_sessions(shop, dana):
    here, there = sign_in(dana)[0], sign_in(dana)[0]
    assert (
        "not your current"
        in here.post("/account/password/", NEW_PASSWORDS | {"password": "x"}).text
    )
    assert is_in(there, shop.url)
    here.post("/account/password/", NEW_PASSWORDS | {"password": PASSWORD})
    assert (is_in(here, shop.url), is_in(there, shop.url)) == (True, False)


def test_sessions_that_have_ended_are_dropped(shop, dana, time_machine):
    sign_in(dana)
    time_machine.shift(timedelta(days=15))
    fresh = sign_in(dana)[0]
    drop_old_sessions.run()
    assert Session.objects.count() == 1
    assert is_in(fresh, shop.url)


def test_without_mail_nobody_can_ask_for_a_link(dana, mailoutbox):
    assert "sends no mail" in forget(dana.email).text
    assert mailoutbox == []


def test_a_reset_link_works_once_and_ends_sessions_and_a_lock(shop, dana, mail):
    earlier = sign_in(dana)[0]
    for number in range(25):
        sign_in(dana, "wrong", REMOTE_ADDR=f"192.0.2.{number}")
    assert forget("Dana@acme.test").url == forget("nobody@acme.test").url
    assert mail.recipients() == [dana.email]
    assert "http://127.0.0.1:8000/set-password/" in mail.last_text()  # not the request's host

    assert is_in(use_link(mail.last_link())[0], shop.url)
    assert not is_in(earlier, shop.url)
    assert "has been used" in Browser().get(mail.last_link()).text
    assert is_in(sign_in(dana, NEW_PASSWORDS["new_password1"])[0], shop.url)


def test_reset_links_are_few_and_short_lived(dana, mail, time_machine):
    for _ in range(5):
        forget(dana.email)
    assert len(mail.messages) == 3
    time_machine.shift(timedelta(minutes=61))
    assert "has expired" in Browser().get(mail.last_link()).text


def test_a_disabled_login_gets_no_link_and_cannot_use_one(dana, mail):
    forget(dana.email)
    User.objects.update(is_active=False)
    forget(dana.email)
    assert len(mail.messages) == 1
    assert "has expired" in Browser().get(mail.last_link()).text


def test_an_invitation_goes_to_the_mailbox_and_never_to_the_owner(shop, mail):
    page = invite(shop, "new@agency.test")
    assert "has been sent an invitation" in page.text
    assert "/set-password/" not in page.text
    assert is_in(use_link(mail.last_link())[0], shop.url)

    other = Shop.create("other")
    invite(other, "new@agency.test")
    assert mail.recipients() == ["new@agency.test"] * 2
    assert "/t/other/" in mail.last_text()
    assert "/set-password/" not in mail.last_text()


def test_an_invitation_that_has_lapsed_can_be_sent_again(shop, mail, time_machine):
    invite(shop, "new@agency.test")
    time_machine.shift(timedelta(days=3, seconds=1))
    assert "has expired" in Browser().get(mail.last_link()).text
    member = Member.objects.get(user__email="new@agency.test")
    shop.browser().post(f"{shop.url}tenants/member/{member.pk}/invite/")
    assert is_in(use_link(mail.last_link())[0], shop.url)


def test_a_refused_invitation_gives_a_link_until_the_mailbox_takes_the_login_back(shop, mail):
    other, address = Shop.create("other"), "new@agency.test"
    mail.refusing[address] = "451 Try later"
    page = invite(shop, address)
    assert "could not be sent" in page.text
    keeper = use_link(page.context["secret"])[0]
    assert "login_unconfirmed" in invite(other, address).text

    mail.refusing.clear()
    forget(address)
    holder = use_link(mail.last_link())[0]
    invite(other, address)
    assert is_in(holder, other.url)
    assert not is_in(keeper, shop.url)
