from django.apps import AppConfig


class OrdersConfig(AppConfig):
    name = "orders"

    def ready(self) -> None:
        from orders.connectors.signals import connection_paused, sync_wanted
        from orders.forecast.refreshing import queue_forecasts
        from orders.imports.signals import rows_loaded, synced_numbers_wanted
        from orders.sales.signals import links_changed
        from orders.sync.outages import report_pause
        from orders.sync.queries import synced_numbers
        from orders.sync.schedule import sync_soon
        from orders.sync.signals import shop_synced

        sync_wanted.connect(sync_soon)
        connection_paused.connect(report_pause)
        synced_numbers_wanted.connect(synced_numbers)
        for change in (rows_loaded, shop_synced, links_changed):
            change.connect(queue_forecasts)
