"""A mail's body as plain text, and the part of it that its sender has just written."""

import re

import quotequail
from lxml import etree

_BLOCKS = set("div li tr table ul ol dl dt dd pre section article header footer center".split())
_PARAGRAPHS = set("p h1 h2 h3 h4 h5 h6 blockquote".split())
_UNSEEN = ("title", "script", "style", "template")
_LONGEST_MATCHED, _MOST_LINES_MATCHED = 200, 300
_OUTLOOKS_RULE = "_" * 32


def own_words(text: str, *, is_reply: bool) -> str:
    """Takes out quoted and forwarded mail. Answers between or below quoted lines stay."""
    lines = text.split("\n")
    # The parser is very slow on long input, so marks stand in for the end of each long line, and
    # for all the later lines.
    short = [line[:_LONGEST_MATCHED] for line in lines[:_MOST_LINES_MATCHED]] + [""]
    rest = [line[_LONGEST_MATCHED:] for line in lines[:_MOST_LINES_MATCHED]]
    rest.append("\n".join(lines[_MOST_LINES_MATCHED:]))
    short = [f"{line}\0{n}\0" if rest[n] else line for n, line in enumerate(short)]
    found = quotequail.unwrap("\n".join(short)) or {}
    # In a first mail, "On the label you wrote:" or a line of underscores is the sender's own.
    has_quotes = any(line.startswith(">") for line in lines)
    if found and (is_reply or has_quotes or (found["type"] == "forward" and "from" in found)):
        text = f"{found.get('text_top', '')}\n\n{found.get('text_bottom', '')}"
        text = re.sub(r"\0(\d+)\0", lambda cut: rest[int(cut[1])], text)
    return tidied("\n".join(line for line in text.split("\n") if not line.startswith(">")))


def tidied(text: str) -> str:
    return re.sub(r"\n{3,}", "\n\n", "\n".join(map(str.rstrip, text.split("\n")))).strip()


def unflowed(text: str, *, deletes_space: bool) -> str:
    """Joins the lines that the sender's program wrapped (RFC 3676). Quoted lines stay apart."""
    pieces = []
    lines = text.split("\n")
    for line, following in zip(lines, [*lines[1:], ">"], strict=True):
        goes_on = line.endswith(" ") and line != "-- " and ">" not in (line[:1], following[:1])
        line = line.removeprefix(" ")
        pieces.append((line[:-1] if deletes_space else line) if goes_on else f"{line}\n")
    return "".join(pieces)


def text_of_html(html: str) -> str:
    """Nothing is fetched. A block quote gets the marks that it would have in plain text."""
    parser = etree.HTMLParser(target=_Text(), encoding="utf-8", huge_tree=True)
    parser.feed(html.encode() or b" ")
    return str(parser.close())


class _Text:
    """Receives the parser's events."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._line: list[str] = []
        self._open = dict.fromkeys((*_UNSEEN, "blockquote", "pre"), 0)
        self._link = ""

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._at_edge_of(tag, 1)
        if tag in ("br", "hr"):
            self._end_line(even_if_blank=True)
        if tag == "hr":
            self.data(_OUTLOOKS_RULE)
            self._end_line()
        elif tag == "a" and attributes.get("href", "").startswith("http"):
            self._link = attributes["href"]

    def end(self, tag: str) -> None:
        if tag == "a" and self._link:
            if self._link.rstrip("/") not in "".join(self._line[-3:]):
                self.data(f" ({self._link})")
            self._link = ""
        self._at_edge_of(tag, -1)

    def data(self, text: str) -> None:
        if not any(self._open[tag] for tag in _UNSEEN):
            first, *others = text.split("\n") if self._open["pre"] else [text]
            self._line.append(first)
            for line in others:
                self._end_line(even_if_blank=True)
                self._line.append(line)

    def close(self) -> str:
        self._end_line()
        return "\n".join(self._lines)

    def _at_edge_of(self, tag: str, step: int) -> None:
        if tag in _BLOCKS or tag in _PARAGRAPHS:
            self._end_line()
        if tag in _PARAGRAPHS and step < 0:
            self._end_line(even_if_blank=True)
        if tag in ("td", "th"):
            self.data(" ")
        if tag in self._open:
            self._open[tag] += step

    def _end_line(self, *, even_if_blank: bool = False) -> None:
        line, self._line = " ".join("".join(self._line).split()), []
        if line or even_if_blank:
            self._lines.append(f"> {line}" if self._open["blockquote"] else line)
