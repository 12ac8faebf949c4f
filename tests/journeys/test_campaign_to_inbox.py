"""A campaign from approval to its results, with `serve`, a shop on loopback and an SMTP server."""

import re
from urllib.parse import urlsplit

import httpx
import pytest

from tests.support.campaigns import EVERYONE
from tests.support.installation import eventually
from tests.support.smtp_server import SmtpServer
from tests.support.woocommerce.server import FakeWooCommerce
from tests.support.woocommerce.shopkeeper import Shopkeeper

SHOPPERS = [f"s{number}@example.com" for number in range(10)]
MESSAGE = {"subject": "{{offer}} for you", "body": "Hi {{first_name}},\n\nUse {{code}}."}
OFFERS = {
    "5.00 USD off": {"kind": "issue_coupon", "amount_minor": 500},
    "10% off": {"kind": "percent_coupon", "percent": 10, "allowance_minor": 800},
}


@pytest.fixture
def woo():
    with FakeWooCommerce() as fake:
        yield Shopkeeper(fake.url, fake.key, fake.secret)


@pytest.fixture
def smtp():
    with SmtpServer() as server:
        yield server


def test_two_arms_reach_the_inbox_and_an_order_reaches_the_results(woo, smtp, installation):
    def call(method, route, body=None, **headers):
        answer = installation.call(key, method, route, body, **headers)
        assert "detail" not in answer, answer
        return answer

    lamp = woo.product("Lamp", "40.00")
    for address in SHOPPERS:
        woo.order((lamp, 1), email=address)
    installation.env["OUTBOUND_ALLOWED_HOSTS"] = f"{urlsplit(woo.url).netloc},{smtp.host}"
    installation.env["COUNTERFOIL_URL"] = installation.url
    installation.migrate()
    installation.run("create_tenant", "acme", "--store", "A", "--offer-budget", "100")
    grant = ["--tenant", "acme", "--user", "a@acme.test", "--role", "owner"]
    key = installation.run("create_key", *grant)["key"]
    installation.serve()

    for kind, settings in (("woocommerce", woo.form_values), ("smtp", smtp.settings)):
        call("POST", "connections/", {"store": "A", "kind": kind, "settings": settings})
    eventually(lambda: len(call("GET", "orders/")["results"]) == len(SHOPPERS))
    for address in SHOPPERS:
        yes = {"store": "A", "email": address, "consent": "yes", "source": "sign-up form"}
        call("POST", "consents/", yes)
    segment = call("POST", "segments/", {"name": "Everyone", "store": "A", "rules": EVERYONE})
    arms = [{"name": name, "offer": offer, "message": MESSAGE} for name, offer in OFFERS.items()]
    fields = {"name": "Win-back", "segment": segment["id"], "arms": arms, "holdout_percent": 20}
    campaign = f"campaigns/{call('POST', 'campaigns/', fields)['id']}/"
    proposal = call("POST", f"{campaign}propose/", {})
    approval = {"digest": proposal["digest"]}
    approved = call("POST", f"proposals/{proposal['id']}/approve/", approval, Idempotency_Key="1")
    execution = f"executions/{approved['execution']['id']}/"
    eventually(lambda: (call("GET", execution)["mailing"] or {}).get("finished_at"))

    assert len(smtp.recipients) == len(set(smtp.recipients)) == 8
    in_the_shop = {coupon["code"].upper(): coupon for coupon in woo.get("coupons")}
    by_offer = {}
    for address, mail in zip(smtp.recipients, smtp.messages, strict=True):
        code = re.search(r"Hi Mira,\s+Use (\w+)\.", mail.get_body("plain").get_content())[1]
        offer = mail["Subject"].removesuffix(" for you")
        assert (in_the_shop.pop(code)["discount_type"] == "percent") == (offer == "10% off")
        by_offer[offer] = address, code, mail["List-Unsubscribe"].strip("<>")
    assert (by_offer.keys(), in_the_shop) == (OFFERS.keys(), {})

    leaver, _, link = by_offer["5.00 USD off"]
    click = httpx.post(link, data={"List-Unsubscribe": "One-Click"}, trust_env=False, timeout=60)
    assert click.status_code == 200
    customers = call("GET", "customers/")["results"]
    assert [each["email"] for each in customers if each["consent"] == "no"] == [leaver]
    assert call("GET", execution)["mailing"]["unsubscribed"] == 1

    buyer, code, _ = by_offer["10% off"]
    woo.order((lamp, 1), email=buyer, coupon_lines=[{"code": code}])
    installation.run("sync_store", "--tenant", "acme", "--store", "A")
    results = call("GET", f"{campaign}results/")
    used = {arm["name"]: arm["redemptions"] for arm in results["arms"]}
    assert (used["10% off"]["redeemed"], used["10% off"]["cost_minor"]) == (1, 400)
    assert used["5.00 USD off"]["redeemed"] == 0
    assert (results["status"], results["holdout"]["customers"]) == ("too_early", 2)
