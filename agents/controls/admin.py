from django import forms
from django.http import HttpResponseBase
from django.urls import reverse

from agents.controls import budgets, overruns, policy, write_stop
from agents.controls.forms import BudgetForm, PolicyForm, StopForm
from agents.controls.models import Policy
from agents.ledger.models import Execution
from agents.ledger.queries import open_receipts
from tenants.accounts.queries import tenant_currencies
from tenants.audit.services import audited
from tenants.web import registry
from tenants.web.pages import OPERATOR, OWNER, done, form_page, posted, render_page
from tenants.web.registry import Banner, Link, SiteRequest
from tenants.web.sites import staff_site, tenant_site

_WHAT_A_STOP_DOES = (
    "While the stop is on, nothing can be approved, and shoppers get no coupon, mail or refund. "
    "Figures, imports and proposals still work. What was held goes on when the stop is lifted."
)


def write_stop_banner(request: SiteRequest) -> Banner | None:
    if request.member:
        state = write_stop.stop_state()
        stopped, everywhere, reason = state.stopped, state.by_platform, state.reason
    else:
        switch = write_stop.platform_stop()
        stopped, everywhere, reason = bool(switch), True, switch.reason if switch else ""
    if not stopped:
        return None
    where = " for every tenant" if everywhere else ""
    text = f"The emergency stop is on{where}. Nothing can be approved or carried out."
    link = Link("Details", reverse(f"{request.current_app}:write_stop"))
    return Banner(f"{text} Reason: {reason}" if reason else text, "bad", link)


registry.banners.append(write_stop_banner)


@tenant_site.page("write-stop/", "write_stop")
def write_stop_page(request: SiteRequest) -> HttpResponseBase:
    def switch(form: StopForm) -> str:
        write_stop.set_write_stop(actor=request.actor, **form.cleaned_data)
        return request.path

    state = write_stop.stop_state()
    may_switch = (OWNER if state.by_tenant else OPERATOR).allows(request)
    unfinished = Execution.objects.filter(finished_at=None).select_related("proposal")
    in_flight = open_receipts().exclude(status="waiting").select_related("customer")
    return form_page(
        request,
        StopForm(is_stopped=state.by_tenant or not may_switch, **posted(request)),
        switch,
        title="Emergency stop",
        about=_WHAT_A_STOP_DOES,
        submit=("Lift the stop" if state.by_tenant else "Stop all sending") * may_switch,
        dangerous=not state.by_tenant,
        template="agents/write_stop.html",
        state=state,
        in_flight=in_flight.select_related("execution__proposal").order_by("sent_at", "pk")[:100],
        in_flight_count=in_flight.count(),
        unfinished=unfinished.order_by("created_at")[:50],
    )


@staff_site.page("write-stop/", "write_stop")
def platform_write_stop_page(request: SiteRequest) -> HttpResponseBase:
    def switch(form: StopForm) -> str:
        write_stop.set_platform_write_stop(actor=request.actor, **form.cleaned_data)
        return request.path

    is_stopped = write_stop.platform_stop() is not None
    return form_page(
        request,
        StopForm(is_stopped=is_stopped, **posted(request)),
        switch,
        title="Emergency stop for every tenant",
        about=f"{_WHAT_A_STOP_DOES} No tenant can lift this one.",
        submit="Lift the stop" if is_stopped else "Stop all sending, everywhere",
        dangerous=not is_stopped,
    )


@tenant_site.page("budgets/", "budgets")
def budgets_page(request: SiteRequest) -> HttpResponseBase:
    links = [Link("Change the limits", reverse("tenant:change_budgets"))] * OWNER.allows(request)
    found = overruns.overruns()
    if any(overrun.has_ended for overrun in found) and OWNER.allows(request):
        links.append(Link("Accept the overrun", reverse("tenant:accept_overruns")))
    context = {"standings": budgets.standings(), "overruns": found, "links": links}
    return render_page(request, "agents/budgets.html", {"title": "Budgets", **context})


@tenant_site.page("budgets/accept-overruns/", "accept_overruns", OWNER)
def accept_overruns(request: SiteRequest) -> HttpResponseBase:
    def accept(form: forms.Form) -> str:
        overruns.accept_overruns(actor=request.actor)
        return done(request, "The overrun is accepted.", back.url)

    back = Link("Budgets", reverse("tenant:budgets"))
    return form_page(
        request,
        forms.Form(**posted(request)),
        accept,
        title="Accept the overrun",
        about="What earlier months spent beyond their budget stays spent, and offers can be "
        "approved again within this month's.",
        submit="Accept",
        crumbs=[back],
    )


@tenant_site.page("budgets/change/", "change_budgets", OWNER)
def change_budgets(request: SiteRequest) -> HttpResponseBase:
    def save(form: BudgetForm) -> str:
        with audited():
            for name in form.changed_data:
                purpose, currency = name.split("-")
                limit = form.cleaned_data[name]
                budgets.set_limit(
                    actor=request.actor, purpose=purpose, currency=currency, limit_minor=limit
                )
        return done(request, "The budgets are saved.", back.url)

    back = Link("Budgets", reverse("tenant:budgets"))
    form = BudgetForm(budgets.standings(), **posted(request))
    return form_page(request, form, save, title="Change the limits", submit="Save", crumbs=[back])


@tenant_site.page("policy/", "policy")
def policy_page(request: SiteRequest) -> HttpResponseBase:
    links = [Link("Change the policy", reverse("tenant:change_policy"))] * OWNER.allows(request)
    context = {
        "title": "Policy",
        "versions": Policy.objects.order_by("-version")[:10],
        "links": links,
    }
    return render_page(request, "agents/policy.html", context)


@tenant_site.page("policy/change/", "change_policy", OWNER)
def change_policy(request: SiteRequest) -> HttpResponseBase:
    def publish(form: PolicyForm) -> str:
        published = policy.publish_policy(actor=request.actor, **form.changes())
        return done(request, f"Version {published.version} is in force.", back.url)

    back = Link("Policy", reverse("tenant:policy"))
    return form_page(
        request,
        PolicyForm(policy.newest_policy(), tenant_currencies(), **posted(request)),
        publish,
        title="Change the policy",
        about="This makes a new version. Waiting proposals can then no longer be approved.",
        submit="Publish",
        crumbs=[back],
    )
