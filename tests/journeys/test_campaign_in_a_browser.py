"""From the guided form to an approved send, in Chromium, with real workers."""

import re

from playwright.sync_api import expect

from tests.journeys.test_in_a_browser import page, pytestmark

__all__ = ["page", "pytestmark"]


def test_a_shopkeeper_builds_a_campaign_with_two_arms_and_sends_it(installation, page):
    _, demo = installation.serve("demo")
    errors = []
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("response", lambda r: r.status >= 400 and errors.append(f"{r.status} {r.url}"))
    page.on("console", lambda said: "Security Policy" in said.text and errors.append(said.text))

    def see(text):
        expect(page.locator("body")).to_contain_text(text)

    def press(name, role="button"):
        page.get_by_role(role, name=name, exact=True).first.click()

    page.goto(demo["url"])
    page.get_by_label("E-mail address").fill(demo["email"])
    page.get_by_label("Password").fill(demo["password"])
    press("Sign in")
    press("Build a campaign", "link")

    page.get_by_label("Who is it for?").select_option(label="Best customers, in Market Street")
    expect(page.locator("#count")).to_contain_text("recency")
    page.get_by_label("Name of the campaign").fill("Thank you")
    page.keyboard.press("Enter")
    see("What do they get?")
    page.go_back()
    expect(page.get_by_label("Name of the campaign")).to_have_value("Thank you")
    press("Next: offer")

    press("Add a variation")
    second = page.get_by_role("region", name="Variation 2")
    second.get_by_label("A percentage off").check()
    expect(second.get_by_label("Amount off (USD)")).to_be_hidden()
    first = page.get_by_role("region", name="Variation 1")
    first.get_by_label("Amount off (USD)").clear()
    first.get_by_label("Amount off (USD)").press_sequentially("0,50")
    second.get_by_label("Per cent off").clear()
    second.get_by_label("Per cent off").press_sequentially("2,5")
    expect(second).to_contain_text("Enter a whole number")
    second.get_by_label("Per cent off").fill("80%")
    press("Next: message")
    see("Correct what is marked below")
    expect(second).to_contain_text("Lower the percentage")
    second.get_by_label("Per cent off").fill("15")
    press("Next: message")

    mail = page.get_by_role("region", name="15% off")
    mail.get_by_label("Text").fill("Dear friend of ")
    mail.get_by_text("Placeholders").click()
    mail.get_by_role("button", name="{{shop}}").click()
    expect(mail.frame_locator("iframe").locator("body")).to_contain_text("friend of Market Street")
    page.go_back()
    expect(second.get_by_label("Per cent off")).to_have_value("15")
    press("Next: message")
    expect(mail.get_by_label("Text")).to_have_value("Dear friend of {{shop}}")
    # Leaving in the same instant as the typing is held back, and the typing is saved.
    with page.expect_response(lambda r: r.request.method == "GET" and "step=message" in r.url):
        assert mail.get_by_label("Subject").evaluate(
            """box => {
                box.value = "Last words";
                box.dispatchEvent(new Event("input", {bubbles: true}));
                return !window.dispatchEvent(new Event("beforeunload", {cancelable: true}));
            }"""
        )
    page.reload()
    expect(mail.get_by_label("Subject")).to_have_value("Last words")
    press("Next: review")

    see("coupon for 0.50 USD off")
    see("is an estimate")
    see("Lift to break even")
    press("Save and propose a send")
    see("This is send 1 of the campaign")
    press("Approve")
    see("Load the codes")

    page.goto(demo["url"])
    press("Thank you", "link")
    see("Did it pay?")
    page.get_by_role("link", name=re.compile(r"0 of \d+ sent")).click()
    page.locator("#result_list tbody a").first.click()
    expect(page.frame_locator("iframe").locator("body")).to_contain_text(re.compile(r"CF\w{12}"))
    assert errors == []
