from agents.escalations.models import Escalation
from agents.escalations.services import escalate
from tenants.accounts.actors import WORKER


def hand_over(shop, reason="The order could not be read."):
    return escalate(actor=WORKER, store=shop.store(), reason=reason, source="drill")


def test_a_replayed_step_opens_one_escalation(shop):
    assert hand_over(shop) == hand_over(shop) != hand_over(shop, "Something else.")


def test_an_escalation_waits_on_the_home_page_until_an_operator_resolves_it(shop):
    route = f"escalations/{hand_over(shop).pk}/resolve/"
    assert "1 conversation in the inbox" in shop.browser().get(shop.url).text
    assert shop.api("viewer").post(route).status_code == 403

    resolved = shop.api("operator").post(route, {"note": "Phoned them."}).json()

    assert (resolved["status"], resolved["resolution"]) == ("resolved", "Phoned them.")
    assert "in the inbox" not in shop.browser().get(shop.url).text
    assert shop.api("operator").post(route).json()["code"] == "already_resolved"
    assert hand_over(shop).status == Escalation.Status.OPEN
