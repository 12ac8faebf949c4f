"""Keeps each opt-out as a consent event with its address, and derives consent again."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django.db import migrations, models
from django.db.models import F, OuterRef, Q, Subquery
from django.utils import timezone

from tenants.base.scope import all_tenants

NEVER = datetime.min.replace(tzinfo=UTC)
BATCH = 500


def upgrade(apps: Any, schema_editor: Any) -> None:
    with all_tenants():
        for store in apps.get_model("tenants.Store").objects.all():
            StoreUpgrade(apps, store).run()
        # PostgreSQL does not alter a table whose deferred checks are still pending.
        if schema_editor.connection.vendor == "postgresql":
            schema_editor.connection.check_constraints()


class StoreUpgrade:
    def __init__(self, apps: Any, store: Any) -> None:
        def of_store(name: str) -> Any:
            return apps.get_model("orders", name).objects.filter(store_id=store.pk)

        self.owner = {"tenant_id": store.tenant_id, "store_id": store.pk}
        self.zone = ZoneInfo(store.timezone)
        self.customers, self.events = of_store("Customer"), of_store("ConsentEvent")
        self.changes, self.opt_outs = of_store("CustomerChange"), of_store("OptOut")
        self.imports = apps.get_model("orders.Import").objects.filter(tenant_id=store.tenant_id)

    def run(self) -> None:
        self.events.filter(source="order").update(kind="order")
        # The words of a no were not stored. Only Shopify's export is known to hold a plain one.
        self.events.filter(value="no").exclude(source="Shopify customers").update(
            kind="unsubscribe"
        )
        self.undate_future_yeses()
        self.give_noes_their_addresses()
        self.fold_in_opt_outs()
        self.withdraw_outranked_yeses()

    def undate_future_yeses(self) -> None:
        started = Subquery(self.imports.filter(pk=OuterRef("import_id")).values("started_at"))
        future = self.events.alias(started=started).filter(
            Q(at__gt=F("started")) | Q(at__gt=timezone.now()), value="yes"
        )
        for event in list(future):
            self.customers.filter(pk=event.customer_id, consent="yes", consent_at=event.at).update(
                consent_at=None
            )
            self.events.filter(pk=event.pk).update(at=None)

    def give_noes_their_addresses(self) -> None:
        """A no gets the address that its record had then, and is carried to a later one."""
        started = dict(self.imports.values_list("pk", "started_at"))
        moves = defaultdict(list)
        for change in self.changes.filter(before__has_key="email").order_by("pk"):
            moves[change.customer_id].append(change)
        by_address = set(self.opt_outs.values_list("email", "at"))
        noes = self.events.filter(value="no").annotate(address=F("customer__email"))
        for ids in batches(list(noes.values_list("pk", flat=True))):
            events, copies = list(noes.filter(pk__in=ids)), []
            for event in events:
                since = started.get(event.import_id) or NEVER
                later = [
                    m
                    for m in moves[event.customer_id]
                    if (started.get(m.import_id) or NEVER) > since
                ]
                event.email = later[0].before["email"] if later else event.address
                event.holds_until = self.end_of_day(event.at)
                event.by_address = (event.email, event.at) in by_address
                if event.email != event.address:
                    copy = self.no(event.customer_id, event.address, event, event.kind)
                    copy.is_carried, copy.import_id = True, later[-1].import_id
                    copies.append(copy)
            self.events.bulk_update(events, ["email", "holds_until", "by_address"])
            self.events.bulk_create(copies)

    def fold_in_opt_outs(self) -> None:
        stored = set(self.events.filter(value="no", is_carried=False).values_list("email", "at"))
        for opt_out in list(self.opt_outs.order_by("pk")):
            if (opt_out.email, opt_out.at) not in stored:
                holder = self.customers.filter(email=opt_out.email).order_by("pk").first()
                holder = holder or self.customers.create(email=opt_out.email, **self.owner)
                event = self.no(holder.pk, opt_out.email, opt_out, "unsubscribe")
                event.by_address = True
                event.save()

    def withdraw_outranked_yeses(self) -> None:
        """The new rules turn no answer into a yes, so only records that are not a no are judged."""
        noes = self.events.filter(value="no")
        covered = Q(pk__in=noes.values("customer_id")) | Q(
            email__in=noes.exclude(email="").values("email")
        )
        doubtful = self.customers.filter(covered).exclude(consent="no")
        for some in batches(list(doubtful.values_list("pk", "email"))):
            about = defaultdict(list)
            for event in self.events.filter(customer_id__in=[pk for pk, _ in some]):
                about[event.customer_id].append(event)
            for event in noes.filter(email__in=[email for _, email in some if email]):
                about[event.email].append(event)
            for pk, email in some:
                event = standing(about[pk] + about[email])
                self.customers.filter(pk=pk).update(
                    consent=event.value, consent_at=event.at, consent_source=event.source
                )

    def no(self, customer_id: int, email: str, original: Any, kind: str) -> Any:
        return self.events.model(
            customer_id=customer_id,
            value="no",
            kind=kind,
            email=email,
            at=original.at,
            holds_until=self.end_of_day(original.at),
            source=original.source,
            **self.owner,
        )

    def end_of_day(self, at: datetime) -> datetime | None:
        """A date without a time was stored as midnight, in the store's zone or in UTC."""
        for zone in (self.zone, UTC):
            if (local := at.astimezone(zone)).time() == time():
                return local + timedelta(days=1, microseconds=-1)
        return None


def standing(events: list[Any]) -> Any:
    def rank(event: Any) -> tuple[datetime, bool]:
        return event.holds_until or event.at or NEVER, event.value == "no"

    binding = [
        e for e in events if e.kind == "unsubscribe" or (e.kind, e.value) == ("answer", "yes")
    ]
    if binding and max(binding, key=rank).value == "no":
        events = [event for event in events if event.kind != "order"]
    return max(events, key=rank)


def batches(items: list[Any]) -> Iterator[list[Any]]:
    return (items[at : at + BATCH] for at in range(0, len(items), BATCH))


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0004_order_subtotal"),
    ]

    operations = [
        migrations.AddField(
            model_name="consentevent",
            name="by_address",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="consentevent",
            name="email",
            field=models.CharField(blank=True, max_length=255),
        ),
        migrations.AddField(
            model_name="consentevent",
            name="holds_until",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="consentevent",
            name="is_carried",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="consentevent",
            name="kind",
            field=models.CharField(
                choices=[
                    ("answer", "Answer"),
                    ("order", "Order"),
                    ("unsubscribe", "Unsubscribe"),
                    ("correction", "Correction"),
                ],
                default="answer",
                max_length=11,
            ),
        ),
        migrations.AddField(
            model_name="import",
            name="yeses_not_applied",
            field=models.JSONField(default=dict),
        ),
        migrations.AlterField(
            model_name="consentevent",
            name="source",
            field=models.CharField(max_length=100),
        ),
        migrations.AlterField(
            model_name="customer",
            name="consent_source",
            field=models.CharField(blank=True, max_length=100),
        ),
        migrations.AddIndex(
            model_name="consentevent",
            index=models.Index(fields=["store", "email"], name="consent_event_email"),
        ),
        migrations.RunPython(upgrade),
        migrations.DeleteModel(name="OptOut"),
    ]
