"""Every page at a phone's width, in Chromium: nothing is cut off, and a finger can press it all."""

from django.conf import settings
from playwright.sync_api import expect

from tenants.models import User
from tests.journeys.test_content_policy import site  # noqa: F401
from tests.journeys.test_every_page import is_a_page, open_all
from tests.journeys.test_in_a_browser import page, pytestmark  # noqa: F401
from tests.support.routes import fill, record_ids, routes
from tests.support.shop import Shop

# A control is 44 pixels each way. A link in text or a bare tick box has WCAG's least size, 24.
FAULTS = """async () => {
  document.querySelectorAll("details").forEach((details) => (details.open = true));
  await document.fonts.ready;
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  const shown = (query) => [...document.querySelectorAll(query)].filter((e) => e.checkVisibility());
  const name = (e) => `${e.tagName} ${(e.ariaLabel || e.name || e.innerText).trim().slice(0, 30)}`;
  const screen = document.documentElement.clientWidth;
  const faults = document.documentElement.scrollWidth > screen ? ["The page is too wide."] : [];
  for (const cell of shown("table:not(.cf-heat) :is(td, th), dd")) {
    const edge = cell.closest(".cf-scroll")?.getBoundingClientRect().right ?? screen;
    const hides = cell.scrollWidth > cell.clientWidth + 10
      || cell.scrollHeight > cell.clientHeight + 10;
    if (hides || cell.getBoundingClientRect().right > edge + 1)
      faults.push(`Cut off: ${name(cell)}`);
  }
  const controls = shown("a[href]:not(svg a), button, input, select, summary, [role=button]");
  for (const control of controls) {
    const target = control.closest("label") ?? control;
    const isSmall = target.matches("a:not(.cf-button, nav a), input[type=checkbox]");
    const {width, height} = target.getBoundingClientRect();
    if (Math.min(width, height) < (isSmall ? 24 : 44) - 0.5)
      faults.push(`${Math.round(width)} by ${Math.round(height)}: ${name(control)}`);
  }
  return [...new Set(faults)];
}"""


def test_no_page_cuts_off_a_table_or_has_a_target_too_small_to_touch(site, page):  # noqa: F811
    shop = Shop.create("acme")
    fill(shop)
    user, client = shop.member().user, shop.browser()
    User.objects.filter(pk=user.pk).update(is_staff=True)
    ids = [*record_ids(shop), ("tenant", shop.tenant.pk), ("user", user.pk)]
    found = routes("acme", shop.url) + routes("acme", "/admin/") + routes("acme", "/account/")
    urls = {}
    for _, reply in open_all(client, found, ids):
        if is_a_page(reply):
            # Pages that are made of the same templates are opened once, except for the lists.
            path, templates = reply.wsgi_request.path, frozenset(t.name for t in reply.templates)
            urls.setdefault(path if 'id="result_list"' in reply.text else templates, path)
    session = client.cookies[settings.SESSION_COOKIE_NAME]
    page.context.add_cookies([{"name": session.key, "value": session.value, "url": site}])
    page.set_viewport_size({"width": 390, "height": 844})

    faults = {}
    for url in urls.values():
        page.goto(site + url)
        faults[url] = page.evaluate(FAULTS)
    for button in ("Filters", "Show the menu"):
        page.goto(f"{site}{shop.url}orders/order/")
        page.get_by_role("button", name=button).click()
        faults[button] = page.evaluate(FAULTS)
    page.get_by_role("link", name="Data", exact=True).click()
    page.get_by_role("link", name="Quarantine", exact=True).press("Enter")
    page.get_by_text("Select all rows").first.click()
    expect(page.locator("#changelist-actions")).to_contain_text("1 of 1 selected")
    expect(page.locator("#changelist-actions")).not_to_contain_text("9999")
    faults["Selected rows"] = page.evaluate(FAULTS)

    assert not (report := [f"{url} {f}" for url in faults for f in faults[url]]), "\n".join(report)
    assert len(urls) > 60
