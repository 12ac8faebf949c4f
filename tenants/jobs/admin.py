from tenants.jobs.broker import broker_is_reachable
from tenants.jobs.queries import nobody_is_working
from tenants.web import registry
from tenants.web.registry import Banner, SiteRequest


def no_worker_banner(request: SiteRequest) -> Banner | None:
    if nobody_is_working():
        if not broker_is_reachable():
            return Banner(
                "Work is waiting, because Redis is unavailable. Nothing is lost: it starts by "
                "itself once Redis is back.",
                "warn",
            )
        return Banner(
            "Work is waiting for a worker. Nothing is lost. If none is running, start Counterfoil "
            "with its serve command.",
            "warn",
        )
    return None


registry.banners.append(no_worker_banner)
