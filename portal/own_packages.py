"""Another distribution can install a package of the same name over ours, and pip allows it.

`openai-agents` does, with `agents`. This runs before anything is imported from them.
"""

import json
import sys
from importlib.util import find_spec
from pathlib import Path

_MARK = b"Counterfoil"  # The docstring of each of our packages has this word.


def require_own_packages() -> None:
    for name in ("tenants", "orders", "agents"):
        if _is_ours(name):
            continue
        detail = (
            f"Another package has overwritten or hidden Counterfoil's `{name}` package "
            "(openai-agents, for one, also installs `agents`). Install Counterfoil in a new "
            "virtual environment of its own. Your data is untouched."
        )
        if "--json" not in sys.argv:
            sys.exit(f"{detail} (package_conflict)")
        sys.stdout.write(json.dumps({"code": "package_conflict", "detail": detail}) + "\n")
        sys.exit(1)


def _is_ours(name: str) -> bool:
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        return False
    first = Path(spec.origin)
    # If ours was installed second, their `models/` is still there, and hides our `models.py`.
    is_hidden = any((m.with_suffix("") / "__init__.py").exists() for m in first.parent.glob("*.py"))
    return _MARK in first.read_bytes() and not is_hidden
