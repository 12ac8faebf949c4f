"""A double click is two requests at once, and a reload is the same request later."""

import copy
import re
from datetime import timedelta
from functools import partial

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from agents.controls.write_stop import set_write_stop
from agents.models import Proposal
from orders.models import Import
from tenants.access import services
from tenants.accounts.actors import COMMAND_LINE
from tenants.idempotency.tasks import drop_old_submissions
from tenants.models import ApiKey, FormSubmission
from tests.support.races import race
from tests.support.shop import Browser, stored_state

NEW_KEY = "/t/acme/tenants/apikey/new/"
KEY = {"name": "Reports", "role": "viewer"}


def strict_browser(shop):
    browser = Browser(enforce_csrf_checks=True)
    browser.force_login(shop.member().user)
    return browser


def form(browser, url, **fields):
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get(url).text)[1]
    return {"csrfmiddlewaretoken": token, **fields}


def twin(browser):
    """The same browser, before it has seen any further response."""
    other = Browser(enforce_csrf_checks=True)
    other.cookies = copy.deepcopy(browser.cookies)
    return other


def double_click(browser, url, fields):
    return race([partial(twin(browser).post, url, fields) for _ in range(2)])


def secret_on(page):
    return re.search(r'cf-secret">([^<]+)', page.text)[1]


def test_a_double_click_makes_one_key_and_shows_it_without_storing_it(committed_shop):
    browser = strict_browser(committed_shop)
    first, second = double_click(browser, NEW_KEY, form(browser, NEW_KEY, **KEY))
    assert ApiKey.objects.count() == 1
    assert secret_on(first) == secret_on(second)
    assert "no-store" in first["Cache-Control"] == second["Cache-Control"]
    assert secret_on(first) not in repr(stored_state())
    assert secret_on(first).encode() not in bytes(FormSubmission.objects.get().response)


def test_a_double_click_makes_one_proposal_and_both_requests_lead_to_it(committed_shop):
    url = f"/t/acme/agents/proposal/{committed_shop.lapsed_snapshot().pk}/propose-tag/"
    browser = strict_browser(committed_shop)
    fields = form(browser, url, tag="reactivation_candidate", holdout_percent=0)
    first, second = double_click(browser, url, fields)
    assert first["Location"] == second["Location"]
    assert str(Proposal.objects.get().pk) in first["Location"]


def test_a_double_click_on_sign_in_ends_in_one_session(committed_shop):
    user = committed_shop.member().user
    user.set_password("a long password")
    user.save()
    browser = Browser(enforce_csrf_checks=True)
    fields = form(browser, "/login/", username=user.email, password="a long password")
    first, second = double_click(browser, "/login/", fields)
    assert first.cookies["sessionid"].value == second.cookies["sessionid"].value
    for response in (first, second):
        assert response.cookies["sessionid"]["httponly"]
        assert response.client.get("/t/acme/").status_code == 200


def test_a_later_reload_says_so_and_does_not_show_the_secret(shop, time_machine):
    browser = strict_browser(shop)
    fields = form(browser, NEW_KEY, **KEY)
    secret = secret_on(browser.post(NEW_KEY, fields))
    for wait in (timedelta(minutes=2), timedelta(days=10)):
        time_machine.move_to(timezone.now() + wait)
        again = browser.post(NEW_KEY, fields)
        assert (again.status_code, ApiKey.objects.count()) == (409, 1)
        assert "nothing was done a second time" in again.text
        assert secret not in again.text
        drop_old_submissions()
        assert FormSubmission.objects.get().response is None
    time_machine.move_to(timezone.now() + timedelta(days=30))
    drop_old_submissions()
    assert not FormSubmission.objects.exists()


def test_another_session_is_not_given_the_response(shop):
    browser, other = strict_browser(shop), strict_browser(shop)
    fields = form(browser, NEW_KEY, **KEY)
    other.cookies["csrftoken"] = browser.cookies["csrftoken"].value
    secret = secret_on(browser.post(NEW_KEY, fields))
    again = other.post(NEW_KEY, fields)
    assert (again.status_code, secret in again.text) == (409, False)


def test_a_new_form_or_other_values_act_again_and_no_token_never_acts(shop):
    browser = strict_browser(shop)
    fields = form(browser, NEW_KEY, **KEY)
    for sent in (fields, fields | {"name": "Other"}, form(browser, NEW_KEY, **KEY)):
        browser.post(NEW_KEY, sent)
    assert browser.post(NEW_KEY, KEY).status_code == 403
    assert ApiKey.objects.count() == 3


def test_an_upload_is_told_apart_by_its_content(shop):
    browser, url = strict_browser(shop), "/t/acme/orders/import/upload/"
    fields = form(browser, url, kind="orders", store="A")
    contents = [b"date,total\n2026-07-02,%d\n" % total for total in (5, 5, 6)]
    for content in contents:
        browser.post(url, fields | {"file": SimpleUploadedFile("orders.csv", content)})
    assert sorted(source.path.read_bytes() for source in Import.objects.all()) == contents[1:]


def test_a_refused_form_can_be_sent_again(shop, lapsed):
    proposal, browser = shop.propose(lapsed), strict_browser(shop)
    url = f"/t/acme/agents/proposal/{proposal.pk}/"
    fields = form(browser, f"{url}change/", digest=proposal.digest, idempotency_key="key")
    for stopped, status in ((True, 423), (False, 302)):
        set_write_stop(actor=COMMAND_LINE, stopped=stopped, reason="A drill")
        assert browser.post(f"{url}approve/", fields).status_code == status


def test_a_form_with_errors_shows_them_each_time(shop, time_machine):
    browser = strict_browser(shop)
    fields = form(browser, NEW_KEY, role="king")
    for _ in range(2):
        assert "Select a valid choice" in browser.post(NEW_KEY, fields).text
        time_machine.move_to(timezone.now() + timedelta(minutes=5))


def test_a_form_that_acted_and_then_failed_does_not_act_again(shop, monkeypatch):
    def create_and_fail(create=services.create_key, **given):
        create(**given)
        raise RuntimeError

    monkeypatch.setattr(services, "create_key", create_and_fail)
    browser = strict_browser(shop)
    fields = form(browser, NEW_KEY, **KEY)
    with pytest.raises(RuntimeError):
        browser.post(NEW_KEY, fields)
    assert browser.post(NEW_KEY, fields).status_code == 500
    assert ApiKey.objects.count() == 1


def test_a_form_whose_process_died_is_not_run_again(shop, time_machine):
    browser = strict_browser(shop)
    fields = form(browser, NEW_KEY, **KEY)
    browser.post(NEW_KEY, fields)
    FormSubmission.objects.update(finished_at=None, response=None)
    time_machine.move_to(timezone.now() + timedelta(minutes=5))
    assert "look whether it took effect" in browser.post(NEW_KEY, fields).text
    assert ApiKey.objects.count() == 1
