import json

import pytest

from agents.harness.redaction import without_contacts, without_secrets


@pytest.mark.parametrize(
    "text",
    [
        "sk-proj-SECRET1234567",
        "Authorization: Bearer SECRET1",
        "password=SECRET",
        '{"api_key": "SECRET"}',
        "redis://:SECRET@cache",
        "shpat_SECRET123456",
        "our own SECRET-key",
    ],
)
def test_secrets_are_removed_and_json_stays_json(text):
    assert "SECRET" not in json.loads(without_secrets(json.dumps(text), ["SECRET-key"]))


@pytest.mark.parametrize(
    "contact", ["o'neil+x@example.test", "+44 20 7946 0000", "020 7946 0000", "(555) 010-0199"]
)
def test_contact_details_are_removed(contact):
    assert without_contacts(f"At {contact}.") in ("At [e-mail].", "At [phone].")


def test_ordinary_figures_and_ids_are_left_alone():
    text = "On 2026-09-01, 1,234,567.00 USD, 0.254591234, 01234567-1234-4000-8000-000000000000."
    assert without_contacts(without_secrets(text)) == text
