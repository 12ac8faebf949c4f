import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.knowledge import reading
from agents.knowledge.passages import MAX_PASSAGE_CHARACTERS
from agents.knowledge.reading import read_document
from tenants.base.refusals import Refusal
from tests.agents.knowledge.pdfs import pdf


def test_markdown_is_cut_at_its_headings_but_not_inside_code():
    text = (
        "---\ndraft: no\n---\nReturns\n=======\n## Sale\nFinal.\n```\n# comment\n```\n"
        "## Gifts get credit\n# Shipping ##\nFree."
    )
    assert read_document("a.md", text.encode()).passages == [
        ("Returns > Sale", "Final.\n```\n# comment\n```"),
        ("Returns", "Gifts get credit"),
        ("Shipping", "Free."),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_reads_the_same_in_every_encoding(encoding):
    content = "Café: 5 €\r\nor “more”".encode(encoding)
    assert read_document("a.TXT", content).passages == [("", "Café: 5 €\nor “more”")]


def test_characters_that_a_reader_cannot_see_are_dropped():
    content = "We re\u00adfund\U000e0041 in\u200b full, within thirty days of delivery.\0".encode()
    (passage,) = read_document("a.txt", content).passages
    assert passage.text == "We refund in full, within thirty days of delivery."


@given(st.lists(st.sampled_from(["word ", "End. ", "\n", "\n\n", "x" * 500]), max_size=120))
def test_cutting_loses_and_repeats_nothing(parts):
    text = "Start " + "".join(parts)
    for name in ("a.txt", "a.md"):
        passages = [passage.text for passage in read_document(name, text.encode()).passages]
        assert "".join("".join(passages).split()) == "".join(text.split())
        assert max(map(len, passages)) <= MAX_PASSAGE_CHARACTERS


@pytest.mark.parametrize("password", [None, ""])
def test_a_pdf_is_read_by_page_and_says_which_pages_had_no_text(password):
    read = read_document("a.pdf", pdf("Refunds take\nfive days.", "", "End.", password=password))
    assert read.passages == [("Page 1", "Refunds take five days."), ("Page 3", "End.")]
    assert read.pages_without_text == [2]


@pytest.mark.parametrize(
    ("name", "content", "code", "advice"),
    [
        ("a.md", b"", "no_text", "no text"),
        ("a.txt", b" \n\n", "no_text", "no text"),
        ("scan.pdf", pdf(""), "no_text", "OCR"),
        ("a.pdf", pdf("Secret", password="x"), "unreadable_file", "password"),
        ("a.pdf", pdf("Cut short")[:200], "unreadable_file", "damaged"),
        ("a.pdf", b"<html>Sign in</html>", "unreadable_file", "not a PDF"),
        ("a.txt", bytes(range(256)), "unreadable_file", "not text"),
        ("a.docx", b"words", "unsupported_format", "Markdown"),
        ("renamed.txt", b"PK\x03\x04words", "unsupported_format", "Markdown"),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else value,
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(name, content, code, advice):
    with pytest.raises(Refusal, match=advice) as refused:
        read_document(name, content)
    assert refused.value.code == code


def test_text_in_another_code_page_is_refused_at_its_line():
    with pytest.raises(Refusal, match=r"Line 2 .* `encoding`"):
        read_document("a.txt", "Returns\nВозврат товара".encode("cp1251"))


def test_a_no_break_space_is_a_space():
    content = "#\xa0Refunds\nWithin 5\xa0days.".encode()
    assert read_document("a.md", content).passages == [("Refunds", "Within 5 days.")]


def test_a_pdf_that_takes_too_much_is_refused(monkeypatch):
    monkeypatch.setattr(reading, "MAX_PDF_SECONDS", 1)
    with pytest.raises(Refusal, match="takes more than 1 s"):
        read_document("a.pdf", pdf("a\n" * 500_000))


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_CHARACTERS", "MAX_PASSAGES", "MAX_PAGES"])
def test_each_limit_refuses_the_whole_file(monkeypatch, limit):
    monkeypatch.setattr(reading, limit, 0)
    with pytest.raises(Refusal, match="too_large"):
        read_document("a.pdf", pdf("One"))
