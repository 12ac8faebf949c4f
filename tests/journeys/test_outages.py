"""The Compose file's two web processes, two workers and scheduler, through both outages."""

import json
import shutil
from collections import Counter
from urllib.parse import urlsplit

import httpx
import psycopg
import pytest
from django.db import connection

from tests.support.deployment import DatabaseProxy, Deployment, OwnRedis, listens
from tests.support.installation import eventually

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        connection.vendor != "postgresql" or not shutil.which("redis-server"),
        reason="It needs PostgreSQL and redis-server.",
    ),
]
CUSTOMERS = 5000


@pytest.fixture
def deployed(installation, tmp_path):
    installation.migrate()
    installation.run("create_tenant", "acme", "--store", "A", "--offer-budget", "1000000")
    rows = (f"o{n},c{n},c{n}@example.test,2026-07-01,20,yes\n" for n in range(CUSTOMERS))
    orders = tmp_path / "orders.csv"
    orders.write_text("order_id,customer_id,email,placed_at,total,consent\n" + "".join(rows))
    installation.run("import_orders", orders, "--tenant", "acme")
    grant = ["--tenant", "acme", "--user", "a@acme.test", "--role", "owner"]
    key = installation.run("create_key", *grant)["key"]

    direct = psycopg.connect(installation.env["DATABASE_URL"], autocommit=True)
    with direct, OwnRedis() as redis, DatabaseProxy(direct.info.host, direct.info.port) as proxy:
        login = f"{direct.info.user}:{urlsplit(installation.env['DATABASE_URL']).password or ''}"
        database = f"{login}@127.0.0.1:{proxy.port}/{direct.info.dbname}?conn_max_age=60"
        installation.env |= {
            "DATABASE_URL": f"postgres://{database}",
            "REDIS_URL": redis.url,
            "LOG_LEVEL": "INFO",
            "METRICS_TOKEN": "for-the-monitor",
        }
        api = httpx.Client(
            base_url=installation.url,
            headers={"Authorization": f"Bearer {key}", "Connection": "close"},
            timeout=60,
            trust_env=False,
        )
        with api, Deployment(installation.env, tmp_path / "log") as deployment:
            for service in ("web", "executions", "scheduler"):
                deployment.start(service, installation.port)
            eventually(lambda: listens(installation.port) and api.get("/readyz").is_success)
            yield api, deployment, redis, proxy, direct


def test_an_outage_is_explained_loses_nothing_and_heals(deployed, installation):
    api, deployment, redis, proxy, direct = deployed

    def post(route, body, **headers):
        return api.post(f"/api/v1/{route}", json=body, headers=headers)

    def approve(proposal):
        route, body = f"proposals/{proposal['id']}/approve/", {"digest": proposal["digest"]}
        return post(route, body, **{"Idempotency-Key": proposal["id"]})

    def failing_checks():
        answer = api.get("/readyz")
        failing = [name for name, state in answer.json()["checks"].items() if state != "ok"]
        assert answer.status_code == (503 if failing else 200)
        return failing

    rules = {"all": [{"field": "days_since_last_order", "op": "between", "value": [30, 90]}]}
    segment = post("segments/", {"name": "Lapsed", "store": "A", "rules": rules}).json()
    snapshot = post(f"segments/{segment['id']}/snapshots/", {"as_of": "2026-09-01"}).json()
    coupon = {"snapshot": snapshot["id"], "action": {"kind": "issue_coupon", "amount_minor": 100}}
    cut_off, without_redis, without_database = (post("proposals/", coupon).json() for _ in "abc")

    # The first execution is held at its first receipts, so the database goes in mid-transaction.
    with direct.transaction():
        direct.execute("LOCK TABLE agents_receipt IN EXCLUSIVE MODE")
        assert approve(cut_off).status_code == 202
        waits = "SELECT FROM pg_locks WHERE relation = 'agents_receipt'::regclass AND NOT granted"
        eventually(lambda: direct.execute(waits).rowcount)
        proxy.stop()
    refused = approve(without_database)
    assert (refused.status_code, refused.json()["code"]) == (503, "database_unavailable")
    page = api.get("/t/acme/", headers={"Cookie": "sessionid=" + "a" * 32})
    assert (page.status_code, "The database is unavailable" in page.text) == (503, True)
    assert (failing_checks(), api.get("/healthz").status_code) == (["database"], 200)
    metrics = api.get("/metrics", headers={"Authorization": "Bearer for-the-monitor"})
    assert 'counterfoil_dependency_up{dependency="database"} 0' in metrics.text
    command = installation.start("verify_audit", "--tenant", "acme", "--json")
    assert json.loads(command.communicate()[0])["code"] == "database_unavailable"
    proxy.start()

    redis.stop()
    assert approve(without_redis).status_code == 202
    assert failing_checks() == ["broker"]
    eventually(lambda: "Connection to broker lost" in deployment.log.read_text())
    redis.start()
    assert approve(without_database).json()["replayed"] is False
    assert failing_checks() == []

    def all_committed():
        executions = api.get("/api/v1/executions/").json()["results"]
        return [e["counts"]["committed"] for e in executions] == [CUSTOMERS] * 3

    eventually(all_committed, seconds=150)
    (offers,) = (b for b in api.get("/api/v1/budgets/").json()["results"] if b["spent_minor"])
    assert (offers["reserved_minor"], offers["spent_minor"]) == (0, 3 * CUSTOMERS * 100)
    direct.execute("SET counterfoil.tenant = '*'")
    assert direct.execute("SELECT count(*) FROM agents_receipt").fetchone() == (3 * CUSTOMERS,)
    assert [process.poll() for process in deployment.processes] == [None] * 4

    log = deployment.log.read_text()
    lines = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    assert "example.test" not in log
    assert len({line["pid"] for line in lines if line["message"] == "Request answered"}) == 2
    failures = Counter(
        line.get("task") for line in lines if "tenant_id" in line and "error" in line
    )
    assert failures["agents.execute"] >= 1
    assert any(line["message"] == "Job finished" and "request_id" in line for line in lines)
