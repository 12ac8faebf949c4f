import pytest

from orders.files.table import open_table
from tenants.base.refusals import Refusal
from tests.orders.files.helpers import cells_of

HEADER, PLAIN = "date,name\n", "2026-07-02,Bob Smith\n"


@pytest.mark.parametrize("rows_before", [0, 20_000])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_name_is_read_wherever_the_first_accent_is(table_of, encoding, rows_before):
    for name in ("José", "João Conceição £5"):
        text = f"{HEADER}{PLAIN * rows_before}2026-07-03,{name}\n"
        assert cells_of(table_of(text.encode(encoding)))[-1] == ["2026-07-03", name]


@pytest.mark.parametrize("rows_between", [0, 60_000])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_stray_byte_is_refused_with_its_line_and_the_option(table_of, encoding, rows_between):
    good = f"{HEADER}2026-07-01,Zoë\n{PLAIN * rows_between}".encode(encoding)
    with pytest.raises(Refusal, match=f"Line {rows_between + 3} .*--encoding") as refusal:
        table_of(good + "2026-07-03,José\n".encode("cp1252"))
    assert refusal.value.code == "unreadable_file"


def test_utf8_after_cp1252_is_refused_with_its_own_line(table_of):
    first = f"{HEADER}2026-07-01,José\n{PLAIN}".encode("cp1252")
    with pytest.raises(Refusal, match=r"Line 4 .* cp1252"):
        table_of(first + "2026-07-03,Zoë\n".encode())


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", ""])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "cp1252"])
def test_an_accent_may_end_a_line_or_the_file(table_of, encoding, line_end):
    text = f"date,name{line_end or chr(10)}2026-07-03,José{line_end}"
    assert cells_of(table_of(text.encode(encoding))) == [["2026-07-03", "José"]]


def test_a_named_encoding_overrules_and_is_strict_too(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(f"{HEADER}2026-07-03,Dąbrowski\n".encode("cp1250"))
    assert cells_of(open_table(path, encoding="cp1250")) == [["2026-07-03", "Dąbrowski"]]
    with pytest.raises(Refusal, match=r"Line 2 .* utf-8"):
        open_table(path, encoding="utf-8")


@pytest.mark.parametrize(("written", "named"), [("gbk", "gbk"), ("utf-16-le", "utf-16")])
def test_a_named_encoding_overrules_what_looks_like_unicode(tmp_path, written, named):
    path = tmp_path / "file"
    path.write_bytes(f"{HEADER}2026-07-03,谢伟\n".encode(written))  # In GBK, also valid UTF-8.
    assert cells_of(open_table(path, encoding=named)) == [["2026-07-03", "谢伟"]]
