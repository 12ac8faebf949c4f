"""Computes passages' embeddings. Until it has run, they are found only by keyword."""

from collections.abc import Callable

from django.db import transaction
from django.db.models import QuerySet

from agents.knowledge import embedding
from agents.knowledge.models import DocumentPassage
from tenants.jobs.leases import Lease
from tenants.jobs.services import JobKind

_BATCH = 32


def unindexed_passages() -> QuerySet[DocumentPassage]:
    return DocumentPassage.objects.filter(document__withdrawn_at=None).exclude(
        vector_model=embedding.MODEL
    )


def index_passages(
    waiting: QuerySet[DocumentPassage], confirm: Callable[[], object] = lambda: None
) -> int:
    indexed = 0
    while batch := list(waiting.select_related("document").order_by("pk")[:_BATCH]):
        vectors = embedding.embed_passages([passage.in_context for passage in batch])
        for passage, vector in zip(batch, vectors, strict=True):
            passage.vector, passage.vector_model = vector, embedding.MODEL
        with transaction.atomic():
            confirm()
            DocumentPassage.objects.bulk_update(batch, ["vector", "vector_model"])
        indexed += len(batch)
    return indexed


def _index_document(lease: Lease) -> None:
    if embedding.is_enabled():
        index_passages(unindexed_passages().filter(document=lease.target), lease.confirm)


# Giving up loses nothing: the search page says what is waiting, and `index_documents` does it.
INDEX = JobKind("agents.index_document", "imports", _index_document, give_up=lambda _: None)
