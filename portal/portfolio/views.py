from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from agents.controls.write_stop import platform_stop
from agents.results.earnings import RECENT_DAYS
from portal.portfolio.clients import clients_of
from tenants.web.outside import theme
from tenants.web.sessions import signed_in_user

_PERIODS = {"1": "Latest month", "3": "3 months", "12": "12 months"}
_WAITING_UNFOLDED = 6


@require_safe
@never_cache
def portfolio(request: HttpRequest) -> HttpResponse:
    """It is outside every scope, so its template can read nothing more from a tenant."""
    if not (user := signed_in_user(request)):
        return redirect_to_login(request.get_full_path())
    if (months := request.GET.get("months", "1")) not in _PERIODS:
        return redirect("portfolio")
    if not (clients := clients_of(user, int(months))):
        return redirect("start")
    waiting = [(client.member.tenant, item) for client in clients for item in client.waiting]
    waiting.sort(key=lambda pair: pair[1].order)
    context = {
        "title": "Portfolio",
        "all_stopped": platform_stop() is not None,
        "clients": clients,
        "waiting": waiting[:_WAITING_UNFOLDED],
        "folded": waiting[_WAITING_UNFOLDED:],
        "periods": _PERIODS,
        "months": months,
        "recent_days": RECENT_DAYS,
    }
    return render(request, "portal/portfolio.html", theme() | context)
