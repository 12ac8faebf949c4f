"""Orders passages by keyword and, where they have vectors, by meaning as well."""

from collections.abc import Sequence

import numpy as np

from agents.knowledge import embedding
from agents.knowledge.keywords import KeywordIndex

# The share of a question's words that makes a passage evidence. With vectors to catch other
# wordings, it can be stricter. benchmarks/retrieval.py shows what a change to these does.
MIN_COVERAGE = 0.25
MIN_COVERAGE_WITH_VECTORS = 0.6
# The cosine at which a passage is evidence even though it shares no word with the question.
MIN_SIMILARITY = 0.35
# Passages that score under this share of the best would only pad the answer.
_MIN_SHARE_OF_BEST = 0.3
_KEYWORD_WEIGHT = 0.2


class Ranker:
    def __init__(self, texts: Sequence[str], vectors: Sequence[bytes | None]) -> None:
        self._keywords = KeywordIndex(texts)
        self._vectors = None
        if any(vectors):
            blank = bytes(4 * embedding.DIMENSIONS)
            joined = b"".join(vector or blank for vector in vectors)
            self._vectors = np.frombuffer(joined, "<f4").reshape(len(vectors), -1)
        self._awaits_vector = np.array([not vector for vector in vectors])

    def best(self, query: str, limit: int) -> list[int]:
        """The positions of the best passages, or none if even the best is no evidence."""
        scores = np.array(self._keywords.scores(query))
        scores /= scores.max() or 1
        coverage, is_similar = MIN_COVERAGE, False
        if self._vectors is not None and (asked := embedding.embed_query(query)) is not None:
            similarity = self._vectors @ asked
            is_similar = similarity.max() >= MIN_SIMILARITY
            if not self._awaits_vector.any():
                coverage = MIN_COVERAGE_WITH_VECTORS
            # A new document must not lose to old ones only because it is not indexed yet.
            similarity[self._awaits_vector] = scores[self._awaits_vector] * MIN_SIMILARITY
            scores = _KEYWORD_WEIGHT * scores + (1 - _KEYWORD_WEIGHT) * similarity
        if not (is_similar or self._keywords.covers(query, coverage)):
            return []
        floor = _MIN_SHARE_OF_BEST * scores.max()
        return [int(at) for at in np.argsort(-scores, kind="stable")[:limit] if scores[at] >= floor]
