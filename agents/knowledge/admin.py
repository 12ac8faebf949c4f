from typing import Any

from django import forms
from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.utils.http import urlencode

from agents.knowledge import embedding
from agents.knowledge.downloads import file_download
from agents.knowledge.forms import WHAT_PUBLIC_MEANS, DocumentForm, SearchForm
from agents.knowledge.indexing import unindexed_passages
from agents.knowledge.models import KnowledgeDocument
from agents.knowledge.queries import documents_on
from agents.knowledge.search import search
from agents.knowledge.services import set_public, withdraw_document
from tenants.accounts.queries import current_tenant
from tenants.web.filters import page_url
from tenants.web.pages import ANYONE, OPERATOR, done, form_page, posted, render_page
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import tenant_site


@admin.register(KnowledgeDocument, site=tenant_site)
class DocumentAdmin(RecordAdmin):
    intro = "Manuals and policies. The agent quotes only the versions that are active."
    when_empty = "Upload a policy or a manual, and the agent can answer questions from it."
    template = "agents/document.html"
    list_display = (
        *("title", "version", "status_badge", "applies_to", "readers"),
        *("valid_from", "valid_until"),
    )
    list_select_related = ("store",)
    ordering = ("title", "store_id", "-version")

    def get_queryset(self, request: Any) -> QuerySet[KnowledgeDocument]:
        return documents_on(current_tenant().today()).order_by(*self.ordering)

    def applies_to(self, document: KnowledgeDocument) -> str:
        return str(document.store or "Every store")

    @admin.display(description="quoted to")
    def readers(self, document: KnowledgeDocument) -> str:
        return "Staff and shoppers" if document.is_public else "Staff only"

    def list_links(self, request: SiteRequest) -> list[Link]:
        upload = [Link("Upload a document", self.url("upload"), primary=True)]
        return [
            Link("Try a search", self.url("find")),
            *(upload if OPERATOR.allows(request) else []),
        ]

    def record_context(self, request: SiteRequest, record: KnowledgeDocument) -> dict[str, Any]:
        links = [Link("Download", self.url("download", record))] * OPERATOR.allows(request)
        if OPERATOR.allows(request) and record.is_in_reach:
            same = urlencode(
                {"title": record.title, "store": record.store.code if record.store else ""}
                | ({"is_public": "true"} if record.is_public else {})
            )
            links.insert(0, Link("Upload a new version", f"{self.url('upload')}?{same}", True))
            if record.is_public:
                links.append(Link("Make private", self.url("make_private", record)))
            elif not record.withdrawn_at:
                links.append(Link("Make public", self.url("make_public", record)))
            if not record.withdrawn_at:
                links.append(Link("Withdraw", self.url("withdraw", record)))
        passages = Paginator(record.passages.defer("vector").order_by("pk"), 50)
        shown: int | str | None = request.GET.get("page")
        if (cited := request.GET.get("passage", "")).isdecimal() and len(cited) < 19:
            shown = record.passages.filter(pk__lt=int(cited)).count() // passages.per_page + 1
        return {
            "links": links,
            "versions": self.get_queryset(request).filter(title=record.title, store=record.store),
            "passages": passages.get_page(shown),
        }

    @page(OPERATOR, of=False)
    def upload(self, request: SiteRequest) -> HttpResponseBase:
        initial = {name: request.GET.get(name) for name in ("title", "store", "is_public")}
        return form_page(
            request,
            DocumentForm(**posted(request), initial=initial),
            lambda form: page_url(form.add(request.actor, form.cleaned_data["store"])),
            title="Upload a document",
            submit="Upload",
            about="Every member can read it, and the agent may send parts of it to your model.",
            crumbs=self.crumbs(),
        )

    @page(ANYONE, of=False)
    def find(self, request: SiteRequest) -> HttpResponseBase:
        form, passages = SearchForm(request.GET if "query" in request.GET else None), None
        if form.is_valid():
            query, store, on = (form.cleaned_data[name] for name in ("query", "store", "on"))
            passages = search(
                query=query, store=store, on=on or (store or current_tenant()).today()
            )
        is_hybrid = embedding.is_enabled()
        context = {
            "title": "Try a search",
            "crumbs": self.crumbs(),
            "form": form,
            "passages": passages,
            "is_hybrid": is_hybrid,
            "unindexed": is_hybrid and unindexed_passages().count(),
        }
        return render_page(request, "agents/document_search.html", context)

    @page(OPERATOR)
    def download(self, request: SiteRequest, document: KnowledgeDocument) -> HttpResponseBase:
        return file_download(document)

    @page(OPERATOR)
    def make_public(self, request: SiteRequest, document: KnowledgeDocument) -> HttpResponseBase:
        return self._set_public(request, document, "public", WHAT_PUBLIC_MEANS)

    @page(OPERATOR)
    def make_private(self, request: SiteRequest, document: KnowledgeDocument) -> HttpResponseBase:
        return self._set_public(request, document, "private", "Shoppers are no longer sent it.")

    def _set_public(
        self, request: SiteRequest, document: KnowledgeDocument, state: str, about: str
    ) -> HttpResponseBase:
        def save(form: forms.Form) -> str:
            set_public(actor=request.actor, document=document, is_public=state == "public")
            return done(request, f"This version is {state}.", page_url(document))

        return form_page(
            request,
            forms.Form(**posted(request)),
            save,
            title=f"Make this version {state}",
            submit=f"Make it {state}",
            about=about,
            record=document,
            crumbs=self.crumbs(document),
        )

    @page(OPERATOR)
    def withdraw(self, request: SiteRequest, document: KnowledgeDocument) -> HttpResponseBase:
        def withdraw(form: forms.Form) -> str:
            withdraw_document(actor=request.actor, document=document)
            return done(request, "This version is withdrawn.", page_url(document))

        return form_page(
            request,
            forms.Form(**posted(request)),
            withdraw,
            title="Withdraw this version",
            submit="Withdraw",
            about="The agent stops quoting it. If it replaced a version, that one applies again.",
            dangerous=True,
            record=document,
            crumbs=self.crumbs(document),
        )
