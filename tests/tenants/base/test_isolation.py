import os
import time
from functools import partial

import pytest

from tenants.base.isolation import LimitExceeded, heartbeat, run_isolated

run = partial(run_isolated, memory_bytes=200 * 2**20, seconds=1)


def test_a_result_and_an_error_both_come_back():
    assert run(partial(int, "12")) == 12
    with pytest.raises(ValueError, match="twelve"):
        run(partial(int, "twelve"))


@pytest.mark.parametrize(
    "call",
    [partial(bytearray, 300 * 2**20), partial(sum, range(10**12)), os.abort],
    ids=["memory", "time", "crash"],
)
def test_only_the_child_ends(call):
    with pytest.raises(LimitExceeded):
        run(call)


def test_a_heartbeat_that_fails_stops_the_wait():
    def lose_the_lease():
        raise LookupError

    with heartbeat(lose_the_lease), pytest.raises(LookupError):
        run(partial(time.sleep, 600))
