import pytest

from agents.mail.links import reaches_nobody
from orders.connectors.mail import links_are_public


@pytest.mark.parametrize(
    ("url", "is_public"),
    [
        ("https://offers.example.com", True),
        ("https://offers.example.com:8443", True),
        ("http://offers.example.com", False),
        ("https://localhost", False),
        ("https://nas", False),
        ("https://shop.internal.", False),
        ("https://10.0.0.7", False),
        ("https://[::1]:8000", False),
    ],
)
def test_only_a_public_https_address_gives_a_link_that_works(settings, url, is_public):
    settings.COUNTERFOIL_URL = url
    assert links_are_public() == is_public


def test_only_reserved_domains_reach_nobody():
    assert all(map(reaches_nobody, ["a@example.com", "a@mail.Example.org", "a@shop.test"]))
    assert not any(
        map(reaches_nobody, ["a@myexample.com", "example.com@example.co", "a.test@b.co"])
    )
