"""The guided form that builds a campaign, or changes one.

Every button posts the step's fields into the draft, does what it names, and redirects to a step.
A step is shown only if those before it are valid. Otherwise the first faulty one is.
"""

import secrets
from collections.abc import Iterator

from django.contrib import messages
from django.http import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import urlencode

from agents.builder.drafts import Draft, drop_draft, keep_draft, load_draft
from agents.builder.presenting import context_of
from agents.builder.steps import STEPS, Steps
from agents.campaigns.models import Campaign
from agents.campaigns.sending import propose_send
from agents.campaigns.services import MAX_ARMS, require_active
from agents.mail.previews import send_test_mail
from orders.segments.models import Segment, Snapshot
from tenants.base.refusals import Refusal
from tenants.web.filters import page_url
from tenants.web.pages import OPERATOR, done, note_refusal, render_page
from tenants.web.registry import Link, SiteRequest, extend_page_of
from tenants.web.sites import tenant_site


@tenant_site.page("agents/campaign/new/", "agents_campaign_new", OPERATOR)
@tenant_site.page(
    "agents/campaign/<object_id>/edit/", "agents_campaign_edit", OPERATOR, of=Campaign
)
def builder(request: SiteRequest, campaign: Campaign | None = None) -> HttpResponseBase:
    if campaign:
        require_active(campaign)
    if "draft" not in request.GET:
        query = request.GET.copy()
        query["draft"] = secrets.token_hex(6)
        request.GET = query  # type: ignore[assignment]
    step, draft = request.GET.get("step", STEPS[0]), load_draft(request)
    if step not in STEPS or (not draft and step != STEPS[0]):
        messages.warning(request, "That form has been saved or has expired. This is a fresh one.")
        return redirect(request.path)
    steps = Steps(draft or _starting_point(request, campaign), campaign)
    if (reached := steps.reachable(step)) != step:
        messages.error(request, "Correct what is marked below, and then go on.")
        return redirect(_url_of(request, reached))
    if request.method == "POST":
        steps.take(step, request.POST.dict())
        keep_draft(request, steps.draft)
        try:
            return redirect(_press(request, Steps(steps.draft, campaign), step))
        except Refusal as refusal:
            _show(request, refusal, campaign)
            return redirect(_url_of(request, step))

    place = STEPS.index(step)
    crumbs = tenant_site.get_model_admin(Campaign).crumbs(campaign)
    context = {
        "title": "Edit" if campaign else "New campaign",
        "crumbs": crumbs,
        "record": campaign,
        "is_frozen": bool(steps.frozen_arms),
        "here": _url_of(request, step),
        "steps": STEPS,
        "step": step,
        "previous": STEPS[place - 1] if place else "",
        "next": "" if step == STEPS[-1] else STEPS[place + 1],
        **context_of(step, steps),
    }
    return render_page(request, f"agents/builder/{step}.html", context)


def _starting_point(request: SiteRequest, campaign: Campaign | None) -> Draft:
    if campaign:
        return Draft.of(campaign)
    return Draft({"audience": request.GET["segment"]} if "segment" in request.GET else {})


def _press(request: SiteRequest, steps: Steps, step: str) -> str:
    """Does what the pressed button names, and returns where to go."""
    button, _, number = request.POST.get("go", "").partition(":")
    arms, here = steps.draft.arms, _url_of(request, step)
    index = {str(place): place for place in range(len(arms))}.get(number)
    if step == "review" and button in ("save", "propose"):
        return _save(request, steps, and_propose=button == "propose")
    if step == "message" and button == "test" and index is not None:
        _send_test(request, steps, index)
    if step == "offer" and not steps.frozen_arms:
        if button == "add" and len(arms) < MAX_ARMS:
            arms.append({})
            here += f"#arm{len(arms) - 1}"
        elif button == "remove" and index is not None and len(arms) > 1:
            del arms[index]
        keep_draft(request, steps.draft)
    return _url_of(request, button) if button in STEPS else here


def _send_test(request: SiteRequest, steps: Steps, index: int) -> None:
    form, offer = steps.messages[index], steps.offered_arms[index].offer
    if not form.message:
        messages.error(request, "No test was sent. Correct the message first.")
        return
    store = steps.segment.store
    address = send_test_mail(actor=request.actor, store=store, message=form.message, offer=offer)
    messages.success(request, f"A test mail is on its way to {address}. Its code does not work.")


def _save(request: SiteRequest, steps: Steps, *, and_propose: bool) -> str:
    campaign = steps.save(request.actor)
    drop_draft(request)
    if and_propose:
        try:
            proposal = propose_send(actor=request.actor, campaign=campaign)
            said = "The campaign is saved. Nothing is sent until this proposal is approved."
            return done(request, said, page_url(proposal))
        except Refusal as refusal:
            _show(request, refusal, campaign)
    return done(request, "The campaign is saved. Nothing has been proposed.", page_url(campaign))


def _show(request: SiteRequest, refusal: Refusal, campaign: Campaign | None) -> None:
    note_refusal(request, refusal, campaign)
    messages.error(request, refusal.detail)


def _url_of(request: SiteRequest, step: str) -> str:
    return f"{request.path}?{urlencode({**request.GET.dict(), 'step': step})}"


@extend_page_of(Segment)
@extend_page_of(Snapshot)
def campaign_link(request: SiteRequest, record: Segment | Snapshot) -> Iterator[Link]:
    segment = record.segment if isinstance(record, Snapshot) else record
    if OPERATOR.allows(request) and not segment.archived_at:
        url = f"{reverse('tenant:agents_campaign_new')}?segment={segment.pk}"
        yield Link("Build a campaign", url, primary=True)
