"""Version 0.1.0 imported text that is now refused, and kept the file as it came."""

import io

import pytest

from orders.imports import opening
from orders.imports.queries import header_digest
from orders.imports.storage import keep_file
from orders.models import Import
from tests.support.shop import command

KEPT, ERASED = "id,name,email\n1,Zoë Berg,zoe@example.test\n", "2,José Ruiz,jose@example.test\n"
STORED = {
    "utf-8 with cp1252": KEPT.encode() + ERASED.encode("cp1252"),
    "cp1252": KEPT.encode("cp1252") + ERASED.encode("cp1252").replace(b"Ruiz", b"Ruiz\x81"),
}


def rows_of(source):
    return [cells for _, cells in opening.table_of(source).rows()]


@pytest.mark.parametrize("encoding", STORED)
def test_an_upload_with_stray_bytes_is_still_read_and_erased_from(shop, encoding):
    source = shop.load(KEPT + ERASED, "customers")
    digest = header_digest(source)
    Import.objects.update(
        file_sha256=keep_file(io.BytesIO(STORED[encoding])),
        detected=source.detected | {"encoding": encoding},
    )
    source.refresh_from_db()
    assert [row[1][:8] for row in rows_of(source)] == ["Zoë Berg", "José Rui"]
    assert header_digest(source) == digest

    assert command("erase_shopper", "--tenant", "acme", "--customer", "2", "--confirm")[0] == 0
    source.refresh_from_db()
    assert [row[1:] for row in rows_of(source)] == [["Zoë Berg", "zoe@example.test"], ["", ""]]
