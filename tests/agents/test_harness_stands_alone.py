import subprocess
import sys

from tests.support.shop import ROOT


def test_the_harness_imports_with_the_standard_library_alone():
    modules = [
        f"agents.harness.{path.stem}" for path in (ROOT / "agents/harness").glob("[a-z]*.py")
    ]
    code = f"import {', '.join(modules)}"
    assert subprocess.run([sys.executable, "-S", "-c", code], cwd=ROOT).returncode == 0


def test_its_tests_run_without_django_or_a_network():
    code = (
        "import socket, sys, pytest; sys.modules['django'] = socket.socket.connect = None;"
        "sys.exit(pytest.main(['-q', 'tests/agents/harness']))"
    )
    alone = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, env=alone).returncode == 0
