import json
import threading
import zipfile

import pytest
from django.db import connection

from agents.campaigns.models import Campaign
from agents.campaigns.standing import revoke_standing_approval
from agents.controls.write_stop import stop_state
from agents.knowledge.models import DocumentFile
from orders.models import Import, Order
from portal.backups import backup as backing_up
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.scope import all_tenants
from tenants.base.secrets import decrypt, encrypt
from tenants.lifecycle.services import delete_tenant, files_folder
from tenants.models import ApiKey, AuditEntry, Tenant, User
from tests.support.routes import TENANT_MODELS, fill
from tests.support.shop import Shop, command, stored_state

ORDER = "order_id,placed_at,total\nlate,2026-07-01,5.00\n"


def comparable():
    state = stored_state("PlatformWriteStop", "DocumentFile", "Job")
    for user in state["User"]:
        user["totp_secret"] = user["totp_secret"] and decrypt(user["totp_secret"])
    with all_tenants():
        state["documents"] = [bytes(file.content) for file in DocumentFile.objects.order_by("pk")]
        state["audit"] = list(AuditEntry.objects.exclude(tenant=None).order_by("pk").values())
    return state


def repacked(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["manifest.json"])
    change(manifest)
    with zipfile.ZipFile(copy := path.with_name("changed.zip"), "w") as archive:
        for name, content in (members | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)
    return copy


@pytest.mark.slow
def test_a_restore_gives_back_the_moment_of_the_backup(
    committed_shop, tmp_path, settings, monkeypatch
):
    shop, file = committed_shop, tmp_path / "backup.zip"
    settings.MEDIA_ROOT = tmp_path / "uploads"
    fill(shop)
    for campaign in Campaign.objects.all():  # A restore would revoke them itself.
        revoke_standing_approval(actor=COMMAND_LINE, campaign=campaign)
    User.objects.update(totp_secret=encrypt("seed"))
    gone = Shop.create("gone").tenant
    delete_tenant(actor=COMMAND_LINE, tenant=gone)
    before, uploads = comparable(), {i.path: i.path.read_bytes() for i in Import.objects.all()}

    def import_meanwhile():
        shop.load(ORDER)
        connection.close()

    def write_files_slowly(*arguments, write=backing_up._write_files):
        (writer := threading.Thread(target=import_meanwhile)).start()
        writer.join()
        return write(*arguments)

    monkeypatch.setattr(backing_up, "_write_files", write_files_slowly)
    assert command("backup", file)[0] == 0
    assert Order.objects.filter(number="late").exists()
    assert file.stat().st_mode & 0o077 == 0
    assert command("backup", file)[1]["code"] == "file_exists"
    assert command("restore", file)[1]["code"] == "database_not_empty"

    later = comparable()
    short = repacked(file, lambda manifest: manifest["tables"]["tenants_user"].update(rows=99))
    assert command("restore", short, "--overwrite")[1]["code"] == "invalid_backup"
    assert comparable() == later

    next(iter(uploads)).unlink()
    settings.ENCRYPTION_KEYS, settings.SECRET_KEY = [settings.SECRET_KEY], "another installation's"
    code, result = command("restore", file, "--overwrite")

    assert (code, result.get("audit_faults")) == (0, []), result
    assert result["secrets_to_enter"] == []
    assert comparable() == before
    kept = files_folder(shop.tenant.pk).glob("?" * 64)
    assert {path: path.read_bytes() for path in kept} == uploads
    assert stop_state().by_platform
    assert Shop.create("next").tenant.pk > gone.pk
    assert shop.load(ORDER).accepted == 1
    assert command("verify_audit")[0] == 0
    with pytest.raises(Exception, match="append-only"):
        AuditEntry.objects.update(action="forged")


def test_a_backup_starts_again_when_a_file_goes_meanwhile(shop, tmp_path, monkeypatch):
    shop.load(ORDER)
    listings = [{"uploads/1/gone": tmp_path / "gone"}]
    listed = backing_up._stored_files
    monkeypatch.setattr(backing_up, "_stored_files", lambda: (listings or [listed()]).pop())

    assert command("backup", tmp_path / "backup.zip")[0] == 0

    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        assert archive.testzip() is None
        assert archive.read(f"uploads/{shop.tenant.pk}/{Import.objects.get().file_sha256}")


def test_a_file_that_cannot_be_restored_is_refused_before_anything_changes(shop, tmp_path):
    file = tmp_path / "backup.zip"
    command("backup", file)
    before = stored_state()

    def refusal(path):
        return command("restore", path, "--overwrite")[1]["code"]

    assert refusal(tmp_path / "missing") == "unreadable_file"
    newer = repacked(file, lambda m: m["migrations"].append(["orders", "9999_later"]))
    assert refusal(newer) == "newer_release"
    assert refusal(repacked(file, lambda m: m["files"].append("uploads/../x"))) == "invalid_backup"
    file.write_bytes(file.read_bytes()[:-100])
    assert refusal(file) == "invalid_backup"
    assert command("backup", tmp_path / "no/folder.zip")[1]["code"] == "unwritable_file"
    assert stored_state() == before


def test_a_tenant_is_exported_alone_and_then_deleted(
    shop, tmp_path, settings, django_capture_on_commit_callbacks
):
    settings.MEDIA_ROOT = tmp_path / "uploads"
    source, other = shop.load(ORDER), Shop.create("other")
    shop.api()
    other.load(ORDER.replace("late", "theirs"))
    other.member(email="theirs@example.test")
    User.objects.update(password="hashed-password")

    assert command("export_tenant", tmp_path / "acme.zip", "--tenant", "acme")[0] == 0

    with zipfile.ZipFile(tmp_path / "acme.zip") as archive:
        assert json.loads(archive.read("tables/orders_order.jsonl"))["number"] == "late"
        assert archive.read(f"uploads/{source.file_sha256}").decode() == ORDER
        everything = b"".join(map(archive.read, archive.namelist())).decode()
    for withheld in ("theirs", "hashed-password", ApiKey.objects.get().secret_hash):
        assert withheld not in everything

    assert command("delete_tenant", "--tenant", "acme")[1]["code"] == "confirmation_required"
    with django_capture_on_commit_callbacks(execute=True):
        assert command("delete_tenant", "--tenant", "acme", "--confirm")[0] == 0

    assert [model for model in TENANT_MODELS if model.objects.exists()] == []
    assert not files_folder(shop.tenant.pk).exists()
    assert Tenant.objects.get().slug == "other"
    assert command("verify_audit")[0] == 0
