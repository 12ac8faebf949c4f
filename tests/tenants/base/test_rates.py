import subprocess
import sys
import time
import uuid

import pytest

from tenants.base.rates import Rate
from tests.support.installation import free_port

# No period ends during a test: the first of these began in 1970 and lasts 300 years.
FOR_EVER = 10**10
SPENDER = f"""
import sys
from django.conf import settings
settings.configure(SECRET_KEY="shared", RATES_FOLDER=sys.argv[1], RATES_REDIS_URL=sys.argv[2])
from tenants.base.rates import Rate
rate = Rate("test", 500, {FOR_EVER})
print(flush=True)
input()
print(sum(not rate.spend(sys.argv[3]) for _ in range(400)))
"""


@pytest.fixture(autouse=True)
def _own_counts(settings, tmp_path):
    settings.RATES_FOLDER, settings.SECRET_KEY = tmp_path / "limits", "shared"


@pytest.mark.parametrize("store", ["folder", "redis"])
def test_racing_processes_share_one_allowance_exactly(settings, tmp_path, redis_url, store):
    if store == "redis" and not redis_url:
        pytest.skip("REDIS_URL is not set.")
    url, subject = redis_url if store == "redis" else "", uuid.uuid4().hex
    # With Redis, each has a folder of its own, as on separate machines.
    folders = [tmp_path / str(number if url else "limits") for number in range(3)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    spenders = [
        subprocess.Popen([sys.executable, "-c", SPENDER, folder, url, subject], **pipes)
        for folder in folders
    ]
    for spender in spenders:
        spender.stdout.readline()
    for spender in spenders:
        print(file=spender.stdin, flush=True)
    assert sum(int(spender.communicate()[0]) for spender in spenders) == 500

    settings.RATES_REDIS_URL, rate = url, Rate("test", 500, FOR_EVER)
    assert rate.spend(subject)
    rate.forget(subject)
    assert not rate.spend(subject)
    rate.forget(subject)


def test_a_limit_still_holds_while_redis_is_away(settings, caplog):
    settings.RATES_REDIS_URL = f"redis://127.0.0.1:{free_port()}/0"
    assert [bool(Rate("test", 2, FOR_EVER).spend()) for _ in range(3)] == [False, False, True]
    assert caplog.text.count("Redis is unreachable") == 1


def test_a_count_ends_with_its_period_and_leaves_nothing_behind(settings, time_machine):
    time_machine.move_to(time.time() // 60 * 60 + 15, tick=False)
    rate = Rate("test", 1, 60)
    assert [rate.spend("dana@acme.test") for _ in range(2)] == [0, 45]
    time_machine.shift(45)
    assert rate.spend("dana@acme.test") == 0
    time_machine.shift(600)
    rate.spend("dana@acme.test")
    (left,) = settings.RATES_FOLDER.glob("*/*")
    assert "dana" not in left.name
