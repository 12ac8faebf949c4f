"""Turns an arm's message into one person's mail, as plain text and as HTML."""

import re
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from html import escape

from django.utils.dateformat import format as format_date

from agents.actions.base import CampaignAction
from agents.actions.codes import DiscountCode
from agents.actions.message import Message, fill
from agents.ledger.models import Execution
from agents.mail.links import token_for, unsubscribe_url
from agents.mail.models import Mail
from agents.mail.names import first_name_in
from orders.connectors.capabilities import caps_allowance
from orders.connectors.mail import Mail as OutgoingMail
from orders.connectors.models import Connection
from tenants.accounts.models import Store

_BETWEEN_PARAGRAPHS = re.compile(r"\n\s*\n")
_WEB_ADDRESS = re.compile(r"""(https?://[^\s<>"]*[^\s<>"'.,;:!?)\]])""")

# Mail programs drop style sheets, so every style is inline.
_PAGE = (
    '<!doctype html>\n<html><head><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    "<title>{subject}</title></head>\n"
    '<body style="margin:0;padding:24px 12px;background:#f4f4f5">\n'
    '<div style="max-width:560px;margin:0 auto;overflow-wrap:anywhere;color:#18181b;'
    'font:16px/1.55 Helvetica,Arial,sans-serif">\n'
    '<div style="padding:28px 28px 12px;background:#ffffff;border-radius:8px">\n'
    '<p dir="auto" style="margin:0 0 20px;font-size:20px;font-weight:bold">{shop}</p>\n'
    "{paragraphs}\n</div>\n"
    '<p style="margin:16px 28px;font-size:13px;color:#52525b">{footer}</p>\n'
    "</div>\n</body></html>\n"
)
_PARAGRAPH = '<p dir="auto" style="margin:0 0 16px">{}</p>'
_CODE = (
    '<p style="margin:0 0 16px;padding:14px;border:2px dashed #a1a1aa;border-radius:6px;'
    'text-align:center;font:bold 20px Menlo,Consolas,monospace">{}</p>'
)


@dataclass(frozen=True)
class Template:
    """What all the mails of one arm have in common."""

    store: Store
    message: Message
    offer: str = ""  # in words
    postal_address: str = ""
    campaign: str = ""
    arm: str = ""

    def render(
        self, *, to: str, name: str, code: str, expires_on: date | None, unsubscribe: str
    ) -> OutgoingMail:
        first_name, last_day = first_name_in(name), _in_words(expires_on) if expires_on else ""
        shop = " ".join(self.store.name.split())
        values = {
            "first_name": first_name,
            "code": code,
            "offer": self.offer,
            "expires_on": last_day,
            "shop": shop,
        }
        subject = fill(self.message.subject, values).strip() or shop
        body = fill(self.message.body, values).strip()
        if code and code not in body:
            body += f"\n\nYour code for {self.offer}:\n\n{code}"
        terms = f"Your code is for {self.offer}. It works once, until the end of {last_day}."
        footer = [
            *([terms] if code else []),
            f"You get this mail because you agreed to hear from {shop}.",
            *([self.postal_address] if self.postal_address else []),
        ]
        text_footer = [*footer, f"Unsubscribe: {unsubscribe}"] if unsubscribe else footer
        return OutgoingMail(
            to=to,
            name=name,
            first_name=first_name,
            subject=subject,
            text="\n".join([body, "", "-- ", *text_footer, ""]),
            html=_html(subject, shop, body, code, footer, unsubscribe),
            unsubscribe_url=unsubscribe,
            code=code,
            offer=self.offer,
            expires_on=expires_on,
            campaign=self.campaign,
            arm=self.arm,
        )

    def render_for(self, mail: Mail, address: str, *, with_link: bool = True) -> OutgoingMail:
        token = token_for(self.store, mail.customer_id, mail.pk, address)
        return self.render(
            to=address,
            name=mail.customer.name,
            code=mail.receipt.code,
            expires_on=mail.receipt.expires_on,
            unsubscribe=unsubscribe_url(token) if with_link else "",
        )


def templates_of(execution: Execution, postal_address: str) -> dict[int, Template]:
    """By arm, for the arms that have a message."""
    proposal = execution.proposal
    return {
        index: Template(
            execution.store,
            arm.message,
            offer_in_words(arm.offer, proposal.currency, execution.connection),
            postal_address,
            proposal.action["name"],
            arm.name,
        )
        for index, arm in enumerate(proposal.parsed_arms)
        if arm.message
    }


def offer_in_words(offer: CampaignAction | None, currency: str, shop: Connection | None) -> str:
    """Blank if it has no code. It names a cap on the discount only if the shop applies one."""
    if not isinstance(offer, DiscountCode):
        return ""
    return offer.wording(currency, capped=caps_allowance(shop, offer.kind))


@lru_cache(100)
def _in_words(day: date) -> str:
    return format_date(day, "j F Y")


def _html(subject: str, shop: str, body: str, code: str, footer: list[str], link: str) -> str:
    paragraphs = [
        _CODE.format(escape(code)) if code and text == code else _PARAGRAPH.format(_linked(text))
        for text in map(str.strip, _BETWEEN_PARAGRAPHS.split(body))
    ]
    lines = [_escaped(line) for line in footer]
    if link:
        lines.append(f'<a href="{escape(link)}" style="color:#52525b">Unsubscribe</a>')
    return _PAGE.format(
        subject=escape(subject),
        shop=escape(shop),
        paragraphs="\n".join(paragraphs),
        footer="<br>\n".join(lines),
    )


def _linked(text: str) -> str:
    """A web address becomes a link that shows where it leads. All else stays text."""
    parts = map(_escaped, _WEB_ADDRESS.split(text))
    return "".join(
        f'<a href="{part}">{part}</a>' if position % 2 else part
        for position, part in enumerate(parts)
    )


def _escaped(text: str) -> str:
    return escape(text).replace("\n", "<br>\n")
