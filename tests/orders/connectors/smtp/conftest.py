import pytest

from tests.support.smtp_server import connect_smtp, smtp_server

__all__ = ["smtp_server"]


@pytest.fixture
def connection(shop, smtp_server):
    return connect_smtp(shop, smtp_server)
