from collections.abc import Callable, Iterator
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Max, QuerySet
from django.http import HttpResponseBase
from django.shortcuts import redirect
from django.utils.html import format_html

from orders.identity import decisions, queries
from orders.identity.finding import request_matching
from orders.identity.forms import SAME_CHOICES, PairFileForm, SeenForm, SelectionForm
from orders.identity.models import Candidate, LastMatching
from orders.identity.pair_files import import_pairs
from orders.identity.side_by_side import side_by_side
from orders.sales.models import Customer
from orders.sales.rules import Consent
from tenants.accounts.actors import Role
from tenants.accounts.models import Store, User
from tenants.web.filters import page_url
from tenants.web.pages import ANYONE, OPERATOR, Access, done, form_page, posted, render_page
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, Panel, SiteRequest, extend_page_of
from tenants.web.sites import tenant_site

Status = Candidate.Status
_OPERATOR_POST = Access(Role.OPERATOR, post_only=True)
_SHOWN = 10


class _Filter(admin.SimpleListFilter):
    options: list[tuple[str, str]]

    def lookups(self, request: Any, model_admin: Any) -> list[tuple[str, str]]:
        return self.options

    def chosen(self) -> str | None:
        return self.value() if self.value() in dict(self.lookup_choices) else None


class StatusFilter(_Filter):
    title = parameter_name = "status"
    options = [(Status.CONFIRMED, "Confirmed"), (Status.REJECTED, "Rejected")]

    def choices(self, changelist: Any) -> Any:
        default, *others = super().choices(changelist)
        return [{**default, "display": "To review"}, *others]

    def queryset(self, request: Any, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if status := self.chosen():
            return queryset.filter(status=status)
        return queryset.filter(status=Status.PENDING, linked=False)


class SameFilter(_Filter):
    title, parameter_name = "what is the same", "same"
    options = [("email,name", "E-mail address and name"), *SAME_CHOICES]

    def queryset(self, request: Any, queryset: QuerySet[Any]) -> QuerySet[Any]:
        names = self.chosen()
        return queries.Selection(same=names.split(",") if names else ()).of(queryset)


class StoreFilter(_Filter):
    title, parameter_name = "store", "in_store"

    def lookups(self, request: Any, model_admin: Any) -> list[tuple[str, str]]:
        return [(str(store.pk), str(store)) for store in Store.objects.all()]

    def queryset(self, request: Any, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queries.in_store(queryset, int(pk)) if (pk := self.chosen()) else queryset


@admin.register(Candidate, site=tenant_site)
class CandidateAdmin(RecordAdmin):
    intro = (
        "Records that may be one person, best first. Only you can link them, and you can undo it."
    )
    when_empty = "No pair is waiting. Customers are compared after each import."
    template = "orders/candidate.html"
    list_display = ("records", "stores", "rating", "shared")
    list_filter = (StatusFilter, SameFilter, "household", StoreFilter)
    list_select_related = ("left__store", "right__store")
    ordering = ("rank",)
    actions = ("confirm_selected",)

    def get_queryset(self, request: Any) -> QuerySet[Candidate]:
        return queries.with_records(Candidate.objects.all())

    def list_links(self, request: SiteRequest) -> list[Link]:
        if not OPERATOR.allows(request):
            return []
        return [
            Link("Review", self.url("review"), primary=True),
            Link("Confirm many", self.url("confirm_many")),
            Link("Import pairs", self.url("import_file")),
            Link("Match again", self.url("find")),
        ]

    @admin.display(description="records")
    def records(self, candidate: Candidate) -> str:
        return str(candidate)

    @admin.display(description="stores")
    def stores(self, candidate: Candidate) -> str:
        return ", ".join(dict.fromkeys(map(str, (candidate.left.store, candidate.right.store))))

    @admin.display(description="score")
    def rating(self, candidate: Candidate) -> str:
        note = ' <span class="cf-badge cf-warn">possible household</span>' * candidate.household
        return format_html("{}" + note, f"{candidate.score:.2f}")

    @admin.display(description="the same")
    def shared(self, candidate: Candidate) -> str:
        same = [label for name, label in SAME_CHOICES if getattr(candidate, f"same_{name}")]
        return ", ".join(same).capitalize()

    def has_review_permission(self, request: SiteRequest) -> bool:
        return OPERATOR.allows(request)

    @admin.action(description="Confirm the selected pairs", permissions=["review"])
    def confirm_selected(self, request: Any, candidates: QuerySet[Candidate]) -> None:
        _say(request, decisions.confirm_all(actor=request.actor, candidates=candidates))

    def record_context(self, request: SiteRequest, record: Candidate) -> dict[str, Any]:
        customers, evidence = (record.left, record.right), record.evidence
        answers = {customer.consent for customer in customers}
        previous = request.GET.get("after", "")
        is_id = previous.isascii() and previous.isdigit() and len(previous) < 18
        decided = Candidate.objects.exclude(status=Status.PENDING)
        return {
            "customers": customers,
            "rows": side_by_side(*customers),
            "orders": [(c, c.orders.order_by("-placed_at")[:_SHOWN]) for c in customers],
            "reasons_for": [e for e in evidence if e["weight"] > 0 or e["agreement"] == "bridged"],
            "reasons_against": [
                e for e in reversed(evidence) if e["weight"] < 0 or e["agreement"] == "shared"
            ],
            "silences_a_yes": not record.spans_stores and answers == {Consent.YES, Consent.NO},
            "may_decide": OPERATOR.allows(request),
            "decider": User.objects.filter(pk=record.decided_by_id or 0).first(),
            "previous": decided.filter(pk=previous).first() if is_id else None,
            "next": queries.next_after(record),
        }

    @page(ANYONE, of=False)
    def review(self, request: SiteRequest) -> HttpResponseBase:
        first = queries.to_review().first()
        return redirect(page_url(first) if first else self.url())

    @page(_OPERATOR_POST)
    def confirm(self, request: SiteRequest, candidate: Candidate) -> HttpResponseBase:
        return self._decide_and_go_on(request, candidate, decisions.confirm)

    @page(_OPERATOR_POST)
    def reject(self, request: SiteRequest, candidate: Candidate) -> HttpResponseBase:
        return self._decide_and_go_on(request, candidate, decisions.reject)

    @page(_OPERATOR_POST)
    def undo(self, request: SiteRequest, candidate: Candidate) -> HttpResponseBase:
        decisions.undo(actor=request.actor, candidate=candidate)
        return redirect(done(request, "Undone. The pair is waiting again.", page_url(candidate)))

    @page(OPERATOR, of=False)
    def confirm_many(self, request: SiteRequest) -> HttpResponseBase:
        form = SelectionForm(request.GET or {"same": ["email", "name"]})
        context: dict[str, Any] = {"title": "Confirm many", "form": form, "crumbs": self.crumbs()}
        if form.is_valid():
            chosen = form.selection().of(queries.to_review())
            seen = SeenForm(request.POST)
            if request.method == "POST" and seen.is_valid():
                chosen = chosen.filter(pk__lte=seen.cleaned_data["up_to"])
                _say(request, decisions.confirm_all(actor=request.actor, candidates=chosen))
                return redirect(request.get_full_path())
            context |= {
                "count": chosen.count(),
                "up_to": chosen.aggregate(pk=Max("pk"))["pk"],
                "weakest": queries.with_records(chosen).order_by("-rank")[:_SHOWN],
            }
        return render_page(request, "orders/confirm_many.html", context)

    @page(OPERATOR, of=False)
    def import_file(self, request: SiteRequest) -> HttpResponseBase:
        def load(form: PairFileForm) -> HttpResponseBase:
            report = import_pairs(actor=request.actor, **form.cleaned_data)
            context = {"title": "Pairs imported", "report": report, "crumbs": self.crumbs()}
            links = [Link("Review", self.url("review"), primary=True)]
            return render_page(request, "orders/pairs_imported.html", {**context, "links": links})

        return form_page(
            request,
            PairFileForm(**posted(request)),
            load,
            title="Import pairs",
            about="Pairs that another tool has found wait for the same review. None is linked.",
            submit="Import",
            crumbs=self.crumbs(),
        )

    @page(OPERATOR, of=False)
    def find(self, request: SiteRequest) -> HttpResponseBase:
        def start(form: forms.Form) -> str:
            request_matching(actor=request.actor)
            return done(request, "Your customers are being compared.", self.url())

        last = LastMatching.objects.first()
        when = f" That was last done on {last.finished_at:%Y-%m-%d}." if last else ""
        return form_page(
            request,
            forms.Form(**posted(request)),
            start,
            title="Match again",
            about=f"Customers are compared after each import.{when} Your decisions are kept.",
            submit="Match now",
            crumbs=self.crumbs(),
        )

    def _decide_and_go_on(
        self, request: SiteRequest, candidate: Candidate, decide: Callable[..., None]
    ) -> HttpResponseBase:
        decide(actor=request.actor, candidate=candidate)
        if following := queries.next_after(candidate):
            return redirect(f"{page_url(following)}?after={candidate.pk}")
        return redirect(done(request, "That was the last pair to review.", page_url(candidate)))


@extend_page_of(Customer)
def other_records(request: SiteRequest, customer: Customer) -> Iterator[Panel]:
    pairs = queries.with_records(queries.about(customer)).order_by("status", "rank")[:50]
    rows = [(pair, pair.right if pair.left_id == customer.pk else pair.left) for pair in pairs]
    if rows:
        yield Panel("orders/customer_matches.html", {"rows": rows})


def _say(request: SiteRequest, outcome: decisions.Confirmed) -> None:
    messages.success(request, f"Pairs confirmed: {outcome.confirmed:,}.")
    if outcome.blocked:
        messages.warning(
            request, f"Left waiting, because they contradict a rejection: {outcome.blocked:,}."
        )
    if outcome.remaining:
        messages.info(request, f"{outcome.remaining:,} more are waiting. Confirm again to go on.")
