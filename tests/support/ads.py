import io
from pathlib import Path

from orders.ads.definitions import Answers
from orders.ads.services import import_ads
from tenants.accounts.actors import COMMAND_LINE
from tests.support.shop import FIXTURES

GOOGLE = FIXTURES / "exports/google_ads.csv"
META = FIXTURES / "exports/meta_ads.csv"


def load_ads(shop, content, store="A", name="ads.csv", **answers):
    file = io.BytesIO(content.read_bytes() if isinstance(content, Path) else content.encode())
    with shop.scope():
        return import_ads(
            actor=COMMAND_LINE,
            store=shop.store(store),
            file=file,
            name=name,
            answers=Answers(**answers),
        )[0]
