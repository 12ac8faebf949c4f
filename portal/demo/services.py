"""Loads the demo through the same services as real work, and removes it again."""

import secrets
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from django.contrib.auth.hashers import make_password

from agents.proposals.models import Proposal
from agents.proposals.queries import waiting_proposals
from agents.runs.models import Run
from agents.runs.services import start_playbook
from orders.experiments.margin import set_margin
from orders.files.writing import write_csv
from orders.identity.finding import find_matches
from orders.imports import services as imports
from orders.imports.models import Import, Kind
from orders.imports.reading.conventions import Options
from orders.sales.queries import data_runs_to
from portal.demo import apparel, data, second_records
from portal.demo.ads import add_ad_reports
from portal.demo.campaigns import add_past_campaigns, add_running_campaign
from portal.demo.inbox import fill_inbox
from portal.demo.knowledge import add_documents_and_notes
from portal.demo.webhook import lose_a_reply
from portal.onboarding.services import set_up_tenant
from tenants.access.models import ApiKey, Member
from tenants.access.services import add_member
from tenants.accounts.actors import COMMAND_LINE, Actor, Role
from tenants.accounts.models import Store, Tenant, User
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict
from tenants.base.scope import all_tenants, tenant_scope
from tenants.lifecycle.services import delete_tenant

LOGINS = {role: f"{role}@demo.example.test" for role in reversed(Role)}


@dataclass(frozen=True)
class LoadedShop:
    """The results of one demo tenant's way from an import to a proposal."""

    tenant: Tenant
    store: Store
    orders: Import
    run: Run
    proposal: Proposal | None


def reset_logins() -> str:
    """Makes one login for each role, with a new password that is shown only once."""
    if User.objects.filter(email__in=LOGINS.values(), is_demo=False).exists():
        raise Conflict(
            "login_exists", "A real login has one of the demo's addresses. Change it first."
        )
    password = secrets.token_urlsafe(12).replace("-", "x").replace("_", "y")
    hashed = make_password(password)
    for role, email in LOGINS.items():
        is_staff = role == Role.OWNER
        User.objects.update_or_create(
            email=email,
            defaults={
                "password": hashed,
                "is_demo": True,
                "is_active": True,
                "is_staff": is_staff,
                # Any second factor is removed, so that the printed password is enough.
                "totp_secret": "",
                "recovery_hashes": [],
            },
        )
    Tenant.objects.filter(is_demo=True).update(requires_second_factor=False)
    return password


def load_shop(shop: data.Shop) -> LoadedShop:
    """Loads a shop. A repeat keeps what people have done, and adds the days that have passed."""
    tenant = Tenant.objects.filter(slug=shop.slug, is_demo=True).first() or set_up_tenant(
        actor=COMMAND_LINE,
        is_demo=True,
        **{
            n: getattr(shop, n)
            for n in ("slug", "name", "stores", "currency", "timezone", "offer_budget")
        },
    )
    with tenant_scope(tenant.pk):
        operator = _add_logins()[Role.OPERATOR]
        store = Store.objects.get(code=next(iter(shop.stores)))
        orders = _import_history(shop, tenant, operator)
        _add_past_marketing(shop, operator)
        _add_second_records(shop, tenant, operator)
        for other in Store.objects.exclude(pk=store.pk):
            lose_a_reply(other)
        add_documents_and_notes(operator, store)

        waiting = waiting_proposals().filter(
            store=store, campaign=None, proposed_via__startswith="run:"
        )
        if proposal := waiting.first():
            run = Run.objects.get(pk=proposal.run_id or "")
        else:
            run = start_playbook(
                actor=operator, store=store, playbook="reactivation", in_worker=False
            )
        proposal = waiting.select_related("snapshot__segment").first()
        return LoadedShop(tenant, store, orders, run, proposal)


def load_apparel_shop() -> Tenant:
    tenant = Tenant.objects.filter(slug=apparel.SLUG, is_demo=True).first() or set_up_tenant(
        actor=COMMAND_LINE,
        is_demo=True,
        slug=apparel.SLUG,
        name=apparel.NAME,
        stores={apparel.STORE: apparel.NAME},
        offer_budget=apparel.OFFER_BUDGET,
        auto_approve_up_to=apparel.AUTO_APPROVE_UP_TO,
    )
    with tenant_scope(tenant.pk):
        actors = _add_logins()
        operator = actors[Role.OPERATOR]
        if not Import.objects.filter(kind=Kind.ORDERS).exists():
            _import(operator, Kind.PRODUCTS, apparel.PRODUCT_HEADER, list(apparel.product_rows()))
            orders = list(apparel.order_rows(tenant.today()))
            _import(operator, Kind.ORDERS, apparel.ORDER_HEADER, orders)
        fill_inbox(operator, actors[Role.APPROVER])
    return tenant


def remove_demo(*, actor: Actor) -> dict[str, int]:
    with all_tenants(), audited():
        tenants, users = (
            list(Tenant.objects.filter(is_demo=True)),
            User.objects.filter(is_demo=True),
        )
        for tenant in tenants:
            delete_tenant(actor=actor, tenant=tenant)
        for member in Member.objects.filter(user__in=users):
            with tenant_scope(member.tenant_id):
                record(actor, "member.removed", member, user=member.user_id)
        for model in (ApiKey, Member):
            model.objects.filter(user__in=users).delete()
        removed = {"tenants": len(tenants), "logins": users.count()}
        users.delete()
        record(actor, "demo.removed", None, **removed)
    return removed


def _add_logins() -> dict[Role, Actor]:
    for role, email in LOGINS.items():
        if not Member.objects.filter(user__email=email).exists():
            add_member(actor=COMMAND_LINE, email=email, role=role)
    return {role: Actor.for_user(User.objects.get(email=e).pk, role) for role, e in LOGINS.items()}


def _import_history(shop: data.Shop, tenant: Tenant, actor: Actor) -> Import:
    first_run = tenant.created_at.astimezone(tenant.zone).date()
    history = data.invent(shop, first_run, tenant.today())
    earlier = Import.objects.filter(file_name="demo-orders.csv", status=Import.Status.COMPLETED)
    latest = earlier.order_by("created_at").last()
    orders = data.with_items(shop, history.orders)
    if latest is None:
        orders = data.with_flaws(orders)
        if not Import.objects.filter(status=Import.Status.DRAFT).exists():
            _upload_unsubscribes(actor, history)
    else:
        loaded_to = max(str(data_runs_to(store) or "") for store in Store.objects.all())
        orders = [order for order in orders if order[5][:10] > loaded_to]
        if not orders:
            return latest
    _import(actor, Kind.CUSTOMERS, data.CUSTOMER_HEADER, history.customers)
    return _import(actor, Kind.ORDERS, data.ITEM_HEADER, orders)


def _add_past_marketing(shop: data.Shop, actor: Actor) -> None:
    if not Proposal.objects.exists():
        stores = [Store.objects.get(code=code) for code in shop.stores]
        for store in stores:
            set_margin(actor=COMMAND_LINE, store=store, percent=55)
        add_ad_reports(actor, stores[0])
        add_past_campaigns(actor, stores, partial(_import, actor, Kind.ORDERS, name="win-back"))
        if shop == data.SHOPS[0]:
            redeemed = partial(_import, actor, Kind.ORDERS, name="we-miss-you")
            add_running_campaign(actor, stores[0], redeemed)


def _add_second_records(shop: data.Shop, tenant: Tenant, actor: Actor) -> None:
    if not Import.objects.filter(file_name="guest-orders.csv").exists():
        first_run = tenant.created_at.astimezone(tenant.zone).date()
        guests = second_records.invent(data.invent(shop, first_run, first_run), list(shop.stores))
        _import(actor, Kind.CUSTOMERS, second_records.HEADER, guests.customers, "guest")
        _import(actor, Kind.ORDERS, data.ORDER_HEADER, guests.orders, "guest")
        find_matches(actor=actor)


def _import(
    actor: Actor, kind: Kind, header: Sequence[str], rows: list[list[str]], name: str = "demo"
) -> Import:
    with tempfile.TemporaryDirectory() as folder, write_csv(header, rows) as file:
        path = Path(folder, f"{name}-{kind}.csv")
        with path.open("wb") as copy:
            shutil.copyfileobj(file, copy)
        return imports.import_now(actor=actor, kind=kind, path=path, store=None, options=Options())


def _upload_unsubscribes(actor: Actor, history: data.History) -> None:
    """Uploads a file and leaves it as a draft, to show the wizard."""
    rows = [[store, email, "no"] for store, _, _, email, *_ in history.customers[::97]]
    with write_csv(("Store", "Email Address", "Accepts Marketing"), rows) as file:
        imports.upload(
            actor=actor, kind=Kind.CUSTOMERS, file=file, name="unsubscribes.csv", store=None
        )
