"""Who gets which arm, and that they keep it."""

from collections import Counter

import pytest

from agents.campaigns.draw import draw
from agents.campaigns.services import change_campaign
from agents.proposals.services import reject_proposal
from orders.imports.revert import revert_import
from orders.sales.models import Customer
from tenants.accounts.actors import COMMAND_LINE
from tests.support.campaigns import add_shoppers, audience, campaign, groups, propose, send


@pytest.mark.parametrize("size", [1, 3, 7])
def test_every_send_however_small_gives_each_group_its_share_on_average(size):
    drawn = Counter()
    for first in range(0, 12_000, size):
        names = {n: f"c{n}@example.com" for n in range(first, first + size)}
        drawn.update(draw(b"one campaign", names, 10, [2, 1]).values())
    shares = {group: count / drawn.total() for group, count in drawn.items()}
    assert shares == pytest.approx({None: 0.1, 0: 0.6, 1: 0.3}, abs=0.012)


def test_the_oldest_record_is_no_likelier_to_be_held_out():
    names = {n: f"c{n}" for n in range(3)}
    held_out = Counter(
        pk
        for seed in range(20_000)
        for pk, group in draw(str(seed).encode(), names, 10, [1]).items()
        if group is None
    )
    assert [held_out[pk] for pk in names] == pytest.approx([2000] * 3, abs=170)


@pytest.mark.slow
def test_proposing_again_draws_nobody_again_and_uses_up_no_entry(shop, wait):
    made = campaign(shop, audience(shop, 13), holdout_percent=30)
    rejected = propose(shop, made)
    reject_proposal(actor=COMMAND_LINE, proposal=rejected, reason="")
    add_shoppers(shop, range(13, 24))
    expired = propose(shop, made)
    wait(4)
    add_shoppers(shop, range(24, 31))
    sent = groups(shop, send(shop, made).proposal)
    assert len(sent) == 31
    assert groups(shop, rejected).items() < groups(shop, expired).items() < sent.items()


def test_reverting_an_import_and_importing_it_again_draws_the_same(shop):
    segment = audience(shop, 0)
    imports = add_shoppers(shop, range(20))
    made = campaign(shop, segment)
    first = groups(shop, propose(shop, made))
    for source in reversed(imports):
        revert_import(actor=COMMAND_LINE, source=source, in_worker=False)
    assert not Customer.objects.exists()
    add_shoppers(shop, range(19, -1, -1))
    assert groups(shop, propose(shop, made)) == first


@pytest.mark.slow
def test_new_shares_apply_until_the_first_send_and_the_old_ones_bring_back_the_old_draw(shop):
    made = campaign(shop, audience(shop, 20))
    first = groups(shop, propose(shop, made))
    change_campaign(actor=COMMAND_LINE, campaign=made, holdout_percent=50)
    assert Counter(groups(shop, propose(shop, made)).values())[None] == 10
    change_campaign(actor=COMMAND_LINE, campaign=made, holdout_percent=10)
    assert groups(shop, propose(shop, made)) == first
