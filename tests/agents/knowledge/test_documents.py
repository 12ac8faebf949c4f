import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from agents.models import KnowledgeDocument
from tenants.models import AuditEntry
from tests.agents.knowledge.pdfs import pdf
from tests.support.shop import command, stored_state

POLICY = b"# Refunds\nWe refund within 5 days."


def upload(api, content=POLICY, name="Returns.md", **fields):
    file = SimpleUploadedFile(name, content)
    return api.client.post("/api/v1/documents/", {"file": file, **fields})


def test_a_document_is_uploaded_found_downloaded_and_withdrawn(shop):
    api, content = shop.api("operator"), pdf("Boots need wax.", "")
    made = upload(api, content, "Care.pdf", store="a", valid_from="2020-01-01").json()
    assert (made["title"], made["version"], made["store"]) == ("Care", 1, "A")
    assert (made["status"], made["pages_without_text"]) == ("active", [2])

    def texts(**more):
        found = api.get("documents/search/", query="waxing boots", **more).json()
        return [passage["text"] for passage in found["passages"]]

    assert texts() == texts(store="A", limit=1) == ["Boots need wax."]
    assert texts(store="B") == texts(on="2019-12-31") == []
    download = api.get(f"documents/{made['id']}/file/")
    assert download.getvalue() == content
    assert download["Content-Disposition"].startswith("attachment")

    assert api.post(f"documents/{made['id']}/withdraw/").json()["status"] == "withdrawn"
    assert api.post(f"documents/{made['id']}/withdraw/").json()["code"] == "already_withdrawn"
    assert texts() == []
    entries = AuditEntry.objects.filter(action__startswith="document").order_by("sequence")
    assert [entry.action for entry in entries] == ["document.added", "document.withdrawn"]


def test_the_list_says_what_each_version_is_today(shop):
    api = shop.api()
    upload(api, valid_until="2020-01-01")
    upload(api, valid_from="2021-01-01")
    upload(api, valid_from="2022-01-01")
    upload(api, valid_from="2199-01-01")
    statuses = {d["version"]: d["status"] for d in api.get("documents/").json()["results"]}
    assert statuses == {1: "expired", 2: "replaced", 3: "active", 4: "upcoming"}
    assert [d["version"] for d in api.get("documents/", status="active").json()["results"]] == [3]


@pytest.mark.parametrize(
    ("key", "fields", "code"),
    [
        (["viewer"], {}, "forbidden"),
        (["owner", ["A"]], {}, "denied_scope"),
        (["owner", ["A"]], {"store": "B"}, "denied_scope"),
        ([], {"valid_from": "2026-02-01", "valid_until": "2026-01-31"}, "invalid_request"),
        ([], {"valid_from": "01/02/2026"}, "invalid_request"),
        ([], {"title": "x" * 101}, "invalid_request"),
        ([], {"colour": "red"}, "invalid_request"),
        ([], {"name": "a.docx"}, "unsupported_format"),
    ],
)
def test_a_refused_upload_stores_nothing(shop, key, fields, code):
    api = shop.api(*key)
    before = stored_state("ApiKey")
    assert upload(api, **fields).json()["code"] == code
    assert stored_state("ApiKey") == before


def test_a_member_with_store_limits_reads_the_tenants_document_but_cannot_withdraw_it(shop):
    route = f"documents/{upload(shop.api()).json()['id']}/"
    limited = shop.api("owner", ["A"])
    assert limited.get(route).json()["status"] == "active"
    assert limited.post(f"{route}withdraw/").json()["code"] == "denied_scope"


def test_the_admin_uploads_searches_and_withdraws(shop):
    browser, pages = shop.browser("operator"), f"{shop.url}agents/knowledgedocument/"
    refused = browser.post(f"{pages}upload/", {"file": SimpleUploadedFile("scan.pdf", pdf(""))})
    assert "OCR" in refused.text
    form = {"file": SimpleUploadedFile("a.md", POLICY), "title": "Returns"}
    assert "Returns, version 1" in browser.post(f"{pages}upload/", form, follow=True).text
    assert "within 5 days" in browser.get(f"{pages}find/", {"query": "refunds"}).text
    browser.post(f"{pages}{KnowledgeDocument.objects.get().pk}/withdraw/")
    assert "nothing to quote" in browser.get(f"{pages}find/", {"query": "refunds"}).text


def test_indexing_without_semantic_search_says_what_to_install(db):
    code, printed = command("index_documents")
    assert (code, printed["code"]) == (1, "semantic_search_off")


def test_choosing_a_file_cannot_overwrite_the_title_of_a_new_version(shop):
    """Unfold's script writes the file's name into the form's first text box."""
    page = shop.browser().get(f"{shop.url}agents/knowledgedocument/upload/", {"title": "Returns"})
    assert page.text.index('<input type="text" hidden>') < page.text.index('value="Returns"')


def test_naming_the_encoding_corrects_a_document_once(shop):
    api, content = shop.api("operator"), "Zwrot pieniędzy".encode("cp1250")
    told = [{}, {"encoding": "cp1250"}, {"encoding": "cp1250"}]
    assert [upload(api, content, **fields).json()["version"] for fields in told] == [1, 2, 2]
    assert KnowledgeDocument.objects.get(version=2).passages.get().text == "Zwrot pieniędzy"


def test_a_version_is_public_only_when_someone_says_so(shop):
    api, browser = shop.api("operator"), shop.browser("operator")
    assert upload(api, is_public="no").status_code == 400
    first = upload(api, is_public="true").json()
    second = upload(api, POLICY + b" Or 6.").json()
    assert (first["is_public"], second["is_public"]) == (True, False)

    def public():
        return sorted(
            d["version"] for d in api.get("documents/").json()["results"] if d["is_public"]
        )

    route = f"documents/{second['id']}/public/"
    assert shop.api("viewer").post(route, {"is_public": True}).status_code == 403
    assert api.post(route, {"is_public": True}).json()["is_public"]
    browser.post(f"/t/acme/agents/knowledgedocument/{second['id']}/make-private/")
    assert public() == [1]
    publish = ("publish_document", "returns", "--tenant", "acme")
    assert (command(*publish, "--private")[0], public()) == (0, [])
    assert (command(*publish)[0], public()) == (0, [2])
    assert command(*publish, "--store", "A")[1]["code"] == "unknown_document"
    assert AuditEntry.objects.filter(action="document.made_public").count() == 3
