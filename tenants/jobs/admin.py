from tenants.jobs.queries import nobody_is_working
from tenants.web import registry
from tenants.web.registry import Banner, SiteRequest


def no_worker_banner(request: SiteRequest) -> Banner | None:
    if nobody_is_working():
        return Banner(
            "Work is waiting for a worker. Nothing is lost. If none is running, start Counterfoil "
            "with its serve command.",
            "warn",
        )
    return None


registry.banners.append(no_worker_banner)
