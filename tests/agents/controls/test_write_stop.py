import pytest
from django.utils import timezone

from agents.models import Execution, Receipt, Run
from tenants.models import Job, User
from tests.support.shop import FIXTURES, Browser, Shop, command, work

SWITCHES = pytest.mark.parametrize("where", [["--tenant", "acme"], []], ids=["tenant", "platform"])


@SWITCHES
def test_queued_work_is_held_and_goes_on_as_soon_as_writes_resume(shop, lapsed, where):
    shop.approve(shop.propose(lapsed))
    command("write_stop", "on", *where)
    work()
    assert (Execution.objects.get().status, Receipt.objects.count()) == ("held", 0)
    assert Job.objects.get(queue="executions").due_at > timezone.now()
    command("write_stop", "off", *where)
    assert Job.objects.get(queue="executions").due_at <= timezone.now()
    work()
    assert (Execution.objects.get().status, Receipt.objects.count()) == ("committed", 2)


@SWITCHES
def test_reads_imports_runs_and_proposals_go_on(shop, where):
    command("write_stop", "on", *where, "--reason", "A drill")
    api = shop.api("operator")
    assert api.get("write-stop/").json()["stopped"] is True
    assert shop.propose(shop.lapsed_snapshot()).recipients == 2
    api.post("runs/", {"store": "A", "playbook": "reactivation", "as_of": "2026-09-01"})
    work()
    assert Run.objects.get().status == "completed"
    assert shop.load(FIXTURES / "reconciliation_orders.csv").accepted == 11
    assert "Reason: A drill" in shop.browser("viewer").get(shop.url).text


def test_one_tenants_stop_does_not_stop_another(shop):
    other = Shop.create("other")
    command("write_stop", "on", "--tenant", "acme")
    assert other.execute(other.lapsed_snapshot()).status == "committed"


def test_an_operator_may_stop_but_only_an_owner_may_resume(shop):
    def put(role, stopped, stores=()):
        return shop.api(role, stores).put("write-stop/", {"stopped": stopped}).status_code

    assert [put("viewer", True), put("operator", True, ["A"])] == [403, 200]
    assert [put("approver", False), put("owner", False, ["A"])] == [403, 403]
    assert put("owner", False) == 200


def test_a_tenant_cannot_lift_the_platforms_stop(shop):
    staff = Browser()
    staff.force_login(User.objects.create_superuser("staff@platform.test"))
    staff.post("/admin/write-stop/", {"stopped": "True", "reason": "Upgrade"})
    state = shop.api().put("write-stop/", {"stopped": False}).json()
    assert state == {"stopped": True, "reason": "Upgrade", "by_tenant": False, "by_platform": True}
    assert "The emergency stop is on for every tenant" in staff.get("/admin/").text


def test_a_second_click_on_stop_does_not_resume(shop):
    owner = shop.browser()
    for _ in range(2):
        owner.post(f"{shop.url}write-stop/", {"stopped": "True"})
    assert shop.api().get("write-stop/").json()["stopped"] is True
