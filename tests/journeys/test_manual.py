"""Runs the commands of the README and the tutorial as a reader would, in processes of their own."""

import re
import shlex
import urllib.request

import pytest

from tests.support.shop import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.standalone]

_BLOCK = re.compile(r"^```(sh|text)\n(.*?)^```", re.MULTILINE | re.DOTALL)
_MANAGE = "python manage.py "


def follow(page, installation):
    """A `text` block must be in what the command before it printed. Returns how many were."""
    printed, quoted = "", 0
    for language, block in _BLOCK.findall((ROOT / page).read_text()):
        if language == "text":
            assert " ".join(block.split()) in " ".join(printed.split())
            quoted += 1
        for line in block.replace("\\\n", "").splitlines():
            if line.startswith(_MANAGE):
                printed = run(installation, *shlex.split(line.removeprefix(_MANAGE), comments=True))
    return quoted


def run(installation, name, *arguments):
    if name == "serve":
        assert not arguments
        installation.serve()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{installation.url}/login/", timeout=60) as page:
            assert "Sign in to Counterfoil" in page.read().decode()
        return ""
    process = installation.start(name, *arguments)
    printed = process.communicate(timeout=300)[0]
    assert process.returncode == 0, f"{name} {arguments}: {printed}"
    return printed


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    """The commands name fixtures by a relative path, and one writes a backup."""
    (tmp_path / "fixtures").symlink_to(ROOT / "fixtures")
    monkeypatch.chdir(tmp_path)


def test_the_readmes_commands_set_up_a_shop_and_serve_it(installation):
    follow("README.md", installation)
    rate = installation.run("repeat_rate", "--tenant=acme", "--store=A", "--as-of=2026-09-01")
    assert (rate["numerator"], rate["denominator"]) == (2, 5)
    assert any(process.poll() is None for process in installation.processes)


def test_the_tutorial_leads_from_the_demo_to_ones_own_shop(installation, tmp_path):
    installation.run("demo", "--no-serve")  # what its first step, `make demo`, loads
    assert follow("docs/tutorial.md", installation) == 2
    assert (tmp_path / "first-hour.zip").exists()
    assert [c["tenant"] for c in installation.run("verify_audit")["chains"]] == [None, "fern"]
