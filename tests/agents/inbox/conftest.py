import pytest

from tests.agents.support.conftest import apparel

__all__ = ["apparel"]


@pytest.fixture
def write(apparel):
    """Sends a shopper's message with no model configured, and returns its conversation's id."""

    def write(message="The tee came a week late.", customer="C001", **more):
        body = {"store": "A", "customer": customer, "message": message, **more}
        return apparel.api.post("support/", body).json()["conversation"]

    return write
