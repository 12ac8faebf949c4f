import json
import zipfile

import pytest

from tenants.base.refusals import Conflict
from tenants.models import User
from tests.support.connections import connect, drain, receiver
from tests.support.shop import command
from tests.support.signing_in import add_factor, is_in, sign_in, with_password

__all__ = ["receiver"]


@pytest.mark.slow
@pytest.mark.standalone
def test_without_the_key_all_but_the_secrets_is_restored(
    committed_shop, receiver, settings, tmp_path
):
    shop, file, own_key = committed_shop, tmp_path / "backup.zip", settings.SECRET_KEY
    settings.MEDIA_ROOT = tmp_path / "uploads"
    snapshot, connection = shop.lapsed_snapshot(), connect(shop, receiver)
    secrets, dana = connection.secrets(), with_password(shop.member(email="dana@acme.test").user)
    app = add_factor(sign_in(dana)[0])
    assert command("backup", file)[1]["unreadable_secrets"] == 0
    with zipfile.ZipFile(file) as archive:
        everything = b"".join(map(archive.read, archive.namelist())).decode()
        manifest = json.loads(archive.read("manifest.json"))
    assert set(manifest) == {"format", "made_at", "database", "migrations", "tables", "files"}
    assert not any(secret in everything for secret in (own_key, *secrets.values()))

    settings.SECRET_KEY = "another installation's"
    code, result = command("restore", file, "--overwrite")

    assert (code, result["audit_faults"]) == (0, [])
    assert [secret["what"] for secret in result["secrets_to_enter"]] == [
        "The webhook connection of store A in acme",
        "The second factor of dana@acme.test",
    ]
    connection.refresh_from_db()
    with pytest.raises(Conflict, match="secret_unreadable"):
        connection.secrets()
    settings.ENCRYPTION_KEYS = [own_key]
    assert connection.secrets() == secrets
    settings.ENCRYPTION_KEYS = []

    # The lost second factor still guards the login, and a recovery code still opens it.
    browser = sign_in(User.objects.get(pk=dana.pk))[0]
    assert "no longer has" in browser.post("/login/code/", {"code": app.code()}).text
    assert not is_in(browser, shop.url)
    browser.post("/login/code/", {"code": app.recovery_codes[0]})
    assert is_in(browser, shop.url)

    api, route = shop.api(), f"connections/{connection.pk}/"
    api.put(route, {"settings": {"url": receiver.url}})
    receiver.secret = api.post(f"{route}rotate-secret/").json()["secrets"]["signing_secret"]
    command("write_stop", "off")
    shop.approve(shop.propose(snapshot))
    drain()
    assert len(receiver.events) == 2
