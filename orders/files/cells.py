"""Text, ids and yes-or-no, as spreadsheets leave them."""

import re
import unicodedata

# What programs write where they have no value.
NOTHING = frozenset({"", "-", "--", "—", "n/a", "#n/a", "na", "nan", "nat", "null", "none", "\\n"})

_INVISIBLE = " \t\r\n\xa0\u202f\u2009\u3000\ufeff\u200b\u200e\u200f"
_WHOLE_FLOAT = re.compile(r"([1-9]\d*|0)[.,]0+")
_SCIENTIFIC = re.compile(r"\d[.,]\d+[eE]\+?\d+|\d[eE]\+\d+")

_YES = (
    "yes y true t 1 on x ✓ ✔ checked subscribed optin optedin accepted granted agreed consented "
    "ja j oui si sim wahr vrai"
)
_NO = (
    "no n false f 0 off unchecked unsubscribed optout optedout declined denied revoked "
    "withdrawn refused cleaned nein nee non nao falsch faux"
)
_UNKNOWN = "unknown pending notsubscribed nonsubscribed neversubscribed transactional notset ?"
_ANSWERS: dict[str, bool | None] = {
    **dict.fromkeys(_YES.split(), True),
    **dict.fromkeys(_NO.split(), False),
    **dict.fromkeys(_UNKNOWN.split()),
}


class BadCell(ValueError):
    """A cell that cannot be read. Its row goes to quarantine under this code."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail


def quoted(cell: str) -> str:
    return f"“{cell if len(cell) <= 60 else cell[:59] + '…'}”"


def clean(cell: str) -> str:
    """Without stray spaces, or the marks that keep a spreadsheet from changing a cell."""
    cell = cell.strip(_INVISIBLE)
    if cell[:1] == "'":
        return cell[1:].removesuffix("'").strip(_INVISIBLE)
    if cell[:2] == '="' and cell[-1] == '"':
        return cell[2:-1].strip(_INVISIBLE)
    return cell


def is_blank(cell: str) -> bool:
    return clean(cell).lower() in NOTHING


def squash(text: str) -> str:
    """Without case, accents, spaces and punctuation: how headers and keywords are compared."""
    return "".join(c for c in unicodedata.normalize("NFKD", text).casefold() if c.isalnum())


def read_text(cell: str) -> str:
    text = clean(cell)
    if text in ("NULL", "null", "NaN", "nan", "N/A", "n/a", "#N/A", "\\N"):
        return ""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def read_id(cell: str) -> str:
    """`17850.0` is 17850, but `007` stays `007`."""
    if cell.isdigit():
        return cell
    text = read_text(cell)
    if text.lower() in NOTHING:
        return ""
    if text[0].isdigit():
        if whole := _WHOLE_FLOAT.fullmatch(text):
            return whole[1]
        if _SCIENTIFIC.fullmatch(text):
            raise BadCell(
                "invalid_id",
                f"{quoted(text)} has lost digits in a spreadsheet. Use the original export.",
            )
    return text


def read_yes_no(cell: str) -> bool | None:
    text = clean(cell).lower()
    if text in NOTHING:
        return None
    if whole := _WHOLE_FLOAT.fullmatch(text):
        text = whole[1]
    word = text if text[0] in "-0123456789" else squash(text) or text
    if word not in _ANSWERS:
        raise BadCell("invalid_yes_no", f"{quoted(cell)} is neither yes nor no.")
    return _ANSWERS[word]
