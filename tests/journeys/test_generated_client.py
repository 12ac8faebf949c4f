"""A client that is generated from the served schema does the main job, with its own types alone."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from tests.support.installation import eventually
from tests.support.smtp_server import SmtpServer

SHOPPERS = [f"s{number}@example.com" for number in range(12)]


def generate(url, folder):
    """Any part of the schema that the generator cannot use makes it fail."""
    (folder / "schema.yaml").write_text(httpx.get(url, trust_env=False, timeout=60).text)
    (folder / "config.yaml").write_text("post_hooks: []")
    command = "generate --path schema.yaml --config config.yaml --meta none --fail-on-warning"
    subprocess.run(
        [sys.executable, "-m", "openapi_python_client", *command.split(), "--output-path", "sdk"],
        cwd=folder,
        check=True,
    )


@pytest.fixture
def smtp():
    with SmtpServer() as server:
        yield server


def test_it_goes_from_a_new_store_to_a_campaigns_results(installation, smtp, tmp_path, monkeypatch):
    installation.env["OUTBOUND_ALLOWED_HOSTS"] = smtp.host
    installation.env["COUNTERFOIL_URL"] = installation.url
    installation.migrate()
    installation.run("create_tenant", "acme", "--store", "A", "--offer-budget", "100")
    grant = ["--tenant", "acme", "--user", "a@acme.test", "--role", "owner"]
    key = installation.run("create_key", *grant)["key"]
    installation.serve()
    generate(f"{installation.url}/api/schema/", tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    from sdk import AuthenticatedClient

    def connect(key):
        return AuthenticatedClient(installation.url, key, httpx_args={"trust_env": False})

    with connect(key) as owner, connect(set_up(owner, smtp)) as approver:
        write_orders_and_consent(approver)
        run_a_campaign(approver)
    assert len(set(smtp.recipients)) == 8


def call(route, client, *path, **arguments):
    answer = route.sync_detailed(*path, client=client, **arguments)
    assert answer.status_code < 300, answer.parsed
    return answer.parsed


def set_up(owner, smtp):
    """Returns a key that is limited to the new store."""
    from sdk import models as m
    from sdk.api.connections import connections_create, connections_update
    from sdk.api.keys import keys_create
    from sdk.api.stores import stores_create, stores_partial_update

    store = m.NewStoreRequest(code="web", name="Web", currency="USD", timezone="UTC")
    call(stores_create, owner, body=store)
    renamed = call(stores_partial_update, owner, "web", body=m.PatchedStoreChangeRequest("Fern"))
    assert (renamed.code, renamed.name) == ("web", "Fern")

    settings = m.NewSmtpSettings.from_dict(smtp.settings)
    mail = call(
        connections_create, owner, body=m.NewSmtpConnectionRequest("web", settings=settings)
    )
    change = m.ConnectionSettingsRequest(m.SmtpSettingsChange(from_name="Fern & Co"))
    changed = call(connections_update, owner, mail.id, body=change).settings
    assert isinstance(changed, m.SmtpSettings)
    assert (changed.from_name, changed.port) == ("Fern & Co", settings.port)

    key = m.NewKeyRequest(name="Shop", role=m.Role.APPROVER, stores=["web"])
    return call(keys_create, owner, body=key).key


def write_orders_and_consent(client):
    from sdk import models as m
    from sdk.api.consents import consents_create
    from sdk.api.imports import imports_retrieve
    from sdk.api.metrics import metrics_repeat_rate_retrieve
    from sdk.api.orders import orders_create

    def order(number, email, days_ago):
        return m.NewOrder(
            order_id=f"#{number}",
            placed_at=datetime.now(UTC) - timedelta(days_ago),
            total_minor=4000,
            customer=m.OrderCustomer(email=email, name="Mira Okafor"),
            lines=[m.NewOrderLine(sku="LAMP", quantity=2, unit_price_minor=2000)],
        )

    orders = [order(number, email, 60) for number, email in enumerate(SHOPPERS)]
    orders += [order(100, SHOPPERS[0], 50), order(101, SHOPPERS[0], 0)]
    queued = call(orders_create, client, body=m.NewOrdersRequest(store="web", orders=orders))
    eventually(lambda: call(imports_retrieve, client, queued.id).finished_at)
    report = call(imports_retrieve, client, queued.id)
    assert (report.status, report.totals_minor["USD"]) == (m.ImportStatus.COMPLETED, 56_000)

    for email in SHOPPERS[:-1]:
        yes = m.NewConsentRequest("web", email, m.NewConsentRequestConsent.YES, "sign-up form")
        call(consents_create, client, body=yes)
    rate = call(metrics_repeat_rate_retrieve, client, store="web")
    assert (rate.numerator, rate.denominator) == (1, 12)


def run_a_campaign(client):
    from sdk import models as m
    from sdk.api.campaigns import (
        campaigns_create,
        campaigns_propose_create,
        campaigns_results_retrieve,
    )
    from sdk.api.executions import (
        executions_codes_loaded_create,
        executions_receipts_list,
        executions_retrieve,
    )
    from sdk.api.proposals import proposals_approve_create
    from sdk.api.segments import segments_create

    lapsed = m.DaysSinceLastOrderCondition(m.DaysSinceLastOrderConditionOp.BETWEEN, [30, 90])
    rules = m.AllRules([lapsed, m.NotRule(m.TagCondition(m.TagConditionOp.EQ, "wholesale"))])
    segment = call(segments_create, client, body=m.NewSegmentRequest("web", rules, "Lapsed"))
    assert segment.rules == rules

    offer = m.IssueCoupon(kind="issue_coupon", amount_minor=500)
    arm = m.NewArm("Five off", offer, m.Message("{{offer}} for you", "Use {{code}}."))
    new = m.NewCampaignRequest("Win-back", segment.id, [arm], holdout_percent=20)
    campaign = call(campaigns_create, client, body=new)
    assert campaign.arms[0].offer.amount_minor == 500
    proposal = call(campaigns_propose_create, client, campaign.id, body=m.NewSendRequest())
    assert (proposal.recipients, proposal.held_out, proposal.arms[0].total_minor) == (8, 2, 4000)

    def approve(digest):
        body = m.ApprovalRequest(digest)
        return proposals_approve_create.sync(
            proposal.id, client=client, body=body, idempotency_key="1"
        )

    refused = approve("0" * 64)
    assert (type(refused), refused.code) == (m.Problem, "digest_mismatch")
    execution = approve(proposal.digest).execution.id
    eventually(lambda: call(executions_retrieve, client, execution).finished_at)
    receipts = call(executions_receipts_list, client, execution).results
    assert len({receipt.code for receipt in receipts}) == 8
    call(executions_codes_loaded_create, client, execution)
    eventually(lambda: call(executions_retrieve, client, execution).mailing.finished_at)

    results = call(campaigns_results_retrieve, client, campaign.id)
    assert (results.status, results.holdout.customers) == (m.ResultsStatus.TOO_EARLY, 2)
    assert [(arm.name, arm.customers) for arm in results.arms] == [("Five off", 8)]
