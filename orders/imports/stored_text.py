"""Reads a stored upload that is past being refused: one that is partly loaded, or being searched.

Version 0.1.0 imported text with stray bytes, and read each of them as cp1252. Its uploads are kept
unchanged, so resuming and erasure must still read them that way.
"""

import codecs

ANY_BYTES = "counterfoil.cp1252"


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    byte = error.object[error.start : error.start + 1]
    return byte.decode("cp1252", "ignore") or byte.decode("latin-1"), error.start + 1


codecs.register_error(ANY_BYTES, _as_cp1252)
