import pytest

from agents.ledger.models import LOAD_INTO_SHOP
from orders.connectors.services import connect_store, disconnect_store
from orders.connectors.upkeep import pause_connection
from tenants.accounts.actors import COMMAND_LINE
from tests.support.connections import connect, drain, receiver  # noqa: F401
from tests.support.receiver import Receiver


@pytest.fixture
def mailer(receiver, settings):  # noqa: F811
    with Receiver() as mailer:
        settings.OUTBOUND_ALLOWED_HOSTS = [receiver.host, mailer.host]
        yield mailer


@pytest.fixture
def mail(shop, mailer):
    """A webhook in the mail role of store A, which could take refunds only if it were a shop."""
    values = {"url": mailer.url, "actions": ["refund"]}
    connection, secrets = connect_store(
        actor=COMMAND_LINE, store=shop.store(), kind="webhook", role="mail", values=values
    )
    mailer.secret = secrets["signing_secret"]
    return connection


def test_a_store_has_one_connection_in_each_role(shop, mailer):
    api = shop.api("owner")

    def post(**extra):
        body = {"store": "A", "kind": "webhook", "settings": {"url": mailer.url}, **extra}
        answer = api.post("connections/", body).json()
        return answer.get("role") or (answer["code"], answer["detail"])

    assert [post(), post(role="mail")] == ["shop", "mail"]
    assert post(role="mail") == (
        "already_connected",
        "A has a mail connection. Disconnect it first.",
    )
    assert post(role="shop")[0] == "already_connected"
    assert post(role="support") == (
        "invalid_request",
        "role: a webhook connection can be shop or mail or events.",
    )
    listed = shop.api("viewer").get("connections/").json()["results"]
    assert {connection["role"] for connection in listed} == {"shop", "mail"}


def test_actions_never_go_to_a_mail_connection(shop, lapsed, mail):
    execution = shop.execute(lapsed)
    assert (execution.status, execution.connection) == ("committed", None)
    assert shop.api().get(f"proposals/{execution.proposal_id}/").json()["note"] == LOAD_INTO_SHOP


@pytest.mark.parametrize(
    "upset",
    [
        lambda mail: pause_connection(mail, "gone"),
        lambda mail: disconnect_store(actor=COMMAND_LINE, connection=mail),
    ],
    ids=["paused", "disconnected"],
)
def test_the_shops_work_goes_on_whatever_becomes_of_mail(shop, lapsed, receiver, mail, upset):  # noqa: F811
    connection = connect(shop, receiver, actions=["issue_coupon"])
    proposal = shop.propose(lapsed)
    shop.api().approve(proposal)
    upset(mail)
    drain()

    execution = proposal.execution
    assert (execution.status, execution.connection) == ("committed", connection)
    assert shop.api().get(f"proposals/{proposal.pk}/").json()["note"] == ""
    stores = {store["code"]: store for store in shop.api().get("stores/").json()["results"]}
    assert stores["A"]["supported_actions"] == ["issue_coupon"]


def test_the_pages_offer_a_mail_connection_no_actions(shop, mail):
    browser, page = shop.browser(), f"{shop.url}orders/connection/{mail.pk}"
    assert "Refund" not in browser.get(f"{page}/change/").text
    assert "The receiver can" not in browser.get(f"{page}/edit/").text
    assert browser.post(f"{page}/edit/", {"after_lost_reply": "ask"}).status_code == 302
    mail.refresh_from_db()
    assert mail.settings["after_lost_reply"] == "ask"


def test_the_pages_say_that_a_role_is_taken_before_they_ask_for_settings(shop, mail, receiver):  # noqa: F811
    browser, choice = shop.browser(), {"store": "A", "kind": "shopify"}
    assert browser.post(f"{shop.url}orders/connection/new/", choice).status_code == 302
    connect(shop, receiver)
    page = browser.post(f"{shop.url}orders/connection/new/", choice)
    assert "A has a shop connection" in page.text
