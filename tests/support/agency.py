"""Small shops whose figures can be worked out by hand, for the portfolio and the client report."""

import html
from datetime import date

from django.utils.html import strip_tags

from agents.models import Receipt
from tests.support import campaigns
from tests.support.shop import coupon, work

DANA = "dana@agency.test"
ORDERS = """order_id,customer_id,email,name,placed_at,total,currency
1,a,mira@example.test,Mira Okafor,2026-06-01,20.00,USD
2,a,mira@example.test,Mira Okafor,2026-06-20,20.00,USD
3,b,tomas@example.test,Tomas Varga,2026-07-10,60.00,USD
4,a,mira@example.test,Mira Okafor,2026-07-25,20.00,USD
5,c,yuki@example.test,Yuki Tanaka,2026-08-15,30.00,USD
6,,,,2026-08-15,7.00,EUR
"""


def text_of(page):
    """The words of a response or of a file's content, as a reader sees them."""
    markup = page if isinstance(page, str) else page.text
    body = markup.rpartition("</style>")[2] if "cf-report" in markup else markup
    return " ".join(
        html.unescape(strip_tags(body.replace("<t", " <t").replace("<p", " <p"))).split()
    )


def measured_campaign(shop, time_machine, name="Win-back"):
    """Sent on 1 September to 60, with 60 held out. 45 of them buy for 20.00, and 5 of the holdout.

    Ten of those orders use their code of 0.50. It is 2 October afterwards.
    """
    time_machine.move_to(date(2026, 9, 1))
    arms = [campaigns.arm("Fifty cents", coupon(50))]
    made = campaigns.campaign(shop, campaigns.audience(shop, 120), arms, name, holdout_percent=50)
    drawn = campaigns.groups(shop, campaigns.send(shop, made).proposal)
    treated, held = ([ref for ref in drawn if drawn[ref] == group] for group in (0, None))
    codes = dict(Receipt.objects.values_list("customer__external_id", "code"))
    rows = [f"X{ref},{ref},2026-09-05,20.00,{codes[ref]},0.50" for ref in treated[:10]]
    rows += [f"X{ref},{ref},2026-09-05,20.00,," for ref in treated[10:45] + held[:5]]
    time_machine.move_to(date(2026, 10, 2))
    header = "order_id,customer_id,placed_at,total,discount_code,discount"
    shop.load("\n".join([header, *rows, "last,,2026-10-02,1.00,,"]))
    work()
    return made
