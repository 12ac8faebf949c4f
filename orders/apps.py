from django.apps import AppConfig


class OrdersConfig(AppConfig):
    name = "orders"

    def ready(self) -> None:
        from orders.connectors.signals import sync_wanted
        from orders.sync.schedule import sync_soon

        sync_wanted.connect(sync_soon)
