"""Turns a mail's bytes into text that can be stored, whatever it says about its character set."""

import codecs
import re
from contextlib import suppress

_GUESSES = ["utf-8", "utf-16", "cp1252", "cp1251", "cp932", "gb18030"]
# Mail programs name the smaller set and write the larger.
_SUPERSETS = {"iso8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}
_NOT_CHARACTER_SETS = ("punycode", "idna", "unicode-escape", "raw-unicode-escape")
# These are control characters, lone surrogates, and marks that turn the direction of text.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069\ufeff]")


def decoded(content: bytes, charset: str | None = None) -> str:
    return _UNSAFE.sub("", re.sub(r"\r\n?", "\n", _as_text(content, charset or "utf-8")))


def one_line(text: str, longest: int) -> str:
    return " ".join(_UNSAFE.sub("", text).split())[:longest]


def _as_text(content: bytes, charset: str) -> str:
    # Other text is hardly ever valid UTF-8 by chance, while labels are often wrong.
    for name in (charset,) if content.isascii() else ("utf-8", charset):
        with suppress(LookupError, ValueError):
            if (codec := codecs.lookup(name).name) not in _NOT_CHARACTER_SETS:
                return content.decode(_SUPERSETS.get(codec, codec))
    # One damaged character does not make it another character set.
    mended = content.decode(errors="replace")
    if mended.count("\ufffd") * 2 <= len(re.findall(r"[^\x00-\x7f]", mended)):
        return mended
    import chardet  # It is slow to load, and seldom needed.

    guess = chardet.detect(content, include_encodings=_GUESSES, compat_names=False)["encoding"]
    return content.decode(guess or "cp1252", errors="replace")
