import hashlib
import json
from typing import Any


def digest_of(content: Any) -> str:
    """SHA-256 of canonical JSON. Stored digests depend on this exact spelling."""
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()
