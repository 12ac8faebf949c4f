"""Notices an e-mail address that many names share, as a till's or a marketplace's placeholder."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from operator import itemgetter

from orders.files.cells import clean, squash
from orders.files.records import Record

# A household may share an address, but seldom among this many names.
_MANY = 5


class SharedAddresses:
    def __init__(self, columns: Mapping[str, int]) -> None:
        self._email = columns.get("email")
        self._name = [columns[n] for n in ("name", "first_name", "last_name") if n in columns]
        self._names: defaultdict[str, set[str]] = defaultdict(set)
        self._lines: dict[str, int] = {}

    def add(self, records: Sequence[Record]) -> None:
        """Only an address with two names among these rows is kept, so memory hardly grows."""
        if self._email is None or not self._name:
            return
        people = set(map(itemgetter(self._email, *self._name), map(itemgetter(1), records)))
        counts = Counter(person[0] for person in people if any(person[1:]))
        shared = {cell for cell, names in counts.items() if names > 1 and "@" in cell}
        for line, cells in records if shared else ():
            if cells[self._email] in shared:
                address = clean(cells[self._email]).lower()
                self._lines.setdefault(address, line)
                if len(names := self._names[address]) < _MANY:
                    names.update(filter(None, [squash("".join(cells[at] for at in self._name))]))

    def notes(self) -> list[str]:
        """A note names a line and not the address, since viewers read the report too."""
        lines = [self._lines[email] for email, names in self._names.items() if len(names) >= _MANY]
        return [
            f"Many different names share the e-mail address on line {line}, as on a till or a "
            "marketplace. Its rows without a customer id count as one customer. If it is a "
            'placeholder, leave the addresses unread with --map "email=".'
            for line in lines[:3]
        ]
