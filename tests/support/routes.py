"""Finds every route, and fills a store with one of everything that a route could show."""

import io
import re
from dataclasses import dataclass
from datetime import date
from difflib import SequenceMatcher

from django.apps import apps
from django.urls import URLResolver
from django.utils import timezone

from agents.actions.message import Message
from agents.campaigns.standing import give_standing_approval
from agents.escalations.services import escalate
from agents.knowledge.services import add_document
from agents.memory.services import add_note
from agents.models import Conversation, Event
from agents.runs.schedules import schedule_campaign, schedule_playbook
from agents.runs.services import start_playbook
from agents.safety.models import Alert
from orders.imports.services import upload
from orders.models import Connection, WebhookDelivery
from orders.segments.services import create_segment
from tenants.accounts.actors import COMMAND_LINE
from tenants.accounts.scoped import TenantModel
from tenants.web.middleware import TenantUrlconf
from tests.support import campaigns
from tests.support.ads import load_ads
from tests.support.apparel import fill_support
from tests.support.letters import fill_mailbox
from tests.support.shop import CASE_DAY, work

# In every text that a file or a person supplied. It would run as a script if it were not escaped.
MARK = "zebra"
MARKUP = f"<script>{MARK}</script>"
REQUEST_KEY = "the-request-key"
TENANT_MODELS = [model for model in apps.get_models() if issubclass(model, TenantModel)]

_PARAMETER = re.compile(r"\(\?P<\w+>[^)]*\)|<[\w:]+>")


@dataclass(frozen=True)
class Route:
    template: str  # with {} for each parameter
    name: str | None

    @property
    def takes_id(self):
        return "{}" in self.template

    def url(self, identifier=""):
        return self.template.replace("{}", str(identifier))


def routes(slug, under):
    def walk(patterns, prefix):
        for pattern in patterns:
            path = prefix + _PARAMETER.sub("{}", str(pattern.pattern)).strip("^$")
            if isinstance(pattern, URLResolver):
                yield from walk(pattern.url_patterns, path)
            else:
                yield Route(path, pattern.name)

    return [r for r in walk(TenantUrlconf(slug).urlpatterns, "/") if r.template.startswith(under)]


def fill(shop, store="A", batch=""):
    """`batch` tells a second filling's records from the first's."""
    who = f"{MARK}{batch}"
    shop.load(
        f"customer_id,name,email,consent,address\n{who},{MARKUP},{who}@example.test,yes,{MARKUP}\n",
        "customers",
        store,
    )
    twins = "".join(f"{who}-{n},{MARKUP},{who}-twin@example.test,{MARKUP}{n}\n" for n in "xy")
    shop.load("customer_id,name,email,address\n" + twins, "customers", store)
    shop.load(f"sku,product,price\n{who},{MARKUP},5.00\n", "products", store)
    header = f"order_id,customer_id,placed_at,status,product,unit_price,{MARKUP}\n"
    order = f"{who}-1,{who},2026-07-01,{{}},{MARKUP},5.00,x\n"
    bad = f"{who}-2,{who},{MARKUP},paid,{MARKUP},5.00,x\n"
    shop.load(header + order.format("pending"), store=store)
    shop.load(header + order.format("paid") + bad, store=store, name=f"{MARK}.csv")
    load_ads(shop, f"Campaign,Impr.,Cost\n{who}{MARKUP},1,5.00\n", store, name=MARKUP)
    with shop.scope():
        own = {"actor": COMMAND_LINE, "store": shop.store(store)}
        upload(**own, kind="orders", file=io.BytesIO((header + bad).encode()), name=MARKUP)
        create_segment(**own, name=MARKUP, rules={"field": "tag", "op": "eq", "value": MARKUP})
        add_document(**own, title=MARKUP + batch, file_name="a.md", content=f"# {MARKUP}".encode())
        add_note(**own, text=MARKUP)
        escalate(**own, reason=MARKUP + batch, message=MARKUP)
        fill_support(own["store"], who, MARKUP)
        fill_mailbox(own["store"], who, MARKUP)
        _ended_connection(own["store"])
        _failed_event(own["store"])
        start_playbook(**own, playbook="reactivation", as_of=CASE_DAY)
        Alert.objects.create()
        schedule_playbook(**own, playbook="reactivation")
    snapshot = shop.snapshot(store=store)
    arm = campaigns.arm(MARKUP, message=Message(subject=MARKUP, body=MARKUP))
    campaign = campaigns.campaign(shop, snapshot.segment, [arm], MARKUP, holdout_percent=0)
    campaigns.propose(shop, campaign, as_of=CASE_DAY)
    with shop.scope():
        advance = {"actor": COMMAND_LINE, "campaign": campaign}
        schedule_campaign(**advance)
        give_standing_approval(**advance, max_recipients=1, monthly_minor=0, until=date.max)
    mailed = campaigns.campaign(shop, snapshot.segment, [arm], MARKUP * 2, holdout_percent=0)
    campaigns.send(shop, mailed, as_of=CASE_DAY)
    proposal = shop.propose(snapshot)
    shop.api().approve(proposal, REQUEST_KEY + batch)
    work()


def _ended_connection(store):
    """Ended, so that no walk over the routes can make it send anything."""
    connection = Connection.objects.create(
        store=store,
        kind="webhook",
        settings={"origin": MARKUP, "actions": ["apply_tag"], "after_lost_reply": "person"},
        remarks=[{"level": "error", "code": "http_500", "detail": MARKUP}],
        disconnected_at=timezone.now(),
    )
    WebhookDelivery.objects.create(
        store=store, connection=connection, webhook_id=MARK, event="tag.apply"
    )


def _failed_event(store):
    thread = Conversation.objects.filter(store=store).latest("created_at")
    Event.objects.create(
        store=store, type="support.replied", subject_id=thread.pk, data={"reply": MARKUP}
    )


def record_ids(shop):
    """The ids of the first and the last row of each table, and an idempotency key."""
    with shop.scope():
        ends = [
            (model._meta.model_name, str(row.pk))
            for model in TENANT_MODELS
            for rows in [
                model.objects.order_by("created_at" if hasattr(model, "created_at") else "pk")
            ]
            for row in (rows.first(), rows.last())
            if row
        ]
    return [*ends, ("request", REQUEST_KEY)]


def likeliest_first(route, ids):
    """Trying every id on every route in turn would take minutes."""
    words = re.findall(r"[a-z]+", route.template.partition("{}")[0])[-2:]

    def likeness(named):
        return max(
            SequenceMatcher(None, named[0], word).ratio() for word in (*words, "".join(words))
        )

    return list(dict.fromkeys(pk for _, pk in sorted(ids, key=likeness, reverse=True)))
