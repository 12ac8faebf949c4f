import os
import subprocess
import sys
from datetime import date

import environ
import pytest
from django.core import checks
from django.core.exceptions import ImproperlyConfigured

from portal.mail_settings import mail_settings
from tests.support.shop import ROOT


def test_an_https_address_is_all_that_a_clean_check_needs(tmp_path):
    env = {
        "PATH": os.environ["PATH"],
        "COUNTERFOIL_HOME": str(tmp_path),
        "COUNTERFOIL_URL": "https://counterfoil.example.test",
        "DATABASE_URL": f"sqlite:///{tmp_path}/unused",
    }
    check = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level", "DEBUG"]
    done = subprocess.run(check, env=env, capture_output=True, text=True, check=False)
    assert (done.stderr, done.stdout) == ("", "System check identified no issues (0 silenced).\n")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SUPPORT_TODAY", date(2026, 11, 4)),
        ("SUPPORT_LOOKUP_FAIL", True),
        ("OIDC_ISSUER", "http://provider.example.test"),
    ],
)
def test_an_unsafe_setting_is_an_error_only_for_a_deployment(settings, name, value):
    setattr(settings, name, value)
    found = checks.run_checks(tags=["security"], include_deployment_checks=True)
    assert [message.msg.split()[0] for message in found if message.is_serious()] == [name]
    assert checks.run_checks(tags=["security"]) == []


def read(url):
    env = environ.Env()
    env.ENVIRON = {"EMAIL_URL": url} if url else {}
    return mail_settings(env)


def test_a_mail_url_is_read_and_one_that_discards_is_none():
    found = read("smtp+tls://a%40b.test:p%2Fw@mail.example.test")
    wanted = {"HOST_USER": "a@b.test", "HOST_PASSWORD": "p/w", "PORT": 587, "USE_TLS": True}
    assert {name: found[f"EMAIL_{name}"] for name in wanted} == wanted
    assert [read(url)["SENDS_MAIL"] for url in ("smtp://h", "dummymail://", "")] == [1, 0, 0]


@pytest.mark.parametrize("url", ["mail.example.test", "imap://u:hush@h", "smtp://u:hush/x@h"])
def test_a_wrong_mail_url_is_named_without_its_password(url):
    with pytest.raises(ImproperlyConfigured, match="EMAIL_URL must") as raised:
        read(url)
    assert "hush" not in str(raised.value)
