"""The page that copies a campaign. It asks where to, and then what must differ there."""

from collections.abc import Iterator

from django import forms
from django.http import HttpResponseBase

from agents.campaigns.models import Campaign
from portal.portfolio.copy_form import CopyForm
from portal.portfolio.copying import Destination, copy_campaign, destinations_of
from tenants.access.entering import entered_as
from tenants.base.refusals import Forbidden
from tenants.web.filters import page_url
from tenants.web.middleware import TenantUrlconf
from tenants.web.pages import OPERATOR, done, form_page, posted, render_page
from tenants.web.registry import Link, SiteRequest, extend_page_of
from tenants.web.sites import tenant_site


@tenant_site.page(
    "agents/campaign/<object_id>/copy/", "agents_campaign_copy", OPERATOR, of=Campaign
)
def copy_page(request: SiteRequest, campaign: Campaign) -> HttpResponseBase:
    member = request.member
    assert member
    campaign = Campaign.objects.select_related("store__tenant", "segment").get(pk=campaign.pk)
    destinations = {one.key: one for one in destinations_of(member.user)}
    page = {"record": campaign, "crumbs": tenant_site.get_model_admin(Campaign).crumbs(campaign)}
    if "to" not in request.GET:
        page |= {"title": "Copy this campaign", "form": _where_form(campaign, destinations)}
        return render_page(request, "portal/copy_where.html", page)
    if not (to := destinations.get(request.GET["to"])):
        raise Forbidden(
            "denied_scope", "You cannot build a campaign in that store. Choose another."
        )
    with entered_as(to.member):
        form = CopyForm(campaign, to.store, **posted(request))
        form.full_clean()

    def copy(form: CopyForm) -> str:
        names = {key: form.cleaned_data[key] for key in ("name", "segment_name")}
        made = copy_campaign(
            member=member, campaign=campaign, to=to, rules=form.rules, arms=form.arms, **names
        )
        url = TenantUrlconf(to.member.tenant.slug).reverse("agents_campaign_change", made.pk)
        return done(
            request, f"This is the copy, in {to.store}. It is a draft, and sends nothing yet.", url
        )

    return form_page(
        request,
        form,
        copy,
        title=f"Copy to {to.store}",
        submit="Copy as a draft",
        template="portal/copy_campaign.html",
        to=to,
        **page,
    )


def _where_form(campaign: Campaign, destinations: dict[str, Destination]) -> forms.Form:
    groups: dict[str, list[tuple[str, str]]] = {}
    for key, to in destinations.items():
        note = "its own store" if to.store == campaign.store else to.store.currency
        groups.setdefault(str(to.member.tenant), []).append((key, f"{to.store} ({note})"))
    form = forms.Form()
    form.fields["to"] = forms.ChoiceField(
        label="To which store?",
        choices=[("", "Choose a store"), *groups.items()],
        help_text="These are the stores in which you may build a campaign. A client that requires "
        "a second factor is listed once you have one.",
    )
    return form


@extend_page_of(Campaign)
def copy_link(request: SiteRequest, campaign: Campaign) -> Iterator[Link]:
    if OPERATOR.allows(request):
        yield Link("Copy to another store", page_url(campaign, "copy"))
