import pytest

from agents.execution import executor
from tests.support.connections import receiver
from tests.support.smtp_server import smtp_server

__all__ = ["receiver", "smtp_server"]


@pytest.fixture(autouse=True)
def long_turns(monkeypatch):
    """So that a busy machine does not end a turn early."""
    monkeypatch.setattr(executor, "TURN_SECONDS", 60)
