import base64
import json
import logging
from datetime import timedelta

import pytest
from django.utils import timezone

from agents.controls.write_stop import set_write_stop
from agents.models import Mail, Mailing
from orders.models import ConsentEvent, Customer
from orders.sales.consent_services import record_consent
from portal.privacy.erasure import erase_shopper
from portal.privacy.export import export_shopper
from portal.privacy.shoppers import Shopper
from tenants.accounts.actors import COMMAND_LINE
from tests.support.mailings import drain_mails, ready_to_mail, unsubscribe_path
from tests.support.shop import Browser, stored_state
from tests.support.smtp_server import connect_smtp

C0 = "c0@example.com"


@pytest.fixture
def link(shop, smtp_server):
    """From the mail that C0 got. C1 got one too."""
    connect_smtp(shop, smtp_server)
    ready_to_mail(shop, 2)
    drain_mails()
    assert smtp_server.messages[0]["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    return unsubscribe_path(smtp_server.messages[0])


def click(path):
    return Browser(enforce_csrf_checks=True).post(path, {"List-Unsubscribe": "One-Click"})


def opted_out():
    return sorted(Customer.objects.filter(consent="no").values_list("external_id", flat=True))


def test_following_the_link_changes_nothing_and_shows_no_address(link):
    before, page = stored_state(), Browser().get(link)
    assert Browser().head(link).status_code == page.status_code == 200
    assert "Unsubscribe from A?" in page.text
    assert (stored_state(), page.cookies) == (before, {})
    assert "example.com" not in page.text
    assert b"example" not in base64.urlsafe_b64decode(link.rpartition("/")[2])


def test_one_click_works_in_a_write_stop_and_under_a_new_key(shop, link, settings, caplog):
    set_write_stop(actor=COMMAND_LINE, stopped=True)
    settings.SECRET_KEY, settings.ANONYMOUS_RATE = "another key", "1/hour"
    with caplog.at_level(logging.INFO, "portal"):
        assert [click(path).status_code for path in (link, link, f"{link}/")] == [200] * 3
    assert opted_out() == ["C0"]
    (event,) = ConsentEvent.objects.filter(value="no")
    assert (event.kind, event.email, event.source) == ("unsubscribe", C0, "unsubscribe link")
    assert Mailing.objects.get().unsubscribed == 1
    assert link.rpartition("/")[2] not in str([vars(line) for line in caplog.records])

    ticked = f"order_id,customer_id,order_date,total,consent\nN,C0,{shop.store().today()},9,yes\n"
    shop.load(ticked)
    assert opted_out() == ["C0"]


def test_it_works_again_after_they_have_subscribed_again(shop, link):
    click(link)
    record_consent(actor=COMMAND_LINE, store=shop.store(), email=C0, consent="yes", source="form")
    assert opted_out() == []
    click(link)
    assert opted_out() == ["C0"]


def test_it_covers_the_address_that_was_mailed_and_the_new_one(shop, link):
    shop.load("customer_id,email\nC0,new@example.com\n", "customers")
    assert click(link).status_code == 200
    shop.load(f"customer_id,email,consent\nX,{C0},yes\nY,new@example.com,yes\n", "customers")
    assert opted_out() == ["C0", "X", "Y"]


def test_a_link_that_was_altered_or_cut_does_nothing(link):
    head, _, token = link.rpartition("/")
    signed = base64.urlsafe_b64decode(token)
    flipped = (
        signed[:at] + bytes([signed[at] ^ 3]) + signed[at + 1 :] for at in (0, 3, 11, 19, 25, 41)
    )
    for wrong in (*(base64.urlsafe_b64encode(each).decode() for each in flipped), token[:-4], "é"):
        assert click(f"{head}/{wrong}").status_code == 404
    assert opted_out() == []


def test_a_link_outlives_its_mail_but_does_not_pass_to_someone_else(link):
    """A restore can forget the mail, and give the customer's id to another."""
    Mail.objects.all().delete()
    Customer.objects.filter(email=C0).update(email="other@example.com")
    assert (click(link).status_code, opted_out()) == (404, [])
    Customer.objects.filter(email="other@example.com").update(email=C0)
    assert (click(link).status_code, opted_out()) == (200, ["C0"])


def test_the_mail_is_exported_and_erased_and_its_link_then_stores_nothing(shop, link):
    shopper = Shopper([Customer.objects.get(email=C0).pk])
    (mail,) = json.loads(export_shopper(actor=COMMAND_LINE, shopper=shopper))["mail"]
    assert (mail["address"], mail["status"]) == (C0, "sent")
    erase_shopper(actor=COMMAND_LINE, shopper=shopper)
    erased = stored_state()
    assert "You are unsubscribed" in click(link).text
    assert stored_state() == erased
    assert C0 not in str(erased)
    content = shop.api().get(f"mails/{mail['id']}/").json()["content"]
    assert content["text"].startswith("Hi,\n")


def test_a_second_click_outranks_a_yes_that_is_imported_late(shop, link, time_machine):
    click(link)
    subscribed_at = timezone.now() + timedelta(hours=1)
    time_machine.move_to(subscribed_at + timedelta(hours=1))
    click(link)
    shop.load(f"customer_id,consent,consent_at\nC0,yes,{subscribed_at.isoformat()}\n", "customers")
    assert opted_out() == ["C0"]


def test_the_link_of_an_erased_record_covers_another_with_that_address(shop, link):
    shop.load(f"customer_id,email,consent\nX,{C0},yes\n", "customers")
    erase_shopper(actor=COMMAND_LINE, shopper=Shopper([Customer.objects.get(external_id="C0").pk]))
    assert Customer.objects.get(email=C0).consent == "yes"
    assert "You are unsubscribed" in click(link).text
    assert Customer.objects.get(email=C0).consent == "no"


def test_a_link_finds_its_address_under_another_id(link):
    """After a restore, importing a file again can give its customers other ids."""
    Mail.objects.all().delete()
    Customer.objects.filter(external_id="C0").update(email="other@example.com")
    Customer.objects.filter(external_id="C1").update(email=C0)
    assert (click(link).status_code, opted_out()) == (200, ["C1"])
