from django.apps import AppConfig


class OrdersConfig(AppConfig):
    name = "orders"

    def ready(self) -> None:
        from orders.connectors.signals import sync_wanted
        from orders.imports.signals import synced_numbers_wanted
        from orders.sync.queries import synced_numbers
        from orders.sync.schedule import sync_soon

        sync_wanted.connect(sync_soon)
        synced_numbers_wanted.connect(synced_numbers)
