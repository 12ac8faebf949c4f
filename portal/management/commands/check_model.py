from typing import Any

from agents.providers.check import check_model
from portal.management.base import ProductCommand, Result


class Command(ProductCommand):
    help = "Has the configured model call a tool and answer, and says what is wrong if it fails."

    def run(self, **options: Any) -> Result:
        return check_model()

    def show(self, result: Result) -> None:
        self.console.print("{model} at {host} answered in {seconds} seconds.".format(**result))
        if not result["called_tool"]:
            warning = "It did not call the tool that it was asked to. The agent needs tool calls."
            self.console.print(warning, style="yellow")
        if not result["price_known"]:
            warning = "Its price is not known, so a cost limit blocks it. MODEL_PRICE sets one."
            self.console.print(warning, style="yellow")
