"""Ranks passages by BM25 over stemmed words, with a minimum for counting as relevant."""

import logging
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import bm25s
import snowballstemmer
from bm25s.stopwords import STOPWORDS_EN_PLUS

# It turns its own debug messages on.
logging.getLogger("bm25s").setLevel(logging.WARNING)

_IGNORED = {*STOPWORDS_EN_PLUS, *"could would may might must much many please get tell us".split()}
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese are matched by pairs of characters
_WORD = re.compile(rf"(?=([{_UNSPACED}]{{2}}))|([^\W_{_UNSPACED}]+)")
_ACCENT = re.compile("[\u0300-\u036f]")


def terms(text: str) -> list[str]:
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold()))
    words = (pair or word for pair, word in _WORD.findall(plain))
    return [_stem(word[:40]) for word in words if word not in _IGNORED]


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    # A stemmer keeps state, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))


class KeywordIndex:
    def __init__(self, texts: Sequence[str]) -> None:
        corpus = [terms(text) for text in texts]
        self._terms = [frozenset(words) for words in corpus]
        self._passages_with = Counter(word for words in self._terms for word in words)
        self._bm25 = bm25s.BM25()
        if self._passages_with:
            self._bm25.index(corpus, show_progress=False)

    def scores(self, query: str) -> list[float]:
        known = [word for word in dict.fromkeys(terms(query)) if word in self._passages_with]
        return self._bm25.get_scores(known).tolist() if known else [0.0] * len(self._terms)

    def covers(self, query: str, share: float) -> bool:
        """Whether any passage has this share of the query's words, weighted by their rarity.

        BM25 ranks, but its scores mean nothing alone: one common word gives a best passage.
        """
        weights = {word: self._rarity(word) for word in terms(query)}
        needed = share * sum(weights.values())
        return bool(weights) and any(
            sum(weight for word, weight in weights.items() if word in words) >= needed
            for words in self._terms
        )

    def _rarity(self, word: str) -> float:
        return math.log(1 + len(self._terms) / max(1, self._passages_with[word]))
