"""Reads a stored upload that is past being refused: one that is partly loaded, or being searched.

Version 0.1.0 imported text with stray bytes, and read each of them as cp1252. Its uploads are kept
unchanged, so resuming and erasure must still read them that way.
"""

import codecs

from orders.imports.models import Import

_HANDLER = "counterfoil.cp1252"


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    byte = error.object[error.start : error.start + 1]
    return byte.decode("cp1252", "ignore") or byte.decode("latin-1"), error.start + 1


codecs.register_error(_HANDLER, _as_cp1252)

# For `open_table`: whatever is detected, and no refusal.
ANY_ENCODING = f":{_HANDLER}"


def lenient_encoding(source: Import) -> str:
    was_mixed = source.detected.get("encoding") == "utf-8 with cp1252"
    return ("utf-8" if was_mixed else source.options.get("encoding") or "") + ANY_ENCODING
