"""An HTML table or Excel 2003 XML, which some shops export under the name .xls."""

import re
from collections.abc import Iterator
from functools import partial
from html.parser import HTMLParser
from itertools import chain
from xml.parsers import expat

from orders.files import limits
from orders.files.records import CUT_SHORT, Layout, Malformed, Record
from orders.files.text import Text

_EXCEL_XML = re.compile(r"<(?:\w+:)?Workbook\b")


def markup_layouts(text: Text) -> list[Layout]:
    if not _EXCEL_XML.search(text.start):
        if not any(any(cells) for _, cells in _html_records(text)):
            raise limits.unreadable("This is a web page or XML, not a table. Export CSV or xlsx.")
        return [Layout(partial(_html_records, text), {"format": "html"})]
    book = _ExcelXml()
    for block in chain(text.blocks(), [""]):
        book.feed(block)
    return [
        Layout(
            partial(_sheet_records, text, number),
            {"format": "xml", "sheet": name},
            has_native_numbers=True,
        )
        for number, name in book.visible.items()
    ]


def _html_records(text: Text) -> Iterator[Record]:
    page = _Html()
    for block in text.blocks():
        page.feed(block)
        limits.check_row_length(len(page.rawdata))  # A tag or comment that has not closed yet.
        yield from page.grid.take()
    page.grid.end_row(CUT_SHORT)
    yield from page.grid.take()


def _sheet_records(text: Text, sheet: int) -> Iterator[Record]:
    book = _ExcelXml(sheet)
    for block in chain(text.blocks(), [""]):
        book.feed(block)
        yield from book.wanted.take()
        if book.sheet > sheet:
            return


def _number(attribute: str | None) -> int:
    match = re.match(r"\s*([0-9]{1,9})", attribute or "")
    return int(match[1]) if match else 0


class _Grid:
    """Puts cells in their columns. One that is merged over several rows belongs to each."""

    def __init__(self) -> None:
        self._done: list[Record] = []
        self._number = self._length = self._column = self._across = self._down = 0
        self._row: dict[int, str] | None = None
        self._parts: list[str] | None = None
        # By column: the last row that a merged cell reaches, and its text.
        self.merged: dict[int, tuple[int, str]] = {}

    @property
    def is_in_cell(self) -> bool:
        return self._parts is not None

    def take(self) -> list[Record]:
        done, self._done = self._done, []
        return done

    def start_row(self, number: int = 0) -> dict[int, str]:
        self.end_row()
        self._number = max(number, self._number + 1)
        self._row = {at: text for at, (last, text) in self.merged.items() if last >= self._number}
        self._length = self._column = 0
        return self._row

    def start_cell(self, across: int, down: int, column: int = 0) -> None:
        """`across` and `down` count the further cells that it covers. `column` counts from 1."""
        self.end_cell()
        row = self.start_row() if self._row is None else self._row
        self._column = max(self._column, column - 1)
        while self._column in row:
            self._column += 1
        limits.check_columns(self._column + 1)
        self._parts, self._down = [], down
        self._across = min(across, limits.MAX_COLUMNS - self._column - 1)

    def write(self, text: str) -> None:
        if self._parts is not None:
            self._parts.append(text)
            self._length += len(text)
            limits.check_row_length(self._length)

    def end_cell(self) -> None:
        if self._parts is None or self._row is None:
            return
        for text in (" ".join("".join(self._parts).split()), *[""] * self._across):
            self._row[self._column] = text
            if self._down:
                self.merged[self._column] = self._number + self._down, text
            self._column += 1
        self._parts = None

    def end_row(self, problem: str = "") -> None:
        self.end_cell()
        if self._row is not None:
            cells = [self._row.get(at, "") for at in range(max(self._row, default=-1) + 1)]
            self._done.append((self._number, Malformed(cells, problem) if problem else cells))
            self._row = None


class _Html(HTMLParser):
    """The rows of every table, one below the other, as Excel shows them."""

    def __init__(self) -> None:
        super().__init__()
        self.grid = _Grid()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("td", "th"):
            spans = (max(0, _number(dict(attrs).get(name)) - 1) for name in ("colspan", "rowspan"))
            self.grid.start_cell(*spans)
        elif tag == "tr":
            self.grid.start_row()
        elif tag in ("br", "p", "div", "li"):
            self.grid.write(" ")
        elif tag == "table" and self.grid.is_in_cell:
            raise limits.unreadable("This web page has a table inside a table. Export CSV or xlsx.")

    def handle_endtag(self, tag: str) -> None:
        if tag in ("td", "th"):
            self.grid.end_cell()
        elif tag == "tr":
            self.grid.end_row()
        elif tag in ("table", "thead", "tbody", "tfoot"):
            self.grid.end_row()
            self.grid.merged.clear()

    def handle_data(self, data: str) -> None:
        if not self.cdata_elem:  # a script or a style
            self.grid.write(data)


class _ExcelXml:
    """Lists the visible sheets, and keeps the rows of one. Sheets are numbered from 1."""

    def __init__(self, keep: int = 0) -> None:
        self.sheet, self._keep = 0, keep
        self.visible: dict[int, str] = {}
        self.wanted, self._grid = _Grid(), _Grid()
        self._path: list[str] = []
        self._fed = 0
        self._parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text
        parser.StartDoctypeDeclHandler = self._refuse_entities

    def feed(self, block: str) -> None:
        """An empty block ends the document."""
        block, is_last = block if self._fed else block.lstrip(), not block
        try:
            self._parser.Parse(block, is_last)
        except expat.ExpatError as error:
            raise limits.unreadable(f"The XML is damaged: {error}. Export it again.") from None
        self._fed += len(block.encode())
        limits.check_row_length(self._fed - self._parser.CurrentByteIndex)

    def _refuse_entities(self, *_: object) -> None:
        raise limits.unreadable(
            "This XML has a DOCTYPE, which no workbook has. Export CSV or xlsx."
        )

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._path.append(name := tag.rpartition(":")[2])
        if len(self._path) > limits.MAX_XML_DEPTH:
            raise limits.too_large("The XML is nested too deeply", "Export CSV or xlsx.")
        own = {key.rpartition(":")[2]: value for key, value in attributes.items()}
        if name == "Cell":
            places = (_number(own.get(key)) for key in ("MergeAcross", "MergeDown", "Index"))
            self._grid.start_cell(*places)
        elif name == "Row":
            self._grid.start_row(_number(own.get("Index")))
        elif name == "Worksheet":
            self.sheet += 1
            if self.sheet > limits.MAX_XML_SHEETS:
                raise limits.too_large(f"The XML has more than {limits.MAX_XML_SHEETS} sheets")
            self.visible[self.sheet] = own.get("Name") or f"Sheet{self.sheet}"
            self._grid = self.wanted if self.sheet == self._keep else _Grid()

    def _end(self, _: str) -> None:
        if self._path.pop() == "Row":
            self._grid.end_row()
            if self._grid is not self.wanted:
                self._grid.take()

    def _text(self, text: str) -> None:
        if "Data" in self._path and "Comment" not in self._path:
            self._grid.write(text)
        elif self._path[-2:] == ["WorksheetOptions", "Visible"] and "Hidden" in text:
            self.visible.pop(self.sheet, None)
