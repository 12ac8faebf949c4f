"""A tenant for tests, with short ways to do what its users do."""

import io
import json
import tempfile
import uuid
from datetime import date
from functools import cache
from pathlib import Path

from celery import current_app
from django.apps import apps
from django.core.management import call_command
from django.test import Client

from agents.actions.coupon import IssueCoupon
from agents.actions.tag import ApplyTag
from agents.execution.approval import approve_proposal
from agents.proposals.services import propose_campaign
from orders.imports.reading.conventions import Options
from orders.imports.services import import_now
from orders.segments.rules import lapsed
from orders.segments.services import create_segment, take_snapshot
from portal.onboarding.services import set_up_tenant
from tenants.access.services import create_key, grant_access
from tenants.accounts.actors import COMMAND_LINE, Role
from tenants.accounts.queries import store_by_code
from tenants.base.scope import all_tenants, tenant_scope
from tenants.models import Job
from tests.support.scope import no_scope

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "fixtures"
CASE_DAY = date(2026, 9, 1)
TAG = ApplyTag(kind="apply_tag", tag="reactivation_candidate")


def coupon(amount_minor=500, **more):
    return IssueCoupon(kind="issue_coupon", amount_minor=amount_minor, **more)


class Browser(Client):
    """A request never inherits the test's scope, so a view that forgot its own would fail."""

    def request(self, **request):
        with no_scope():
            return super().request(**request)


class Api:
    def __init__(self, key):
        self.client = Browser(headers={"Authorization": f"Bearer {key}"})

    def get(self, route, **query):
        return self.client.get(f"/api/v1/{route}", query)

    def post(self, route, body=None, *, key=None, method="post"):
        return getattr(self.client, method)(
            f"/api/v1/{route}",
            json.dumps({} if body is None else body),
            content_type="application/json",
            headers={} if key is None else {"Idempotency-Key": key},
        )

    def put(self, route, body):
        return self.post(route, body, method="put")

    def approve(self, proposal, key="key-1", digest=None):
        route = f"proposals/{proposal.pk}/approve/"
        return self.post(route, {"digest": digest or proposal.digest}, key=key)


class Shop:
    def __init__(self, tenant):
        self.tenant = tenant
        self.url = tenant.get_absolute_url()

    @classmethod
    def create(cls, slug=None, stores=("A", "B"), offer_budget="100", **settings):
        slug = slug or uuid.uuid4().hex
        stores = {code: code for code in stores}
        return cls(
            set_up_tenant(
                actor=COMMAND_LINE,
                slug=slug,
                name=slug,
                stores=stores,
                offer_budget=offer_budget,
                **settings,
            )
        )

    def scope(self):
        return tenant_scope(self.tenant.pk)

    def store(self, code="A"):
        with self.scope():
            return store_by_code(code)

    def _grant(self, role, stores, email):
        return {
            "actor": COMMAND_LINE,
            "email": email or f"{'-'.join([role, *stores])}@{self.tenant.slug}.test",
            "role": Role(role),
            "stores": [self.store(code) for code in stores],
        }

    def member(self, role="owner", stores=(), email=None):
        with self.scope():
            return grant_access(**self._grant(role, stores, email))[0]

    def api(self, role="owner", stores=(), email=None):
        with self.scope():
            return Api(create_key(**self._grant(role, stores, email))[1])

    def browser(self, role="owner", stores=(), email=None):
        browser = Browser()
        browser.force_login(self.member(role, stores, email).user)
        return browser

    def load(self, content, kind="orders", store="A", name="file.csv", **options):
        """Imports a path, text or bytes. `options` are `map`, `date_order` and `decimal_mark`."""
        with self.scope(), tempfile.TemporaryDirectory() as folder:
            path = content
            if not isinstance(content, Path):
                path = Path(folder, name)
                path.write_bytes(content.encode() if isinstance(content, str) else content)
            return import_now(
                actor=COMMAND_LINE,
                kind=kind,
                path=path,
                store=store and self.store(store),
                options=Options(**options),
            )

    def snapshot(self, rules=None, as_of=CASE_DAY, store="A", limit=None, require_consent=True):
        with self.scope():
            segment = create_segment(
                actor=COMMAND_LINE,
                store=self.store(store),
                name="Lapsed",
                rules=rules or lapsed(),
                require_consent=require_consent,
            )
            return take_snapshot(actor=COMMAND_LINE, segment=segment, as_of=as_of, limit=limit)

    def lapsed_snapshot(self, store="A"):
        self.load(FIXTURES / "reactivation_customers.csv", "customers", store)
        self.load(FIXTURES / "reactivation_orders.csv", store=store)
        return self.snapshot(store=store)

    def propose(self, snapshot, action=None, actor=COMMAND_LINE, **more):
        with self.scope():
            return propose_campaign(
                actor=actor, snapshot=snapshot, action=action or coupon(), **more
            )

    def approve(self, proposal, actor=COMMAND_LINE):
        with self.scope():
            return approve_proposal(
                actor=actor,
                proposal=proposal,
                digest=proposal.digest,
                idempotency_key=str(uuid.uuid4()),
            )[0]

    def execute(self, snapshot, action=None):
        execution = self.approve(self.propose(snapshot, action))
        work()
        with self.scope():
            execution.refresh_from_db()
        return execution


@cache
def _register_tasks():
    current_app.loader.import_default_modules()


def work():
    """Runs the Celery task of every unfinished job once, here and now."""
    _register_tasks()
    with all_tenants():
        jobs = list(Job.objects.order_by("created_at"))
    with no_scope():
        for job in jobs:
            current_app.tasks[job.task].run(job.tenant_id, str(job.pk))


def run_scheduled(name):
    """Runs one entry of the scheduler, here and now."""
    _register_tasks()
    with no_scope():
        current_app.tasks[current_app.conf.beat_schedule[name]["task"]].run()


def command(name, *arguments):
    """Runs a command with --json. Returns its exit code and what it printed."""
    out, code = io.StringIO(), 0
    try:
        with no_scope():
            call_command(name, *map(str, arguments), "--json", stdout=out, stderr=io.StringIO())
    except SystemExit as stop:
        code = stop.code
    return code, json.loads(out.getvalue())


def stored_state(*ignoring):
    """Every row of every tenant, to show that nothing changed. Refusals do add to the audit log."""
    skipped = {"AuditEntry", "AuditHead", *ignoring}
    with all_tenants():
        return {
            model.__name__: list(model.objects.order_by("pk").values())
            for label in ("tenants", "orders", "agents")
            for model in apps.get_app_config(label).get_models()
            if model.__name__ not in skipped
        }
