from django.apps import AppConfig
from django.db.models.signals import post_migrate

from tenants.base import tenant_cache
from tenants.database.guards import install_guards


class TenantsConfig(AppConfig):
    name = "tenants"

    def ready(self) -> None:
        post_migrate.connect(install_guards, sender=self)
        post_migrate.connect(tenant_cache.clear_all, sender=self)
