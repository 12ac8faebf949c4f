from datetime import timedelta

import pytest
from django.utils import timezone

from agents.controls.model_budget import charge
from agents.models import Receipt
from orders.models import Connection
from orders.sync.models import Sync
from tenants.models import Job, User
from tests.support.shop import Browser, Shop


@pytest.fixture
def troubled(shop, lapsed):
    """A job ten minutes late, two unknown outcomes, a shop three hours behind, and 1.25 spent."""
    now = timezone.now()
    shop.execute(lapsed)
    Receipt.objects.update(status="unknown", open_since=now)
    Receipt.objects.filter(pk=Receipt.objects.first().pk).update(due_at=now)
    late = {"task": "x", "queue": "runs", "due_at": now - timedelta(minutes=10)}
    Job.objects.create(**late, target=lapsed.pk)
    Job.objects.create(**late, target=lapsed.segment_id, lease_until=now + timedelta(minutes=1))
    connection = Connection.objects.create(store=shop.store(), kind="shopify", settings={})
    Sync.objects.create(
        store=shop.store(), connection=connection, synced_at=now - timedelta(hours=3)
    )
    charge(1_250_000)
    Shop.create("aaa-calm")
    return shop


def scrape(token):
    return Browser().get("/metrics", headers={"Authorization": f"Bearer {token}"})


def test_a_sound_installation_is_ready(db):
    assert Browser().get("/readyz").json() == {
        "status": "ok",
        "checks": {"database": "ok", "broker": "ok", "uploads": "ok"},
    }


def test_metrics_open_only_to_their_own_token(shop, settings):
    settings.METRICS_TOKEN = ""
    assert scrape("").status_code == 401
    settings.METRICS_TOKEN = "for-the-monitor"
    assert scrape("wröng").status_code == 401
    assert shop.api().client.get("/metrics").status_code == 401
    assert shop.browser().get("/metrics").status_code == 401
    assert scrape("for-the-monitor").status_code == 200


def test_metrics_give_each_tenant_its_own_figures(troubled, settings):
    settings.METRICS_TOKEN = "token"
    lines = (line.split() for line in scrape("token").text.splitlines() if line[0] != "#")
    samples = {name.removeprefix("counterfoil_"): float(value) for name, value in lines}
    assert {name: value for name, value in samples.items() if value and "tenant" in name} == {
        'queue_jobs{tenant="acme",queue="runs"}': 1,
        'queue_age_seconds{tenant="acme",queue="runs"}': pytest.approx(600, abs=60),
        'unknown_outcomes{tenant="acme"}': 2,
        'outcomes_to_decide{tenant="acme"}': 1,
        'sync_lag_seconds{tenant="acme"}': pytest.approx(10_800, abs=60),
        'model_spend_dollars{tenant="acme"}': 1.25,
    }
    assert samples['unknown_outcomes{tenant="aaa-calm"}'] == 0


def test_staff_alone_see_every_tenant_with_the_troubled_first(troubled):
    staff = Browser()
    staff.force_login(User.objects.create_superuser("staff@example.test"))
    page = staff.get("/admin/operations/").text
    for shown in ("slow queue", "outcomes to decide", "sync behind", "10 min", "3 h", "1.25"):
        assert page.index(shown) < page.rindex("aaa-calm")
    assert troubled.browser().get("/admin/operations/").status_code == 302
