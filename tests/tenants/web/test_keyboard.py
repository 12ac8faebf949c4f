"""The theme's menus and filters without a mouse, in Chromium."""

import shutil

import pytest
from django.conf import settings
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="There is no chromium on the PATH.")


@pytest.mark.slow
def test_a_member_skips_the_menu_filters_and_signs_out_by_keyboard(committed_shop, live_server):
    session = committed_shop.browser("viewer").cookies[settings.SESSION_COOKIE_NAME]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.context.add_cookies(
            [{"name": session.key, "value": session.value, "url": live_server.url}]
        )
        page.goto(f"{live_server.url}{committed_shop.url}orders/order/")

        page.keyboard.press("Tab")
        expect(page.get_by_role("link", name="Skip the menu")).to_be_focused()
        page.keyboard.press("Enter")
        page.keyboard.press("Tab")
        expect(page.get_by_role("main").locator(":focus")).to_have_count(1)

        page.get_by_role("button", name="Filters").press("Enter")
        expect(page.locator("#changelist-filter :focus")).to_be_visible()
        page.keyboard.press("Escape")

        account = page.get_by_role("button", name="viewer@")
        account.press("Space")
        expect(account).not_to_be_focused()
        page.get_by_role("button", name="Sign out").press("Enter")
        page.wait_for_url("**/login/**")
