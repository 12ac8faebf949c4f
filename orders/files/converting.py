"""Workbooks, JSON and markup can grow without bound while they are parsed.

So a child process with limits parses them once, and saves their rows in a temporary file.
"""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from orders.files import limits
from orders.files.containers import Content
from orders.files.records import Layout, Record
from tenants.base.isolation import SharedFile

FindLayouts = Callable[[], list[Layout]]


def converted(find_layouts: FindLayouts, content: Content) -> list[Layout]:
    saved = SharedFile()
    save = partial(_save, find_layouts, saved, content.packed_size)
    return [
        replace(layout, records=partial(_load, saved, start, end))
        for layout, start, end in limits.run_limited(save, content.packed_size, content.file, saved)
    ]


def _save(find: FindLayouts, saved: SharedFile, packed_size: int) -> list[tuple[Layout, int, int]]:
    """Each layout without its rows, and where in `saved` they start and end."""
    found, size = [], 0
    with saved.writer() as stream:
        for layout in find():
            start = stream.tell()
            for record in layout.records():
                length = sum(map(len, record[1])) + len(record[1])
                limits.check_row_length(length)
                limits.check_unpacked_size(size := size + length, packed_size)
                pickle.dump(record, stream)
            found.append((replace(layout, records=().__iter__), start, stream.tell()))
    return found


def _load(saved: SharedFile, start: int, end: int) -> Iterator[Record]:
    with saved.reader() as stream:
        stream.seek(start)
        while stream.tell() < end:
            yield pickle.load(stream)  # noqa: S301
