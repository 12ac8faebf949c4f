"""`serve`, with real processes, on the suite's database and broker."""

import os
import signal
import socket
import subprocess

import pytest

from tests.support.installation import eventually
from tests.support.shop import FIXTURES, command


def children(pid):
    listing = subprocess.run(
        ["ps", "-A", "-ww", "-o", "pid=,ppid=,args="], capture_output=True, text=True
    )
    rows = (line.split(None, 2) for line in listing.stdout.splitlines())
    return {int(child): arguments for child, parent, arguments in rows if int(parent) == pid}


def test_real_workers_do_the_work_a_dead_one_is_replaced_and_ctrl_c_ends_them_all(installation):
    installation.migrate()
    installation.run("create_tenant", "acme", "--store", "A", "--offer-budget", "100")
    for kind in ("customers", "orders"):
        installation.run(
            f"import_{kind}", FIXTURES / f"reactivation_{kind}.csv", "--tenant", "acme"
        )
    grant = ["--tenant", "acme", "--user", "a@acme.test", "--role", "owner"]
    key = installation.run("create_key", *grant)["key"]
    (installation.home / "broker/queue/1_empty.runs.msg").touch()
    server, _ = installation.serve()

    def once_it_is(status, route):
        return eventually(
            lambda: (r := installation.call(key, "GET", route))["status"] == status and r
        )

    playbook = {"store": "A", "playbook": "reactivation", "as_of": "2026-09-01"}
    run = once_it_is(
        "completed", f"runs/{installation.call(key, 'POST', 'runs/', playbook)['id']}/"
    )
    route = f"proposals/{run['proposals'][0]}/"
    digest = installation.call(key, "GET", route)["digest"]

    (worker,) = (pid for pid, args in children(server.pid).items() if "--queues executions" in args)
    os.kill(worker, signal.SIGKILL)
    approved = installation.call(
        key, "POST", f"{route}approve/", {"digest": digest}, Idempotency_Key="1"
    )
    execution = once_it_is("committed", f"executions/{approved['execution']['id']}/")
    assert execution["counts"]["committed"] == 2

    started = children(server.pid)
    installation.stop(server)
    assert (server.returncode, len(started)) == (0, 5)
    for pid in started:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


@pytest.mark.parametrize("name", ["demo", "serve"])
def test_a_port_in_use_is_refused_with_advice(transactional_db, name):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, refusal = command(name, "--port", taken.getsockname()[1])
    assert (code, refusal["code"]) == (1, "port_unavailable")
