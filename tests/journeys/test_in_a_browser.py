"""From the demo to a first real campaign, in Chromium, with real workers and no model.

Set SCREENSHOTS to a folder to keep a picture of each step.
"""

import os
import re
import shutil
from itertools import count
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="There is no chromium on the PATH.")

ORDERS = """Order,Email,Date,Total,Accepts Marketing
1001,ines@example.test,2026-07-02,42.00,yes
1002,tomas@example.test,2026-07-05,25.00,no
1003,yuki@example.test,2026-07-32,31.25,yes
1004,owen@example.test,2026-08-30,12.99,yes
"""


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        yield page
        browser.close()


def test_a_newcomer_sets_up_a_shop_and_issues_coupons(installation, page, tmp_path):
    _, demo = installation.serve("demo")
    errors, step = [], count(1)
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("response", lambda r: r.status >= 400 and errors.append(f"{r.status} {r.url}"))

    def see(text):
        expect(page.locator("body")).to_contain_text(text)
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"journey-{next(step):02}.png"), full_page=True)

    def press(name, role="button"):
        page.get_by_role(role, name=name, exact=True).first.click()

    page.goto(demo["url"])
    page.get_by_label("E-mail address").fill(demo["email"])
    page.get_by_label("Password").fill(demo["password"])
    see("Sign in to Counterfoil")
    press("Sign in")
    see("6 quarantined rows")

    press("Set up your shop", "link")
    page.get_by_label("Shop name").fill("Fern & Fog")
    page.get_by_label("Owner's e-mail address").fill("hana@fern.test")
    page.get_by_label("Owner's password").fill("a long passphrase")
    page.get_by_label("Currency").select_option("EUR")
    page.get_by_label("Time zone").select_option("Europe/Lisbon")
    page.get_by_label("Monthly budget").fill("50")
    see("After this come your orders")
    press("Set it up")
    see("Fern & Fog is set up")

    (tmp_path / "orders.csv").write_text(ORDERS)
    page.locator("input[type=file]").set_input_files(tmp_path / "orders.csv")
    press("Upload and preview")
    see("Nothing has been imported yet")
    press("Import")
    see("Waiting in quarantine")
    see("3 accepted, 0 updated, 0 duplicates and 1 quarantined")

    press("Invalid date", "link")
    see("is not a date")
    press("Line 4 of orders.csv", "link")
    page.get_by_label("Date", exact=True).fill("2026-07-31")
    see("2026-07-32")
    press("Save and import")
    see("4 accepted, 0 updated, 0 duplicates and 0 quarantined")

    press("Next: build a segment", "link")
    page.get_by_label("As of").fill("2026-09-01")
    see("Only customers who have agreed to marketing")
    press("Find these customers")
    see("yuki@example.test")
    press("Propose a coupon", "link")
    page.get_by_label("Amount off").fill("7.50")
    see("Left in this month's budget: 50.00 EUR")
    press("Propose")
    see("2 customers of Fern & Fog each get a single-use coupon for 7.50 EUR off")
    press("Approve")
    see("Download codes for the shop")

    with page.expect_download() as download:
        press("Download the list for the mail tool", "link")
    mailing = Path(download.value.path()).read_text()
    assert re.findall(r"(\w+)@example.test,CF\w{12},", mailing) == ["ines", "yuki"]

    page.goto(f"{installation.url}/")
    see("35.00 EUR")
    press("Remove the demo", "link")
    press("Remove the demo")
    see("The demo is removed.")
    assert "demo-northfold" not in page.content()
    assert [chain["tenant"] for chain in installation.run("verify_audit")["chains"]] == [
        None,
        "fern-fog",
    ]
    assert errors == []
