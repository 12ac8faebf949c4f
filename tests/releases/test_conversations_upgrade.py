"""Stored messages, escalations and work to do in the shop carry over into conversations."""

from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from agents.models import Conversation
from agents.support.outcomes import tell_overdue_outcomes
from portal.backups import database
from tenants.base.scope import all_tenants
from tenants.models import Tenant
from tests.support.shop import Shop

RELEASE = [(app, "0001_initial") for app in ("tenants", "orders", "agents")]


def store_as_released(apps):
    tenant = apps.get_model("tenants.Tenant").objects.create(slug="acme", name="Acme")
    store = apps.get_model("tenants.Store").objects.create(
        tenant=tenant, code="A", name="A", currency="USD", timezone="UTC"
    )
    now, day = timezone.now(), timedelta(1)
    policy = apps.get_model("agents.Policy").objects.create(
        **{"tenant": tenant, "version": 1, "allowed_tags": [], "largest_coupon_minor": {}},
        **{"snapshot_lifetime": day, "proposal_lifetime": day},
    )

    def create(model, **fields):
        return apps.get_model(model).objects.create(tenant=tenant, store=store, **fields)

    def proposal(order, customer, **more):
        money = {"total_minor": 100, "currency": "USD", "recipients": 1, "policy": policy}
        of_order = {"action": {"kind": "refund"}, "order_number": order, "customer": customer}
        return create("agents.Proposal", **money, **of_order, expires_at=now + day, **more)

    def message(customer, text, days_ago, **action):
        said = {"text": text, "reply": f"Re: {text}", "created_at": now - days_ago * day}
        actions = [{name: str(row.pk) for name, row in action.items()}] * bool(action)
        create("agents.SupportMessage", customer=customer, **said, actions=actions)

    ann, bo = (create("orders.Customer", email=f"{name}@example.test") for name in ("ann", "bo"))
    message(ann, "Long ago", 90, proposal=proposal("1", ann, decision="rejected"))
    message(ann, "Hello", 2)
    message(ann, "Refund it", 1, proposal=proposal("2", ann))
    message(bo, "Help", 1, escalation=create("agents.Escalation", customer=bo, reason="Lost"))
    create("agents.Escalation", reason="From an analyst", source="run:1")
    create("agents.Escalation", reason="Dealt with", status="resolved")
    by_hand = proposal("3", bo, decision="approved")
    amounts = {"amount_minor": 100, "currency": "USD", "unexplained_before_minor": 0}
    create("orders.Claim", id=by_hand.pk, kind="refund", status="to_do", **amounts)


@pytest.mark.slow
def test_nothing_is_lost_and_no_old_outcome_is_told_again(transactional_db):
    with all_tenants(), connection.constraint_checks_disabled(), transaction.atomic():
        database.drop_own_tables()
        store_as_released(MigrationExecutor(connection).migrate(RELEASE).apps)

    call_command("migrate", verbosity=0)
    tell_overdue_outcomes()

    shop = Shop(Tenant.objects.get())
    with shop.scope():
        threads = {
            thread.subject: (
                thread.status,
                [message.text for message in thread.messages.all()],
                [request.proposal.order_number for request in thread.requests.all()],
                [escalation.reason for escalation in thread.escalations.all()],
            )
            for thread in Conversation.objects.all()
        }
    assert threads == {
        "Long ago": ("done", ["Long ago", "Re: Long ago"], ["1"], []),
        "Hello": ("open", ["Hello", "Re: Hello", "Refund it", "Re: Refund it"], ["2"], []),
        "Help": ("open", ["Help", "Re: Help"], [], ["Lost"]),
        "From an analyst": ("open", [], [], ["From an analyst"]),
        "Dealt with": ("done", [], [], ["Dealt with"]),
        "Refund, order 3": ("open", [], ["3"], []),
    }
