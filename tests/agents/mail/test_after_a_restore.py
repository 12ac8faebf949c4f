"""A restore forgets the mails that were sent since the backup. It must not repeat them."""

import pytest

from agents.models import Mailing
from orders.models import Customer
from tests.agents.execution.test_after_a_restore import restore
from tests.support import campaigns
from tests.support.mailings import drain_mails, unsubscribe_path
from tests.support.shop import Browser, command, work
from tests.support.smtp_server import connect_smtp


@pytest.mark.slow
@pytest.mark.standalone
def test_nothing_that_may_have_gone_is_sent_again_without_a_person(
    committed_shop, smtp_server, settings, tmp_path
):
    def send_what_is_left():
        shop.approve(proposed)
        campaigns.send(shop, not_proposed)
        drain_mails()

    shop, file = committed_shop, tmp_path / "backup.zip"
    settings.MEDIA_ROOT = tmp_path / "uploads"
    connect_smtp(shop, smtp_server)
    segment, arms = campaigns.audience(shop, 2), [campaigns.three_arms()[2]]
    under_way, to_approve, not_proposed = (
        campaigns.campaign(shop, segment, arms, name, holdout_percent=0) for name in "ABC"
    )
    campaigns.send(shop, under_way)
    proposed = campaigns.propose(shop, to_approve)
    assert command("backup", file)[0] == 0
    send_what_is_left()
    assert len(smtp_server.recipients) == 6

    restore(file)
    proposed.refresh_from_db()
    send_what_is_left()
    assert len(smtp_server.recipients) == 6
    assert [mailing.held_for for mailing in Mailing.objects.all()] == ["restored"] * 3

    assert Browser().post(unsubscribe_path(smtp_server.messages[-1])).status_code == 200
    assert Customer.objects.get(consent="no").email == smtp_server.recipients[-1]

    checked = Mailing.objects.get(execution__proposal__campaign=not_proposed)
    route = f"executions/{checked.execution_id}/release-mails/"
    assert shop.api().post(route, {"held_for": "restored"}).status_code == 200
    work()
    campaigns.add_shoppers(shop, [7])
    campaigns.send(shop, not_proposed)
    drain_mails()
    assert smtp_server.recipients[6:] == ["c0@example.com", "c7@example.com"]
