from tests.agents.campaigns.conftest import shop, wait
from tests.support.smtp_server import smtp_server

__all__ = ["shop", "smtp_server", "wait"]
