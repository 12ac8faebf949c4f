"""What every format is read into: numbered rows of text cells."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

Record = tuple[int, list[str]]  # the line that the row starts on, and its cells

CUT_SHORT = "The file ends in the middle of this row. Was it cut short?"


class Malformed(list[str]):
    """Cells that cannot be trusted to stand under the right headers."""

    def __init__(self, cells: list[str], problem: str) -> None:
        super().__init__(cells)
        self.problem = problem


# Says how many of a row's cells are headers that the caller knows.
HeaderScore = Callable[[Sequence[str]], int]


@dataclass(frozen=True)
class Layout:
    """One way to read a file. There may be several; the table picks the one that fits best."""

    records: Callable[[], Iterator[Record]]
    detected: dict[str, str] = field(default_factory=dict)
    # Workbooks and JSON hold real numbers, which are always written with a decimal point.
    has_native_numbers: bool = False
    # The last line has no line end, as when a download was cut short.
    ends_mid_line: bool = False
    # JSON names every value, so its first record is the header and none is a title or a total.
    is_keyed: bool = False
