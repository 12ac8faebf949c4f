import pytest
from hypothesis import HealthCheck, settings

from portal.settings import RATES_REDIS_URL
from tests.support.installation import Installation
from tests.support.model_server import ModelServer
from tests.support.shop import Shop
from tests.support.signing_in import MailServer

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# The fixtures through which a test reaches what DATABASE_URL or REDIS_URL names.
SERVERS = {"db", "transactional_db", "live_server", "installation", "redis_url"}
# Real commits, locks and brokers are where the servers differ most from the defaults.
COMMITTING = SERVERS - {"db"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"installation", "page"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
        if "page" in item.fixturenames:
            item.add_marker(pytest.mark.browser)
        if COMMITTING & set(item.fixturenames):
            item.add_marker(pytest.mark.servers)
        if SERVERS.isdisjoint(item.fixturenames) and not item.get_closest_marker("django_db"):
            item.add_marker(pytest.mark.standalone)


@pytest.fixture
def shop(db):
    """A tenant with the stores A and B and an offer budget of 100.00, in scope for the test."""
    shop = Shop.create("acme")
    with shop.scope():
        yield shop


@pytest.fixture
def committed_shop(transactional_db):
    """The same, really committed, so that other threads can see it."""
    shop = Shop.create("acme")
    with shop.scope():
        yield shop


@pytest.fixture
def lapsed(shop):
    """A snapshot of p01 and p04, from the reactivation case."""
    return shop.lapsed_snapshot()


@pytest.fixture
def model(settings):
    """The configured model: a server on loopback, reached through the real SDK."""
    with ModelServer() as server:
        settings.MODEL_PROVIDER, settings.MODEL_SETTINGS = "compatible", server.environment()
        yield server


@pytest.fixture
def installation(tmp_path):
    with Installation(tmp_path) as installation:
        yield installation


@pytest.fixture
def redis_url():
    """Blank without REDIS_URL."""
    return RATES_REDIS_URL


@pytest.fixture
def mail(settings):
    """The configured mail server: real SMTP, on loopback."""
    with MailServer() as server:
        settings.SENDS_MAIL = True
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
        settings.EMAIL_HOST_USER, settings.EMAIL_USE_TLS, settings.EMAIL_USE_SSL = "", False, False
        yield server
