from datetime import date

from django.db import models
from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce

from agents.knowledge.models import KnowledgeDocument, Standing
from tenants.accounts.models import Store


def versions_of(title: str, store: Store | None) -> list[KnowledgeDocument]:
    """Newest first. Titles are compared here because SQLite folds only ASCII letters."""
    documents = KnowledgeDocument.objects.filter(store=store).order_by("-version")
    return [document for document in documents if document.title.casefold() == title.casefold()]


def documents_on(day: date) -> QuerySet[KnowledgeDocument]:
    """Each has its `status`. A replaced version stays so, even once its replacement expires."""
    documents = KnowledgeDocument.objects.annotate(
        starts=Coalesce("valid_from", Value(date.min)),
        ends=Coalesce("valid_until", Value(date.max)),
        owner=Coalesce("store_id", 0, output_field=models.BigIntegerField()),
    )
    replacements = documents.filter(
        title=OuterRef("title"),
        owner=OuterRef("owner"),
        version__gt=OuterRef("version"),
        withdrawn_at=None,
        starts__lte=day,
        # An old edition that is uploaded for the record replaces nothing that came after it.
        ends__gte=OuterRef("starts"),
    )
    return documents.annotate(
        status=Case(
            When(withdrawn_at__isnull=False, then=Value(Standing.WITHDRAWN)),
            When(starts__gt=day, then=Value(Standing.UPCOMING)),
            When(ends__lt=day, then=Value(Standing.EXPIRED)),
            When(Exists(replacements), then=Value(Standing.REPLACED)),
            default=Value(Standing.ACTIVE),
        )
    )


def documents_in_force(store: Store | None, on: date) -> list[KnowledgeDocument]:
    """A store's own document hides the tenant's of that title. No store means all in scope."""
    reach = Q(store=store) | Q(store=None) if store else Q()
    in_force = list(documents_on(on).filter(reach, Q(status=Standing.ACTIVE)).order_by("pk"))
    own_titles = {each.title.casefold() for each in in_force if store and each.store_id}
    return [each for each in in_force if each.store_id or each.title.casefold() not in own_titles]
