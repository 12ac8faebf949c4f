import pytest

from orders.connectors.queries import connection_of
from orders.connectors.registry import REMOTE_CONNECTORS
from orders.connectors.services import connect_store
from orders.connectors.upkeep import pause_connection
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.refusals import Refusal
from tests.orders.sync.toys import ListConnector, ListSource, MailingList
from tests.support.shop import command, run_scheduled


@pytest.fixture
def letters(shop, monkeypatch):
    monkeypatch.setattr(ListSource, "remote", MailingList(), raising=False)
    monkeypatch.setitem(REMOTE_CONNECTORS, "letters", ListConnector)
    connect_store(actor=COMMAND_LINE, store=shop.store(), kind="letters", values={"key": "k"})
    return ListSource.remote


@pytest.fixture
def rounds(letters, heard, wait):
    """Takes a letter for each round, eleven minutes apart: `.` succeeds, and any other fails."""

    def rounds(script):
        for code in script:
            if code != ".":
                letters.faults[len(letters.asked) + 1] = Refusal(code, "No ana@example.test.")
            run_scheduled("shops")
            told = heard("sync.failed")
            wait(minutes=11)
        return "".join(event["code"] for event in told)

    return rounds


@pytest.mark.parametrize(
    ("script", "told"),
    [
        ("..", ""),
        ("aaabbaaaaa", "a"),  # One outage, whatever its causes and however long.
        ("a.b.c.d.e", "ad"),  # A sync that comes and goes is told of once an hour.
        ("a.bbb.", "a"),
        ("a.bbbbbb", "ab"),  # An outage that begins in the quiet hour is not forgotten.
    ],
)
def test_a_failing_sync_does_not_flood(rounds, script, told):
    assert rounds(script) == told


def test_a_failure_names_its_sync_and_quotes_nothing(shop, letters, heard):
    letters.faults[1] = Refusal("unreachable", "No ana@example.test.")
    assert command("sync_store", "--tenant", "acme", "--store", "A", "--role", "mail")[0] == 1
    (event,), (sync,) = heard("sync.failed"), shop.api().get("syncs/").json()["results"]
    same = ("store", "connection", "role", "status", "code", "synced_at")
    assert event == {"id": event["id"], "sync": sync["id"], **{name: sync[name] for name in same}}


def test_a_pause_is_told_once_even_in_the_quiet_hour(shop, rounds, heard):
    rounds("a.")
    for _ in range(2):
        pause_connection(connection_of(shop.store(), "mail"), "key_refused")
    told = [(event["status"], event["code"]) for event in heard("sync.failed")]
    assert told == [("failed", "a"), ("paused", "key_refused")]


def test_a_sync_that_pauses_its_connection_is_told_once(shop, letters, heard, monkeypatch):
    def refuse(source):
        pause_connection(source.connection, "key_refused")
        raise Refusal("key_refused", "The key was refused.")

    monkeypatch.setattr(ListSource, "start", refuse)
    run_scheduled("shops")
    assert [event["status"] for event in heard("sync.failed")] == ["paused"]
