"""Searching the tenant's documents, and answering from them with quotes."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from agents.harness.context import PASSAGES
from agents.harness.types import Conclusion, Effect, Ending, FinalResult
from agents.knowledge.search import search
from agents.tools.base import tool
from tenants.accounts.models import Store
from tenants.accounts.queries import current_tenant
from tenants.base.schemas import Sentence, StrictSchema

_Text = Annotated[str, Field(min_length=1, max_length=4000)]


class Query(StrictSchema):
    query: Annotated[Sentence, Field(min_length=1)]


class Citation(StrictSchema):
    quote: _Text
    # The quote tells which document it is from, so a model is not asked. If it says, it is checked.
    document: SkipJsonSchema[Annotated[str, Field(max_length=4000)]] = ""


class CitedAnswer(StrictSchema):
    answer: _Text
    citations: Annotated[list[Citation], Field(min_length=1, max_length=10)]


def _documents_found(result: dict[str, Any]) -> str:
    titles = dict.fromkeys(passage["document"] for passage in result["passages"])
    return f"Found passages in: {', '.join(titles)}." if titles else "Found nothing."


@dataclass(frozen=True)
class KnowledgeTools:
    store: Store | None  # None: every document in scope

    @tool(Effect.READ, summary=_documents_found)
    def search_knowledge(self, arguments: Query) -> dict[str, Any]:
        """Finds passages in the shop's manuals and policies that are valid today."""
        today = (self.store or current_tenant()).today()
        found = search(query=arguments.query, store=self.store, on=today)
        return {
            "passages": [
                {"document": p.document, "version": p.version, "heading": p.heading, "text": p.text}
                for p in found
            ],
            PASSAGES: [{"document_id": p.document_id, "passage": str(p.pk)} for p in found],
        }

    @tool(Effect.READ)
    def answer_with_citations(self, arguments: CitedAnswer) -> Conclusion:
        """Ends the run with an answer. Each quote is a sentence copied from a passage that a
        search found."""
        citations = [citation.model_dump() for citation in arguments.citations]
        return Conclusion(FinalResult(Ending.COMPLETED, arguments.answer, citations=citations))
