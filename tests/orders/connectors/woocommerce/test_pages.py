from orders.models import Order
from tests.support.shop import work


def test_an_owner_connects_checks_and_syncs_a_shop_in_the_admin(shop, fake, woo):
    browser = shop.browser()
    order = woo.order((woo.product("Hat", "20.00"), 1))
    fake.permissions = "read"
    connect = f"{shop.url}orders/connection/connect/?store=A&kind=woocommerce"
    page = browser.post(connect, woo.form_values).url
    browser.post(page.replace("/change/", "/test/"))
    browser.post(f"{shop.url}sync/", {"store": "A"})
    work()

    text = browser.get(page).text
    assert Order.objects.get().number == order["number"]
    assert "The key can only read" in text
    assert woo.key not in text
    assert woo.secret not in text
