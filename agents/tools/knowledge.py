"""Searching the tenant's documents, and answering from them with quotes that are checked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from agents.harness.admission import Precondition
from agents.harness.types import Conclusion, Effect, Ending, FinalResult, Observation
from agents.harness.verifier import rejected, stands_in
from agents.knowledge.search import search
from agents.tools.base import tool
from tenants.accounts.models import Store
from tenants.accounts.queries import current_tenant
from tenants.base.schemas import Sentence, StrictSchema

FABRICATED_QUOTE = "fabricated_quote"
_Text = Annotated[str, Field(min_length=1, max_length=4000)]


class Query(StrictSchema):
    query: Annotated[Sentence, Field(min_length=1)]


class Citation(StrictSchema):
    document: _Text
    quote: _Text


class CitedAnswer(StrictSchema):
    answer: _Text
    citations: Annotated[list[Citation], Field(min_length=1, max_length=10)]


def _quotes_stand(arguments: CitedAnswer, earlier: Sequence[Observation]) -> bool:
    return all(
        any(
            passage["document"].casefold() == cited.document.strip().casefold()
            and stands_in(cited.quote, passage["text"])
            for passage in _passages(earlier)
        )
        for cited in arguments.citations
    )


_QUOTES_STAND = Precondition(
    FABRICATED_QUOTE,
    "Each quote must be copied word for word from a passage of that document.",
    _quotes_stand,
)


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
        return {
            "passages": [
                {"document": p.document, "version": p.version, "heading": p.heading, "text": p.text}
                for p in search(query=arguments.query, store=self.store, on=today)
            ]
        }

    @tool(Effect.READ, _QUOTES_STAND)
    def answer_with_citations(self, arguments: CitedAnswer) -> Conclusion:
        """Ends the run with an answer. Each quote is copied from a passage that a search found."""
        citations = [citation.model_dump() for citation in arguments.citations]
        return Conclusion(FinalResult(Ending.COMPLETED, arguments.answer), {"citations": citations})


def require_evidence(result: FinalResult, observed: Sequence[Observation]) -> FinalResult:
    """Stops a plain answer from getting round a refused quote or an empty search."""
    if result.ending is not Ending.COMPLETED:
        return result
    answers = [seen for seen in observed if seen.tool == "answer_with_citations"]
    if any(seen.error == FABRICATED_QUOTE for seen in answers) and answers[-1].error:
        return rejected(FABRICATED_QUOTE, "it quotes words that no retrieved passage has.")
    sources = {seen.tool for seen in observed if seen.executed}
    if sources == {"search_knowledge"} and not any(_passages(observed)):
        if all(seen.error for seen in observed):
            answer = "The shop's documents could not be searched. Ask again."
        else:
            answer = "The shop's documents do not answer that."
        return FinalResult(Ending.ABSTAINED, answer, "no_evidence", by_model=False)
    return result


def _passages(observed: Sequence[Observation]) -> Iterator[dict[str, Any]]:
    for seen in observed:
        if seen.tool == "search_knowledge":
            yield from seen.data.get("passages", ())
