"""Last month's invented ad reports, in the platforms' own layouts."""

import io
from datetime import timedelta

from orders.ads.definitions import Answers
from orders.ads.services import import_ads
from tenants.accounts.actors import Actor
from tenants.accounts.models import Store

_GOOGLE = """Campaign report
{first:%d %B %Y} - {last:%d %B %Y}
Campaign status,Campaign,Currency code,Clicks,Impr.,Cost,Conversions,Conv. value
Enabled,Shopping,{currency},742,"41,200",689.40,38.50,"1,962.00"
Enabled,Brand search,{currency},318,"4,870",143.85,27.00,"1,410.50"
Total: Account, --,{currency},"1,060","46,070",833.25,65.50,"3,372.50"
"""
_META = """Reporting starts,Reporting ends,Campaign name,Attribution setting,Results,\
Result indicator,Impressions,Link clicks,Amount spent ({currency})
{first},{last},New arrivals,7-day click or 1-day view,44,actions:omni_purchase,52300,611,572.18
{first},{last},Retargeting,7-day click or 1-day view,19,actions:omni_purchase,8900,204,151.60
{first},{last},Awareness,-,18400,reach,21050,37,90
"""


def add_ad_reports(actor: Actor, store: Store) -> None:
    """Imports both reports. Google's is left with unanswered questions, to show that page."""
    last = store.today().replace(day=1) - timedelta(1)
    for name, text, answers in (
        ("Campaign report.csv", _GOOGLE, Answers(conversion="purchase")),
        ("Meta campaigns.csv", _META, Answers(timezone=store.timezone)),
    ):
        content = text.format(first=last.replace(day=1), last=last, currency=store.currency)
        file = io.BytesIO(content.encode())
        import_ads(actor=actor, store=store, file=file, name=name, answers=answers)
