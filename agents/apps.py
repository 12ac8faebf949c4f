from django.apps import AppConfig


class AgentsConfig(AppConfig):
    name = "agents"

    def ready(self) -> None:
        from agents.execution.voiding import review_codes_after_import
        from orders.imports.signals import rows_loaded

        rows_loaded.connect(review_codes_after_import)
