"""The text that a viewer may read. Any text or JSON column that is not listed here is hidden."""

import re
from collections.abc import Callable
from typing import Any

from agents.harness.redaction import throughout, without_contacts
from tenants.database.masking import HIDDEN, Mask, hide

# A code with a prefix of its own is known only in capitals, or long words would be taken for one.
_ISSUED_CODE = re.compile(
    r"\b(?:(?i:CF[2-9A-Z]{12})|[A-Z0-9][A-Z0-9_-]{0,19}(?!\d{12})[2-9A-HJ-NP-Z]{12})\b"
)
# A phone number with its area code has 10 to 12 digits. Shopify's customer ids have 13.
_BARE_PHONE = re.compile(r"(?<![\w.,])\d{10,12}(?![\w-])")
_ONLY_A_PHONE = re.compile(r"\(?\d(?:[ ()./-]{0,2}\d){9,11}")


def _identifier(value: Any) -> Any:
    """Masks an id, status code or order number. Digits stay, as a SKU can look like a phone."""
    return throughout(value, lambda text: without_contacts(text) if "@" in text else text)


def _label(value: Any) -> Any:
    """Masks a name or title, in which someone may have typed a contact detail or a code."""

    def clean(text: str) -> str:
        return _ISSUED_CODE.sub(HIDDEN, _BARE_PHONE.sub("[phone]", without_contacts(text)))

    return throughout(value, clean)


def _customer_id(value: Any) -> Any:
    """Some shops use the e-mail address or the phone number as the customer's id."""
    is_contact = _label(value) != value or _ONLY_A_PHONE.fullmatch(str(value))
    return HIDDEN if is_contact else value


def _reference(value: Any) -> Any:
    """A shop may answer with the coupon's code as its reference."""
    return throughout(_identifier(value), lambda text: _ISSUED_CODE.sub(HIDDEN, text))


def _arms(arms: Any) -> Any:
    """A campaign's arms, without the text of their messages."""
    return [
        {**_label(arm), "offer": _identifier(arm["offer"]), "message": hide(arm["message"])}
        for arm in arms or ()
    ]


def _only(*keys: str) -> Mask:
    """Makes a mask for JSON that hides all text, except under these keys."""
    return _by_key(lambda key: key in keys, there=_identifier, elsewhere=hide)


def _all_but(*keys: str) -> Mask:
    """Makes a mask for JSON that shows all text, except under these keys."""
    return _by_key(lambda key: key in keys, there=hide, elsewhere=_identifier)


def _by_key(is_listed: Callable[[str], bool], *, there: Mask, elsewhere: Mask) -> Mask:
    def mask(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: (there if is_listed(key) else mask)(inner) for key, inner in value.items()}
        return [mask(inner) for inner in value] if isinstance(value, list) else elsewhere(value)

    return mask


_IDENTIFIERS = {
    "tenants.AuditEntry": "actor via action target data previous_hash hash",
    "tenants.AuditHead": "hash",
    "tenants.Job": "task queue",
    "tenants.KeyedRequest": "key fingerprint",
    "tenants.Store": "code currency timezone",
    "orders.AdReport": "file_sha256 timezone currency attribution_windows conversion_kinds sources",
    "orders.AdRow": "campaign detail attribution_window conversion_kind",
    "orders.Candidate": "findings",
    "orders.Claim": "order_number kind currency key",
    "orders.ClaimedUnit": "name replacement_sku",
    "orders.Connection": "kind paused",
    "orders.Coupon": "currency",
    "orders.CustomerTag": "tag",
    "orders.Delivery": "order_number",
    "orders.Erasure": "alias",
    "orders.Forecast": "version problem backtest",
    "orders.Import": "file_sha256 code series",
    "orders.LastMatching": "fingerprint",
    "orders.Order": "number currency",
    "orders.OrderLine": "sku product variant category",
    "orders.Product": "sku external_id name variant category",
    "orders.QuarantinedRow": "reason",
    "orders.RefundEntry": "order_number key currency",
    "orders.RefundQuote": "order_number units",
    "orders.RemovedOrder": "number",
    "orders.Segment": "rules",
    "orders.Sync": "feeds_left code",
    "orders.SyncedOrder": "number record_id",
    "orders.SyncedRefund": "order_number record_id key pieces",
    "orders.WebhookDelivery": "webhook_id event origin reason",
    "agents.BlockedCall": "tool code via",
    "agents.Budget": "currency",
    "agents.Conversation": "ticket",
    "agents.ConversationRequest": "told",
    "agents.DocumentPassage": "vector_model",
    "agents.Escalation": "code order_number source",
    "agents.Event": "type reason",
    "agents.Execution": "held_for cancelled_for",
    "agents.KnowledgeDocument": "sha256",
    "agents.CodeRemoval": "reason",
    "agents.Mail": "reason",
    "agents.Mailing": "counts held_for cancelled_for",
    "agents.MailboxCursor": "problem",
    "agents.Policy": "allowed_tags",
    "agents.Proposal": "order_number baseline currency digest proposed_via decided_as",
    "agents.Receipt": "kind reason currency",
    "agents.ReplyMail": "reason",
    "agents.Run": "model prompt_version playbook inputs code proposals",
    "agents.Schedule": "playbook problem_code",
    "agents.StandingApproval": "campaign_digest given_as",
    "agents.SupportMessage": "actions",
}
_LABELS = {
    "tenants.Store": "name former_names",
    "orders.AdReport": "file_name skipped notes",
    "orders.Customer": "name city region country shop_tags consent_source",
    "orders.ConsentEvent": "source",
    "orders.Import": "file_name options reading detected skipped",
    "orders.Segment": "name",
    "agents.Campaign": "name",
    "agents.DocumentPassage": "heading text",
    "agents.KnowledgeDocument": "title file_name",
    "agents.Proposal": "not_covered_because",
    "agents.Schedule": "stop_reason problem",
    "agents.WriteStop": "reason",
}

MASKS: dict[str, Mask] = {
    **{
        f"{model}.{column}": mask
        for mask, models in ((_identifier, _IDENTIFIERS), (_label, _LABELS))
        for model, columns in models.items()
        for column in columns.split()
    },
    "orders.Customer.external_id": _customer_id,
    "orders.Connection.remarks": _only("level", "code"),
    "orders.Connection.settings": _only(
        *("origin", "shop", "actions", "after_lost_reply", "host", "security", "api_url"),
        *("imap_host", "smtp_host", "smtp_security", "authserv_id", "events"),
    ),
    "orders.OrderVersion.content": _all_but("discount_code"),
    "agents.Campaign.arms": _arms,
    "agents.Proposal.arms": _arms,
    "agents.Proposal.action": _all_but("defect_quote", "reason"),
    "agents.Proposal.terms": _all_but("exception_reason", "detail"),
    "agents.Receipt.reference": _reference,
    "agents.RunStep.content": _only(
        *("id", "call_id", "name", "tool", "finish", "ending", "error", "store", "status"),
        *("snapshot", "proposal", "escalation", "as_of", "data_runs_to", "currency", "total"),
        *("rules", "action", "definition", "metric_version"),
    ),
}
