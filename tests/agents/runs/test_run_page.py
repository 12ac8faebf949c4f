"""A run's page leads from each figure and quote to its source, and the conversation goes on."""

import re
from html import unescape

from agents.knowledge.services import add_document
from tenants.accounts.actors import COMMAND_LINE
from tests.agents.runs.helpers import asked
from tests.support.model_server import call
from tests.support.shop import work

ORDERS = """order_id,customer_id,date,total
1,a,2026-06-01,100.00
2,a,2026-07-10,250.00
3,b,2026-08-05,40.00
"""
ANSWER = "July brought **$250.00**, up 150% on <b>June</b>."


def links_in(page):
    found = re.findall(r'<a href="([^"]+)"[^>]*>([^<]+)</a>', page.text)
    return {text: unescape(url) for url, text in found}


def address_of(shop, run):
    return f"{shop.url}agents/run/{run.pk}/change/"


def test_figures_link_to_their_step_and_a_series_is_drawn(shop, model):
    shop.load(ORDERS)
    model.say(call("ask_clarification", question="Which month?"))
    first, browser = asked(shop, actor=shop.member("operator").actor), shop.browser("operator")
    page = browser.get(address_of(shop, first))
    assert "Your reply" in page.text
    model.say(call("read_metric", store="A", metric="net_revenue"), ANSWER, "It was $100.00.")
    action = re.search(r'action="([^"]+/follow/)"', page.text)[1]
    assert "This field is required" in browser.post(action, {"task": " "}).text
    second = browser.post(action, {"task": "July"}).url
    work()

    page = browser.get(second)
    links = links_in(page)
    assert links["$250.00"] == links["150%"] == "#step-2"
    shown = ('id="step-2"', "Which month?", "&lt;b&gt;June", "Jul 2026, Net revenue: 250.00 USD")
    assert [part for part in shown if part not in page.text] == []
    assert "250.00 USD" in browser.get(links["Open: Figures"]).text
    assert links_in(browser.get(address_of(shop, first)))["July"] == second

    third = browser.post(second.replace("change", "follow"), {"task": "And June?"}).url
    work()
    assert links_in(browser.get(third))["$100.00"] == f"{second}#step-2"
    assert "/follow/" not in shop.browser("owner").get(third).text
    for_viewer = shop.browser("viewer").get(second)
    assert (for_viewer.status_code, "Which month?" in for_viewer.text) == (200, False)


def test_a_citation_opens_its_passage_however_long_the_document_is(shop, model):
    rule = "Gift cards never expire."
    parts = [f"# Part {n}\n\nNothing happens in part {n}." for n in range(60)]
    content = "\n\n".join([*parts, f"# Cards\n\n{rule}"]).encode()
    add_document(actor=COMMAND_LINE, title="Manual", file_name="a.md", content=content, store=None)
    model.say(call("search_knowledge", query="gift cards"), rule)
    page, browser = address_of(shop, asked(shop, "Do gift cards expire?")), shop.browser()
    address, _, anchor = links_in(browser.get(page))["Manual"].partition("#")
    assert re.search(rf'<tr id="{anchor}">.*{rule}', browser.get(address).text)
    assert shop.browser("viewer").get(page).status_code == 200


def test_a_draft_is_one_click_away(shop, lapsed, model):
    arm = {"offer": "5.00 off", "subject": "Hello", "body": "Use {{code}}."}
    draft = {"store": "A", "name": "Win-back", "rules": "order_count = 1", "arms": [arm]}
    model.say(call("draft_campaign", **draft), "The draft waits for a person.")
    page = shop.browser().get(address_of(shop, asked(shop, "Draft a campaign.")))
    assert re.search(r'campaign/[\w-]+/change/">Review the draft: Win-back', page.text)
