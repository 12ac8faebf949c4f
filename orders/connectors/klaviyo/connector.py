from urllib.parse import urlsplit

from orders.connectors.base import Handler, Remark
from orders.connectors.failures import Failure
from orders.connectors.klaviyo.client import Client, api_url, explain
from orders.connectors.klaviyo.events import create_metric, find_events, send_events
from orders.connectors.klaviyo.flows import METRIC, NEEDS_A_FLOW, live_flows
from orders.connectors.klaviyo.form import KlaviyoForm
from orders.connectors.klaviyo.profiles import ADDRESSES_A_REQUEST, read_profiles
from orders.connectors.klaviyo.source import KlaviyoSource
from orders.connectors.mail import SEND_MAIL, MailConnector


class KlaviyoConnector(MailConnector):
    kind = "klaviyo"
    label = "Klaviyo"
    summary = "Gives each person's code to a flow that you build there, and reads opt-outs back."
    form = KlaviyoForm
    source = KlaviyoSource
    handlers = {SEND_MAIL: Handler(send_events, find_events)}
    batch_size = ADDRESSES_A_REQUEST
    required_secrets = ("api_key",)
    adds_unsubscribe_link = True

    @property
    def address(self) -> str:
        return urlsplit(api_url(self.connection)).netloc

    def check(self) -> list[Remark]:
        client = Client(self.connection)
        try:
            read_profiles(client)
            create_metric(client)
            flows = live_flows(client)
        except Failure as failure:
            return [Remark("error", failure.reason, explain(failure))]
        works = Remark("ok", "connected", "Klaviyo takes events, and shows who has opted out.")
        if flows is None:
            advice = (
                "This key cannot read Metrics and Flows, so make sure of that yourself. Without "
                "such a flow, a campaign's mails count as sent and reach nobody."
            )
            return [works, Remark("warning", "flows_not_read", f"{NEEDS_A_FLOW} {advice}")]
        if not flows:
            advice = "Build one in Klaviyo, and check again. A campaign's mails wait until then."
            return [works, Remark("warning", "no_flow", f"{NEEDS_A_FLOW} {advice}")]
        names = ", ".join(f"“{name}”" for name in flows)
        return [works, Remark("ok", "flow_live", f"The metric “{METRIC}” triggers {names}.")]
