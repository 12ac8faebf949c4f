"""The menus of both sites, in the order shown. To add a tab, add a line.

A route is a page's address under /t/<slug>/ or /admin/. A person sees a tab only if their role may
open its page. A list takes its title from its tab. A menu has at most ten entries.
"""

from tenants.web.menu import Entry, Menu, Tab
from tenants.web.sites import staff_site, tenant_site

_FIGURES = (
    Tab("Overview", "figures/"),
    Tab("Customer value", "figures/value/", also=("figures/at-risk/",)),
    Tab("Forecast", "figures/forecast/"),
    Tab("Products", "products/"),
    Tab("Repeat rate", "repeat-rate/"),
    Tab("Client report", "report/"),
)
_CUSTOMERS = (
    Tab("Customers", "orders/customer/", also=("search/",)),
    Tab("Orders", "orders/order/"),
    Tab("Segments", "orders/segment/", also=("orders/snapshot/", "orders/snapshotmember/")),
    Tab("Erased shoppers", "orders/erasure/"),
)
_CAMPAIGNS = (
    Tab("Campaigns", "agents/campaign/"),
    Tab("Proposals", "agents/proposal/"),
    Tab("Carried out", "agents/execution/", also=("agents/receipt/", "agents/mail/")),
    Tab("Results", "results/"),
    Tab("Schedules", "agents/schedule/"),
    Tab("Unknown outcomes", "unknown-outcomes/"),
    Tab("Ad reports", "orders/adreport/"),
)
_INBOX = (
    Tab(
        "Inbox",
        "agents/conversation/",
        also=("agents/supportmessage/", "agents/escalation/", "agents/replymail/", "orders/claim/"),
    ),
    Tab("Delivery dates", "orders/delivery/"),
    Tab("Returns policy", "returns-policy/"),
)
_ASK = (
    Tab("Ask", "ask/"),
    Tab("Answers", "agents/run/"),
    Tab("Documents", "agents/knowledgedocument/"),
    Tab("Notes", "agents/note/"),
    Tab("Safety", "agents/alert/"),
)
_DATA = (
    Tab("Imports", "orders/import/"),
    Tab("Quarantine", "orders/quarantinedrow/"),
    Tab("Possible matches", "orders/candidate/"),
    Tab("Catalogue", "orders/product/"),
)
_SETTINGS = (
    Tab("Stores", "tenants/store/", also=("margin/",)),
    Tab(
        "Connections",
        "orders/connection/",
        also=("sync/", "orders/webhookdelivery/", "agents/event/"),
    ),
    Tab("Budgets", "budgets/"),
    Tab("Policy", "policy/"),
    Tab("Members", "tenants/member/"),
    Tab("API keys", "tenants/apikey/"),
    Tab("Audit log", "tenants/auditentry/"),
)


def _page(label: str, icon: str, route: str) -> Entry:
    return Entry(label, icon, (Tab(label, route),))


tenant_site.menu = Menu(
    (
        _page("Home", "home", ""),
        Entry("Figures", "monitoring", _FIGURES, keeps=("store", "as_of", "months")),
        Entry("Customers", "group", _CUSTOMERS),
        Entry("Campaigns", "campaign", _CAMPAIGNS),
        Entry("Inbox", "inbox", _INBOX),
        Entry("Ask", "forum", _ASK),
        Entry("Data", "upload_file", _DATA),
        Entry("Settings", "settings", _SETTINGS),
        _page("Emergency stop", "front_hand", "write-stop/"),
    )
)
staff_site.menu = Menu(
    (
        Entry("Home", "home", (Tab("Home", "", also=("remove-demo/",)),)),
        _page("Set up your shop", "add_business", "set-up/"),
        _page("Tenants", "storefront", "tenants/tenant/"),
        _page("Logins", "person", "tenants/user/"),
        _page("Operations", "monitor_heart", "operations/"),
        _page("Platform log", "history", "tenants/auditentry/"),
        _page("Evaluations", "science", "evals/"),
        _page("Emergency stop", "front_hand", "write-stop/"),
    )
)
