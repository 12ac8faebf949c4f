"""The review by keyboard, in Chromium. Set SCREENSHOTS to a folder to keep pictures."""

import os
import shutil
from pathlib import Path

import pytest
from django.conf import settings
from playwright.sync_api import expect, sync_playwright

from orders.identity.models import Candidate
from tests.support.shop import FIXTURES, work

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="There is no chromium on the PATH.")


@pytest.mark.slow
def test_a_reviewer_confirms_rejects_skips_and_undoes_by_keyboard(committed_shop, live_server):
    shop, errors = committed_shop, []
    shop.load(FIXTURES / "identity_customers.csv", "customers")
    shop.load("order_id,customer_id,placed_at,total\n1001,k07,2026-07-01,42.50\n")
    work()
    session = shop.browser("operator").cookies[settings.SESSION_COOKIE_NAME]
    queue = list(Candidate.objects.order_by("rank").values_list("pk", flat=True))
    typo = Candidate.objects.get(left__external_id="k07").pk
    base = f"{live_server.url}{shop.url}orders/candidate/"

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.context.add_cookies(
            [{"name": session.key, "value": session.value, "url": live_server.url}]
        )
        page.on("pageerror", lambda error: errors.append(str(error)))

        def see(route, text):
            page.goto(base + route)
            expect(page.locator("body")).to_contain_text(text)
            if folder := os.environ.get("SCREENSHOTS"):
                page.screenshot(path=Path(folder, f"pairs-{route[:1]}.png"), full_page=True)

        see("", "possible household")
        see("confirm-many/", "Confirm 1 pair")
        see(f"{typo}/change/?after={queue[0]}", "differs only slightly")
        assert "erin" in "".join(page.locator("mark").all_inner_texts())

        see("review/", "Are these one person?")
        for key, arrives_at in (("c", 1), ("s", 2), ("r", 3), ("c", 4), ("u", 3)):
            page.keyboard.press(key)
            page.wait_for_url(f"**/{queue[arrives_at]}/change/*")

    statuses = Candidate.objects.order_by("rank").values_list("status", flat=True)
    assert list(statuses[:4]) == ["confirmed", "pending", "rejected", "pending"]
    assert errors == []
