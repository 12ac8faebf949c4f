"""Why a mail did not go, and whose fault that is.

SMTP's codes do not say whether a refusal is about the recipient or about us: "550" in answer to a
recipient may mean no such user, a forbidden sender, a spent quota or a blocklist. So the enhanced
code (RFC 3463) and the words are read too, and anything that points at us is looked for first.
"""

import re
from enum import Enum, auto

from orders.connectors.mail import ADDRESS_REFUSED, DEFERRED


class Stage(Enum):
    GREETING = auto()
    SIGN_IN = auto()
    SENDER = auto()
    RECIPIENT = auto()
    CONTENT = auto()


class Failure(Exception):
    def __init__(self, reason: str, reply: str = "") -> None:
        """`reply` is the server's own words, without any address."""
        super().__init__(reason)
        self.reason, self.reply = reason, reply


class Misconfigured(Failure):
    """No mail can go until a person has changed something."""

    def __init__(self, reason: str, reply: str = "", *, may_be_this_mail: bool = False) -> None:
        """`may_be_this_mail` is for a rule that the server may apply to this recipient alone."""
        super().__init__(reason, reply)
        self.may_be_this_mail = may_be_this_mail


class Unavailable(Failure):
    """No mail can go for now."""


class Deferred(Failure):
    """This mail may go later."""


class Rejected(Failure):
    """This mail will never go, but others may."""


class ReplyLost(Failure):
    """The whole mail was handed over, and the server did not say whether it took it."""


RATE_LIMITED = "rate_limited"

_ADDRESS = re.compile(r"[^\s<>]*@[^\s<>]*")
_ENHANCED_CODE = re.compile(r"(?<![\d.])[45]\.(\d{1,3}\.\d{1,3})(?!\.?\d)")


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_MAILBOX_FULL = _any_of(
    r"(mailbox|inbox) (is )?(full|quota|size)", r"(user|recipient) (is )?over quota"
)
_QUOTA = _any_of(
    *("quota", r"\brate\b", "ratelimit", "throttl", "too many", r"\bcredits?\b"),
    *(
        r"(sending|daily|hourly|relay|message) limit",
        "limit (exceeded|reached)",
        "exceeded the max",
    ),
)
_BLOCKED = _any_of(
    *("spam", "block", "blacklist", "reputation", "policy", "banned", "abuse"),
    *(r"\b(rbl|dnsbl|spf|dkim|dmarc)\b", "your (account|ip|domain)"),
)
# In the order in which they are tried: a cause, its enhanced codes, and its words.
_OUR_FAULTS: tuple[tuple[str, set[str], re.Pattern[str]], ...] = (
    ("quota_exceeded", {"4.5"}, _QUOTA),
    ("relaying_denied", set(), _any_of(r"\brelay(?! recipient table)", "rcpthosts", "not local")),
    ("sign_in_needed", set(), _any_of(r"(?<!un)authenticat", r"\bauth\b", r"\b(log|sign) ?in\b")),
    (
        "sender_refused",
        {"1.7", "1.8"},
        _any_of("sender", "from.(address|header|field)", "mail from", "send ?as", "not verified"),
    ),
    ("blocked", set(), _BLOCKED),
)
_NO_SUCH_ADDRESS_CODES = {"1.1", "1.2", "1.3", "1.6", "1.10"}
_WHO = "(user|recipient|mailbox|address|account)"
_NO_SUCH_ADDRESS = _any_of(
    f"(no such|unknown|invalid|non-?existent) (local )?{_WHO}",
    f"{_WHO} (is |was )?(unknown|not found|unavailable|disabled)",
    f"{_WHO}.{{,40}}(does not|doesn't|no longer) exist",
)


def failure_of(stage: Stage, code: int, text: bytes) -> Failure:
    # An address such as spam@example.com must not be read as the server's words.
    words = _ADDRESS.sub("…", " ".join(text.decode(errors="replace").replace("\0", "").split()))
    reply = f"{code} {words}"[:300]
    status = found[1] if (found := _ENHANCED_CODE.search(words)) else ""
    about_one_mail = stage in (Stage.RECIPIENT, Stage.CONTENT)
    is_full = about_one_mail and (status == "2.2" or bool(_MAILBOX_FULL.search(words)))

    if not 500 <= code < 600:
        if _QUOTA.search(words) and not is_full:
            return Unavailable(RATE_LIMITED, reply)
        if about_one_mail and code != 421:
            return Deferred(DEFERRED, reply)
        return Unavailable("server_busy", reply)
    if stage is Stage.GREETING:
        return Misconfigured("blocked", reply)
    if stage is Stage.SIGN_IN:
        return Misconfigured("wrong_password", reply)
    if is_full:
        return Rejected("mailbox_full", reply)
    if code == 530:
        return Misconfigured("sign_in_needed", reply)
    for cause, statuses, pattern in _OUR_FAULTS:
        if status in statuses or pattern.search(words):
            in_doubt = about_one_mail and cause != "quota_exceeded"
            return Misconfigured(cause, reply, may_be_this_mail=in_doubt)
    if stage is Stage.SENDER:
        return Misconfigured("sender_refused", reply)
    if status.startswith("7."):
        return Misconfigured("blocked", reply, may_be_this_mail=True)
    # After the content, words such as "invalid address" may be about any header.
    if status in _NO_SUCH_ADDRESS_CODES or (
        stage is Stage.RECIPIENT and _NO_SUCH_ADDRESS.search(words)
    ):
        return Rejected(ADDRESS_REFUSED, reply)
    return Rejected("mail_rejected", reply)


_ADVICE = {
    "address_not_allowed": (
        "The server is on a private network, or is reached without encryption. Ask whoever runs "
        "Counterfoil to add it to OUTBOUND_ALLOWED_HOSTS."
    ),
    "unreachable": "Nothing answers at that server and port. Check both with your mail provider.",
    "connection_lost": (
        "The server hung up or did not answer. Port 465 usually needs TLS, and port 587 STARTTLS."
    ),
    "bad_certificate": (
        "The server's certificate could not be verified. Use the exact server name that your mail "
        "provider gives."
    ),
    "tls_failed": (
        "The server does not offer this kind of encryption. Port 465 usually needs TLS, and port "
        "587 STARTTLS."
    ),
    "wrong_password": (
        "The server did not accept the user name and password. Many providers want an app "
        "password or an SMTP key here, and not the password of your account."
    ),
    "sign_in_not_offered": "The server takes no password on this port. Try port 587 or 465.",
    "sign_in_needed": "The server sends mail only after signing in. Give a user name and password.",
    "sender_refused": (
        "The server will not send from this address. Verify it with your mail provider, or use "
        "the address of the account."
    ),
    "relaying_denied": (
        "The server will not pass mail on to other domains. Use your provider's server for "
        "outgoing mail, with a user name and password."
    ),
    "quota_exceeded": (
        "Your mail provider's sending limit is reached. Wait until it resets or have it raised, "
        "and consider a slower pace."
    ),
    "blocked": "The server blocks this mail, as spam or by a rule. Ask your mail provider why.",
    "many_failures": (
        "Several mails in a row were refused or got no answer, so the rest are held back. Look "
        "for the cause in your mail provider's log."
    ),
    RATE_LIMITED: "The server asks for a slower pace. Try again in a few minutes.",
}


def explain(failure: Failure) -> str:
    """What went wrong and what to do, for the owner of a shop."""
    advice = _ADVICE.get(failure.reason, "The server takes no mail at the moment.")
    return f"{advice} The server said: “{failure.reply}”" if failure.reply else advice
