"""The wheel, built from a checkout that holds secrets and data, and run outside it."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from tests.support.shop import ROOT

pytestmark = pytest.mark.slow

APPS = ("portal", "tenants", "orders", "agents")
PRIVATE = (".env", "portal/.env", "fixtures/.env", "var/secret_key", "orders/copy.sqlite3")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for folder in (*APPS, "fixtures"):
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    wanted = {
        str(path.relative_to(source)).replace("fixtures/", "portal/fixtures/", 1)
        for path in source.rglob("*")
        if path.is_file()
    }
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    for name in PRIVATE:
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_text("private")
    subprocess.run([sys.executable, "-m", "hatchling", "build"], cwd=source, check=True)
    return next(source.glob("dist/*.whl")), next(source.glob("dist/*.tar.gz")), wanted


@pytest.fixture
def site(built, tmp_path):
    with zipfile.ZipFile(built[0]) as wheel:
        wheel.extractall(tmp_path / "site")
    return tmp_path / "site"


def counterfoil(site, *arguments):
    env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(site), "HOME": str(site.parent)}
    entry = [sys.executable, "-c", "from portal.cli import main; main()"]
    return subprocess.run(
        [*entry, *arguments], cwd=site.parent, env=env, capture_output=True, text=True
    )


def test_packages_hold_every_file_of_the_product_and_nothing_private(built):
    with zipfile.ZipFile(built[0]) as wheel, tarfile.open(built[1]) as source:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == built[2]
        assert not [name for name in source.getnames() if name.endswith(PRIVATE)]


def test_installed_it_finds_its_fixtures_and_keeps_data_out_of_the_package(site):
    script = "from django.conf import settings as s; print(s.FIXTURES, s.COUNTERFOIL_HOME)"
    fixtures, home = counterfoil(site, "shell", "-v0", "-c", script).stdout.split(" ", 1)
    assert fixtures == str(site.resolve() / "portal/fixtures")
    assert not home.startswith(str(site.resolve()))


@pytest.mark.parametrize("theirs", ["agents/__init__.py", "agents/models/__init__.py"])
def test_it_stops_clearly_when_another_package_has_written_into_agents(site, theirs):
    (site / theirs).parent.mkdir(exist_ok=True)
    (site / theirs).write_text("import something_of_theirs\n")
    stopped = counterfoil(site, "demo", "--json")
    assert (stopped.returncode, stopped.stderr) == (1, "")
    assert json.loads(stopped.stdout)["code"] == "package_conflict"
