"""From a proposal to a receiver that applies whatever it gets."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agents.controls.budgets import standing
from agents.models import Escalation, Receipt
from orders.models import Claim
from tests.support.apparel import cancel, exchange, refund
from tests.support.connections import connect, drain, receiver, skip_waits
from tests.support.shop import work

__all__ = ["receiver"]

TEE = "O100-1-1"


def budget():
    refunds = standing("refunds", "USD")
    return refunds.reserved_minor, refunds.spent_minor


def test_each_kind_arrives_once_and_leaves_nothing_to_do(apparel, receiver):
    connect(apparel.shop, receiver)
    actions = refund(TEE), exchange(("O100-2-1", "HOOD-L")), cancel("O400")
    assert [apparel.do(action) for action in actions] == [2500, 0, 6500]
    assert {apparel.do(action) for action in actions} == {"already_processed"}
    assert [(e["type"], e["data"]["order"], e["data"]["total_minor"]) for e in receiver.events] == [
        ("order.refund", "O100", 2500),
        ("order.exchange", "O100", 3600),
        ("order.cancel", "O400", 6500),
    ]
    assert set(Claim.objects.values_list("status", flat=True)) == {"done"}
    assert not Receipt.objects.filter(simulated=True).exists()
    assert (budget(), apparel.stock()["HOOD-L"]) == ((0, 9000), 3)


def test_a_refusal_frees_the_unit_and_the_budget_and_a_person_hears_of_it(apparel, receiver):
    connect(apparel.shop, receiver)
    receiver.script(422)
    assert (apparel.do(refund(TEE)), budget()) == ("http_422", (0, 0))
    assert "refund was not carried out (http_422)" in Escalation.objects.get().reason
    assert (apparel.do(refund(TEE)), budget()) == (2500, (0, 2500))


@pytest.mark.parametrize(
    ("status", "then", "ends", "reserved_and_spent"),
    [(500, "person", "unknown", (2500, 0)), (503, "ask", "committed", (0, 2500))],
)
def test_a_receiver_that_pays_and_then_fails_does_not_pay_again(
    apparel, receiver, status, then, ends, reserved_and_spent
):
    connect(apparel.shop, receiver, after_lost_reply=then)
    receiver.script(lambda event: receiver.apply(event["data"]["id"]) or status)
    apparel.do(refund(TEE))
    drain()
    assert list(receiver.applied.values()) == [1]
    assert (Receipt.objects.get().status, budget()) == (ends, reserved_and_spent)
    assert apparel.do(refund(TEE)) == "already_processed"


def test_an_outage_does_not_use_up_the_tries_in_minutes(apparel, receiver):
    connect(apparel.shop, receiver, after_lost_reply="resend")
    receiver.script(*[503] * 4)
    apparel.do(refund(TEE))
    for _ in range(3):
        skip_waits()
        work()
    assert Receipt.objects.get().due_at > timezone.now() + timedelta(minutes=9)
    drain()
    assert (list(receiver.applied.values()), budget()) == ([1], (0, 2500))
