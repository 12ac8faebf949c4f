"""Cuts a document into passages that are short enough to quote from, and keeps their words."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# About 200 tokens, which leaves room for the headings in the embedding model's window.
MAX_PASSAGE_CHARACTERS = 800
_MAX_HEADING_CHARACTERS = 200
_MIN_PARAGRAPH_CHARACTERS = 80

_FRONT_MATTER = re.compile(r"\A---\n(?:[\w-]+:.*\n(?:[ -].*\n)*){1,50}---\n")
_HASH_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(r" {0,3}(={3,}|-{3,})")
_FENCE = re.compile(r" {0,3}(```|~~~)")
# Where to cut, best first: a paragraph, a sentence, a line, a word.
_BREAKS = [re.compile(p) for p in (r"\n\n", r"[.!?]\s|[。！？]", r"\n", r"\s")]


class Section(NamedTuple):
    heading: str
    text: str


def markdown_sections(text: str) -> Iterator[Section]:
    """Each section's heading includes those above it, such as “Returns > Sale items”."""
    trail: dict[int, str] = {}
    body: list[str] = []
    fence = ""
    for line in _FRONT_MATTER.sub("", text).split("\n"):
        line = line.rstrip()
        if mark := _FENCE.match(line):
            fence = "" if fence == mark[1] else fence or mark[1]
        if not fence and (hashed := _HASH_HEADING.fullmatch(line)):
            level, title = len(hashed[1]), hashed[2].rstrip("# ")
        elif not fence and _UNDERLINE.fullmatch(line) and _ends_with_lone_line(body):
            level, title = 1 if "=" in line else 2, body.pop().strip()
        else:
            body.append(line)
            continue
        yield from _section(trail, body, has_subsections=level > max(trail, default=0))
        trail = {above: words for above, words in trail.items() if above < level} | {level: title}
        body = []
    yield from _section(trail, body, has_subsections=False)


def paragraphs(text: str) -> Iterator[Section]:
    """Splits plain text at blank lines. A short line stays with what follows it."""
    start = 0
    for gap in re.finditer(r"\n[ \t]*\n", text):
        if gap.start() - start >= _MIN_PARAGRAPH_CHARACTERS:
            yield Section("", text[start : gap.start()])
            start = gap.end()
    yield Section("", text[start:])


def cut(section: Section) -> Iterator[Section]:
    text, start = section.text.strip(), 0
    while start < len(text):
        end = start + _first_passage_length(text[start : start + MAX_PASSAGE_CHARACTERS + 1])
        if passage := text[start:end].strip():
            yield Section(section.heading[-_MAX_HEADING_CHARACTERS:], passage)
        start = end


def _ends_with_lone_line(body: list[str]) -> bool:
    return bool(body and body[-1]) and (len(body) == 1 or not body[-2])


def _section(trail: dict[int, str], body: list[str], *, has_subsections: bool) -> Iterator[Section]:
    text, titles = "\n".join(body).strip(), list(trail.values())
    if text and (len(titles) == 0 or len(titles[-1]) <= _MAX_HEADING_CHARACTERS):
        yield Section(" > ".join(titles), text)
    elif titles and (text or not has_subsections):
        # A heading that is all there is to say, or is really a paragraph, would otherwise be lost.
        yield Section(" > ".join(titles[:-1]), f"{titles[-1]}\n\n{text}")


def _first_passage_length(text: str) -> int:
    if len(text) <= MAX_PASSAGE_CHARACTERS:
        return len(text)
    for pattern in _BREAKS:
        found = pattern.finditer(text, MAX_PASSAGE_CHARACTERS // 4, MAX_PASSAGE_CHARACTERS)
        if ends := [match.end() for match in found]:
            return ends[-1]
    return MAX_PASSAGE_CHARACTERS
