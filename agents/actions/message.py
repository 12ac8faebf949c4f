"""The text of a campaign's mail, and how its placeholders are filled in.

This is substitution in one pass, and no template language: a value is never read for placeholders.
"""

import re
from collections.abc import Mapping
from typing import Annotated

from pydantic import StringConstraints, field_validator

from tenants.base.schemas import StrictSchema

PLACEHOLDERS = ("first_name", "code", "offer", "expires_on", "shop")
# These have no value in an arm without an offer.
OFFER_PLACEHOLDERS = frozenset({"code", "offer", "expires_on"})
MAX_SUBJECT, MAX_BODY = 150, 5000

_PLACEHOLDER = re.compile(r"\{\{ *(" + "|".join(PLACEHOLDERS) + r") *\}\}")
# Mail tools write their tags as {{ x }}, {% x %} or *|X|*, and {code} is an easy slip.
_OTHER_TAG = re.compile(r"\{\{|\}\}|\{%|\*\|\w+\|\*|\{ *(" + "|".join(PLACEHOLDERS) + r") *\}")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")

_NAME = r"\{\{ *first_name *\}\}"
_NAME_AFTER_DEAR = re.compile(rf"\b([Dd]ear) +{_NAME}")
_NAME_OPENING_A_LINE = re.compile(rf"^{_NAME}[ ,:!]*(.?)", re.MULTILINE)
_NAME_IN_A_LINE = re.compile(rf",? *{_NAME}")


class Message(StrictSchema):
    subject: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_SUBJECT)
    ]
    body: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_BODY)
    ]

    @field_validator("subject")
    @classmethod
    def _one_line(cls, subject: str) -> str:
        if "\n" in subject or "\r" in subject:
            raise ValueError("A subject is one line")
        return _checked(subject)

    @field_validator("body")
    @classmethod
    def _plain_line_ends(cls, body: str) -> str:
        """A browser sends CRLF, and the same text must give the same digest."""
        return _checked(re.sub(r"\r\n?", "\n", body))

    @property
    def placeholders(self) -> frozenset[str]:
        return frozenset(_PLACEHOLDER.findall(f"{self.subject}\n{self.body}"))

    @property
    def needs_an_offer(self) -> bool:
        return not self.placeholders.isdisjoint(OFFER_PLACEHOLDERS)


def fill(text: str, values: Mapping[str, str]) -> str:
    """Without a first name, "Hi {{first_name}}," becomes "Hi,"."""
    if not values["first_name"]:
        text = _NAME_AFTER_DEAR.sub(r"\1 customer", text)
        text = _NAME_OPENING_A_LINE.sub(lambda found: found[1].upper(), text)
        text = _NAME_IN_A_LINE.sub("", text)
    return _PLACEHOLDER.sub(lambda found: values[found[1]], text)


def _checked(text: str) -> str:
    if _CONTROL.search(text):
        raise ValueError("It has a control character. Type it again as plain text")
    if _OTHER_TAG.search(_PLACEHOLDER.sub(" ", text)):
        known = ", ".join("{{" + name + "}}" for name in PLACEHOLDERS)
        raise ValueError(f"It has an unknown placeholder. These can be filled in: {known}")
    return text
