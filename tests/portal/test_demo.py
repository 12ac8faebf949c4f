from datetime import timedelta

import pytest
from django.utils import timezone

from agents.models import Campaign, Conversation, Escalation, Mail
from agents.proposals.models import Proposal
from agents.proposals.queries import waiting_proposals
from agents.results.queries import campaign_results, results_of
from orders.ads.models import AdReport
from orders.identity.queries import to_review
from orders.models import Claim, Import, Order, OrderLine, QuarantinedRow
from orders.sales.queries import data_runs_to
from portal.demo import data
from tenants.base.scope import all_tenants, tenant_scope
from tenants.lifecycle.services import files_folder
from tenants.models import Store, Tenant, User
from tests.support.routes import fill
from tests.support.shop import Browser, Shop, command, stored_state

pytestmark = [pytest.mark.slow, pytest.mark.servers]


def test_the_same_seed_gives_the_same_history_which_only_grows():
    today = timezone.localdate()
    now, later = (data.invent(data.SHOPS[1], today, today + timedelta(n)) for n in (0, 9))
    assert now == data.invent(data.SHOPS[1], today, today)
    assert len(later.orders) > len(now.orders)
    assert later.orders[: len(now.orders)] == now.orders


def test_the_demo_loads_runs_again_safely_and_is_removed_in_one_step(
    transactional_db, time_machine
):
    real = Shop.create("real")
    fill(real)
    without_demo = stored_state()

    _, first = command("demo", "--no-serve")
    assert first["run"]["status"] == "completed"
    demo_tenants = list(Tenant.objects.filter(is_demo=True))
    desk, *shops = demo_tenants
    assert len(shops) == 2
    with tenant_scope(desk.pk):
        waiting = (waiting_proposals(), Escalation.objects, Claim.objects.filter(status="to_do"))
        assert [queue.count() for queue in waiting] == [1, 1, 1]
        statuses = sorted(Conversation.objects.values_list("status", flat=True))
        assert statuses == ["done", "open", "open", "open", "waiting"]
    for tenant in shops:
        with tenant_scope(tenant.pk):
            assert max(map(data_runs_to, Store.objects.all())) == tenant.today()
            assert Order.objects.count() > 1000
            assert OrderLine.objects.count() > 1000
            assert waiting_proposals().count() == 1
            assert to_review().filter(household=False).count() >= 10
            assert to_review().filter(household=True).exists()
            assert QuarantinedRow.objects.filter(status="open").count() == 6
            assert Import.objects.filter(status="draft").count() == 1

    with tenant_scope(Tenant.objects.get(slug=data.SHOPS[0].slug).pk):
        without, held_out = Proposal.objects.order_by("created_at")[:2]
        assert results_of(held_out).lift.conversion.ci95
        assert results_of(without, [held_out.store]).comparison.conversion.ci95
        assert AdReport.objects.count() == 2
        running = campaign_results(Campaign.objects.get())
        assert (running.finding, len(running.arms), running.pending.sends) == ("paid", 2, 1)
        assert not Mail.objects.filter(status="sent").exists()
        receipt = Mail.objects.filter(status="waiting").first().receipt
    operator = Browser()
    operator.force_login(User.objects.get(email="operator@demo.example.test"))
    page = operator.get(f"/t/{data.SHOPS[0].slug}/agents/receipt/{receipt.pk}/change/").text
    assert f"just for you:\n\n{receipt.code}" in page

    loaded = stored_state("User")
    _, second = command("demo", "--no-serve")
    assert stored_state("User") == loaded
    assert not Browser().login(username=first["email"], password=first["password"])
    assert Browser().login(username=second["email"], password=second["password"])

    time_machine.move_to(timezone.now() + timedelta(days=10))
    _, later = command("demo", "--no-serve")
    assert later["import"]["accepted"] == later["import"]["rows"] > 0
    assert later["proposal"]["id"] != first["proposal"]["id"]

    assert command("demo", "--remove")[1] == {"removed": {"tenants": 3, "logins": 4}}
    assert stored_state() == without_demo
    assert not any(files_folder(tenant.pk).exists() for tenant in demo_tenants)
    assert command("verify_audit")[0] == 0


def test_the_demo_is_not_removed_from_the_admin_while_it_holds_the_only_staff_login(db):
    browser = Browser()
    browser.force_login(User.objects.create_superuser("owner@demo.example.test", is_demo=True))
    assert "Set up your shop first" in browser.post("/admin/remove-demo/").text
    with all_tenants():
        assert User.objects.exists()
