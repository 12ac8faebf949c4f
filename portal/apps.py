from django.apps import AppConfig
from django.core import checks

from portal.deploy_checks import (
    check_database_guards,
    check_drills,
    check_mail,
    check_single_sign_on,
)
from portal.privacy.viewers import MASKS
from tenants.database.masking import COLUMN_MASKS


class PortalConfig(AppConfig):
    name = "portal"

    def ready(self) -> None:
        from orders.imports.signals import rows_loaded
        from orders.sales.signals import links_changed
        from orders.sync.signals import shop_synced
        from portal.dashboard.preparing import queue_figures

        for change in (rows_loaded, shop_synced, links_changed):
            change.connect(queue_figures)
        COLUMN_MASKS.update(MASKS)
        for check in (check_drills, check_mail, check_single_sign_on):
            checks.register(check, checks.Tags.security, deploy=True)
        checks.register(check_database_guards, checks.Tags.database, deploy=True)
