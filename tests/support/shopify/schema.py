"""Shopify's published schema. It is fetched once with npm, and kept outside the repository."""

import gzip
import hashlib
import json
import subprocess
import tarfile
import tempfile
from functools import cache
from pathlib import Path

import graphql
import platformdirs
import pytest

from orders.connectors.shopify.client import API_VERSION

PACKAGE = "@shopify/dev-mcp@1.16.0"
FILE_NAME = f"admin_{API_VERSION}.json.gz"
SHA256 = "f3b522f264556925eada700e795e4a002a9cba83444ebcc6c0d724254a0c6593"


def published_schema():
    schema = _load()
    if isinstance(schema, str):
        pytest.skip(f"Shopify's schema could not be fetched with `npm pack {PACKAGE}`: {schema}")
    return schema


@cache
def _load():
    """The schema, or why it cannot be had."""
    path = platformdirs.user_cache_path("counterfoil-tests") / FILE_NAME
    try:
        if not path.exists():
            _fetch(path)
    except (OSError, subprocess.SubprocessError) as error:
        return str(error)
    packed = path.read_bytes()
    assert hashlib.sha256(packed).hexdigest() == SHA256, f"{path} is not the expected schema."
    content = json.loads(gzip.decompress(packed))
    return graphql.build_client_schema(content.get("data", content), assume_valid=True)


def _fetch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        command = ["npm", "pack", PACKAGE, "--ignore-scripts", "--fetch-retries=0"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=90)
        with tarfile.open(next(Path(folder).glob("*.tgz"))) as package:
            draft = Path(folder, FILE_NAME)
            draft.write_bytes(package.extractfile(f"package/dist/data/{FILE_NAME}").read())
        draft.replace(path)
