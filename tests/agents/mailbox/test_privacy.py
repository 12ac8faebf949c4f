"""Erasure, export and backups reach all that a mailbox has brought in."""

import base64
import json

import pytest

from agents.models import Attachment, Conversation, SupportMessage
from tests.agents.execution.test_after_a_restore import restore
from tests.support.letters import letter
from tests.support.routes import TENANT_MODELS
from tests.support.shop import command

ANN = "ann@example.test"


def anns_letter():
    return letter(
        "Secret words\n\n> Secret quote",
        ANN,
        [("secret.bin", b"Secret bytes")],
        Subject="Secret subject",
        Message_ID="<secret@example.test>",
        Reply_To="secret@example.org",
    )


def all_stored():
    def text(value):
        return str(bytes(value) if isinstance(value, memoryview) else value)

    rows = (row for model in TENANT_MODELS for row in model.objects.values_list())
    return " ".join(text(value) for row in rows for value in row).lower()


def erase():
    code, result = command("erase_shopper", "--tenant", "acme", "--customer", ANN, "--confirm")
    assert code == 0, result


@pytest.mark.parametrize("is_a_customer", [True, False])
def test_export_and_erasure_reach_every_part_of_a_mail(mailbox, tmp_path, is_a_customer):
    if is_a_customer:
        mailbox.shop.load(f"customer_id,email\nC1,{ANN}\n", "customers")
    mailbox.api.put("write-stop/", {"stopped": True})
    mailbox.receive(
        anns_letter(),
        letter("See this", "bob@example.test", [("fwd.eml", anns_letter()), ("own.bin", b"Bob")]),
    )
    command("export_shopper", tmp_path / "ann.json", "--tenant", "acme", "--customer", ANN)
    exported = json.loads((tmp_path / "ann.json").read_text())
    assert [base64.b64decode(f["content"]) for f in exported["attachment"]] == [b"Secret bytes"]
    assert "Secret quote" in exported["receivedmail"][0]["whole_text"]
    assert len(exported["replymail"]) == 1

    mailbox.account.deliver(letter("Secret, and not fetched yet", ANN))
    erase()
    mailbox.api.put("write-stop/", {"stopped": False})
    mailbox.receive()
    mailbox.account.renumber()
    mailbox.receive()
    assert not [word for word in ("secret", ANN) if word in all_stored()]
    assert Attachment.objects.get().name == "own.bin"
    assert mailbox.smtp.recipients == ["bob@example.test"]


def test_an_owner_erases_a_sender_who_is_no_customer_from_their_thread(mailbox):
    mailbox.receive(anns_letter())
    pk, owner = Conversation.objects.get().pk, mailbox.shop.browser()
    page = f"/t/acme/orders/erasure/{pk}/erase-sender/"
    assert page in owner.get(f"/t/acme/agents/conversation/{pk}/change/").text
    assert b"Secret words" in owner.get(page.replace("erase-", "export-")).getvalue()
    assert mailbox.shop.browser("approver").post(page, {"understood": "on"}).status_code == 403
    assert "have been erased" in owner.post(page, {"understood": "on"}, follow=True).text
    assert "secret" not in all_stored()


@pytest.mark.slow
@pytest.mark.standalone
def test_a_restore_brings_back_files_but_no_reply_and_no_erased_mail(
    mailbox_for, committed_shop, settings, tmp_path
):
    settings.MEDIA_ROOT = tmp_path / "uploads"
    mailbox = mailbox_for(committed_shop)
    mailbox.connect()
    mailbox.api.put("write-stop/", {"stopped": True})
    mailbox.receive(letter("Before", files=[("a.bin", b"\0\xff")]), anns_letter())
    assert command("backup", tmp_path / "backup.zip")[0] == 0
    mailbox.api.put("write-stop/", {"stopped": False})
    mailbox.receive(letter("After"), letter("Secret too", ANN))
    erase()

    restore(tmp_path / "backup.zip")
    mailbox.api.put("write-stop/", {"stopped": False})
    mailbox.receive()
    assert len(mailbox.smtp.envelopes) == 4
    assert mailbox.deliveries == [("unknown", "restored"), ("failed", "erased")]
    assert mailbox.left_because == ["", "", "restored"]
    assert SupportMessage.objects.filter(text="After").count() == 1
    assert bytes(Attachment.objects.get().content) == b"\0\xff"
    assert "secret" not in all_stored()
