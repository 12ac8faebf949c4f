import orders.ads.admin
import orders.connectors.admin
import orders.connectors.webhook.admin
import orders.experiments.admin
import orders.forecast.admin
import orders.identity.admin
import orders.identity.timeline
import orders.imports.admin
import orders.imports.quarantine_admin
import orders.metrics.admin
import orders.products.admin
import orders.returns.admin
import orders.sales.admin
import orders.sales.search_admin
import orders.segments.admin
import orders.sync.admin
import orders.value.admin  # noqa: F401
