"""Text, ids and yes-or-no, as spreadsheets leave them."""

import re
import unicodedata
from decimal import Decimal

# What programs write where they have no value.
NOTHING = frozenset(
    {"", "-", "--", "–", "—", "n/a", "#n/a", "na", "<na>", "nan", "nat", "null", "(null)", "none"}
    | {"\\n", "(blank)", "undefined"}
)
# Only these count as blank in free text, where “None” or “Na” may be a real value.
_NULLS = frozenset({"NULL", "null", "NaN", "nan", "N/A", "n/a", "#N/A", "<NA>", "\\N"})

# A formula that failed, or a column that was too narrow. `#N/A` only says that nothing was found.
_FAULTS = frozenset(
    "#REF! #VALUE! #NAME? #DIV/0! #NUM! #NULL! #SPILL! #CALC! #ERROR! #BEZUG! #WERT! #ZAHL! "
    "#VALEUR! #NOM? #¡REF! #¡VALOR! #¿NOMBRE?".split()
)
_INVISIBLE = " \t\r\n\f\v\x1a\xa0\u202f\u2009\u3000\ufeff\u200b\u200e\u200f\u202a\u202c\u202d"
_SPACES = str.maketrans("\xa0\u202f\u2009", "   ")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_TO_NARROW = {**_SPACES, **_FULL_WIDTH, **str.maketrans("\u3000−–‑", " ---")}
# Three zeros are left alone: 1.000 may be the id after 999.
_WHOLE_FLOAT = re.compile(r"(?![1-9]\d{0,2}[.,]000$)([1-9]\d*|0)[.,]0+")
_PLAIN_ID = re.compile(r"[0-9]+|[A-Za-z#][A-Za-z_-]*[0-9][\w-]*", re.ASCII)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[,\xa0\u202f]\d{3})+")
_SCIENTIFIC = re.compile(r"\d[.,](\d+)[eE]\+?(\d{1,3})|\d[eE]\+\d+")


def squash(text: str) -> str:
    """Without case, accents, spaces and punctuation: how headers and keywords are compared."""
    return "".join(c for c in unicodedata.normalize("NFKD", text).casefold() if c.isalnum())


_YES = (
    "yes y true t 1 on x ✓ ✔ ✅ ☑ checked subscribed subscribe optin optedin accepted granted "
    "agreed consented ja j oui si sim wahr vrai vero verdadero verdadeiro waar "
    "tak ano igen kylla evet da ya да так истина ναι כן نعم はい 是 예"
)
_NO = (
    "no n false f 0 off ✗ ✘ ❌ ☐ unchecked unsubscribed unsubscribe optout optedout declined "
    "denied revoked withdrawn refused cleaned suppressed donotemail donotcontact "
    "nein nee nej nei non nao falsch faux falso onwaar nie ne nem ei hayır hayir nu tidak "
    "нет не ні ложь όχι לא لا いいえ 否 아니오 아니요"
)
_UNKNOWN = "unknown pending notsubscribed nonsubscribed neversubscribed transactional notset ?"
_ANSWERS: dict[str, bool | None] = {
    **{squash(word) or word: True for word in _YES.split()},
    **{squash(word) or word: False for word in _NO.split()},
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
        cell = cell[1:].removesuffix("'").strip(_INVISIBLE)
    if cell[:2] == '="' and cell[-1] == '"':
        return cell[2:-1].strip(_INVISIBLE)
    return cell


def narrow(cell: str) -> str:
    """Cleaned, with a keyboard's characters for full-width ones, fixed spaces and long dashes."""
    return clean(cell if cell.isascii() else cell.translate(_TO_NARROW))


def is_blank(cell: str) -> bool:
    return clean(cell).lower() in NOTHING


def is_fault(text: str) -> bool:
    return text[:1] == "#" and (text in _FAULTS or (len(text) > 2 and not text.strip("#")))


def read_text(cell: str) -> str:
    text = clean(cell)
    if is_fault(text) or text in _NULLS:
        return ""
    return text if text.isascii() else unicodedata.normalize("NFC", text.translate(_SPACES))


def read_id(cell: str) -> str:
    """`17850.0` is 17850, but `007` stays `007`."""
    if _PLAIN_ID.fullmatch(cell):
        return cell
    if is_fault(clean(cell)):
        raise BadCell("invalid_id", f"{quoted(cell)} is a spreadsheet's error, not an id.")
    text = read_text(cell)
    if not text.isascii():
        text = text.translate(_FULL_WIDTH)
    if text.lower() in NOTHING:
        return ""
    if text[0].isdigit():
        if whole := _WHOLE_FLOAT.fullmatch(text):
            return whole[1]
        if _THOUSANDS.fullmatch(clean(cell)):
            return re.sub(r"\D", "", text)
        if number := _SCIENTIFIC.fullmatch(text):
            return _from_scientific(number)
    return text


def _from_scientific(number: re.Match[str]) -> str:
    """5.501E+03 still has all its digits, but 8.1E+12 could have been any of many ids."""
    if number[1] and int(number[2]) <= min(len(number[1]), 14):
        value = Decimal(number[0].replace(",", "."))
        if value == int(value):
            return str(int(value))
    raise BadCell(
        "invalid_id",
        f"{quoted(number[0])} has lost digits in a spreadsheet. Use the original export.",
    )


def read_yes_no(cell: str) -> bool | None:
    text = narrow(cell).lower().removesuffix("\ufe0f")
    if text in NOTHING:
        return None
    if whole := _WHOLE_FLOAT.fullmatch(text):
        text = whole[1]
    word = text if text[0] in "-0123456789" else squash(text) or text
    if word not in _ANSWERS:
        raise BadCell("invalid_yes_no", f"{quoted(cell)} is neither yes nor no.")
    return _ANSWERS[word]
