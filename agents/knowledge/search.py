"""Finds the passages that bear on a question, in the documents that are in force on a day."""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import TYPE_CHECKING
from uuid import UUID

from agents.knowledge import embedding
from agents.knowledge.models import DocumentPassage
from agents.knowledge.queries import documents_in_force
from tenants.accounts.models import Store
from tenants.database.masking import is_masked

if TYPE_CHECKING:
    from agents.knowledge.ranking import Ranker

MAX_QUERY_CHARACTERS = 500


@dataclass(frozen=True)
class Passage:
    document: str  # its title
    version: int
    heading: str
    text: str
    document_id: str = ""
    pk: int = 0


def search(
    *, query: str, store: Store | None, on: date, limit: int = 3, only_public: bool = False
) -> list[Passage]:
    """Best first, and empty when nothing is relevant. No store means every document in scope."""
    in_force = documents_in_force(store, on)
    documents = tuple(each.pk for each in in_force if each.is_public or not only_public)
    if not documents or not any(map(str.isalnum, query)):
        return []
    indexed = DocumentPassage.objects.filter(document__in=documents, vector_model=embedding.MODEL)
    vector_count = indexed.count() if embedding.is_enabled() else 0
    passages, ranker = _corpus(documents, vector_count, is_masked())
    return [passages[at] for at in ranker.best(query[:MAX_QUERY_CHARACTERS], limit)]


# All tenants share this cache. That is safe, because the ids come from a scoped query and passages
# never change. Viewers read masked text, so they have separate entries.
@lru_cache(maxsize=16)
def _corpus(
    documents: tuple[UUID, ...], vector_count: int, for_viewer: bool
) -> tuple[list[Passage], "Ranker"]:
    from agents.knowledge.ranking import Ranker  # NumPy and SciPy are slow to import.

    found = DocumentPassage.objects.filter(document__in=documents)
    rows = list(found.prefetch_related("document").order_by("pk"))
    passages = [
        Passage(
            *(row.document.title, row.document.version, row.heading, row.text),
            document_id=str(row.document_id),
            pk=row.pk,
        )
        for row in rows
    ]
    vectors = [
        bytes(row.vector or b"") if vector_count and row.vector_model == embedding.MODEL else None
        for row in rows
    ]
    return passages, Ranker([row.in_context for row in rows], vectors)
