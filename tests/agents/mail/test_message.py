import pytest
from pydantic import ValidationError

from agents.actions.message import Message, fill

VALUES = {"first_name": "Ada", "code": "CF1", "offer": "5 off", "expires_on": "May", "shop": "Elm"}


@pytest.mark.parametrize(
    "fields",
    [
        {"body": "Hi {{last_name}}"},
        {"body": "Hi {{first_name|upper}}"},
        {"body": "Hi {{first_name}"},
        {"body": "Use {code}"},
        {"body": "Use {{{code}}}{{"},
        {"body": "{% if code %}x{% endif %}"},
        {"body": "Hi *|FNAME|*"},
        {"body": "a\x00b"},
        {"body": " \n"},
        {"body": "x" * 5001},
        {"subject": "Hello\nBcc: someone@example.com"},
        {"subject": "Hello\u2028there"},
        {"subject": "{{CODE}}"},
        {"subject": "x" * 151},
    ],
)
def test_a_message_that_would_reach_a_shopper_broken_is_refused(fields):
    with pytest.raises(ValidationError):
        Message(**{"subject": "Hello", "body": "Hello"} | fields)


def test_a_browsers_line_ends_give_the_same_message():
    assert Message(subject="a", body="b\r\n\r\nc") == Message(subject="a", body="b\n\nc")


def test_a_message_knows_whether_it_needs_an_offer():
    assert Message(subject="Until {{ expires_on }}", body="Hi").needs_an_offer
    assert not Message(subject="{{shop}}", body="Hi {{first_name}} {smile}").needs_an_offer


def test_a_value_is_never_read_for_placeholders():
    filled = fill("Hi {{first_name}}, {{ code }}", VALUES | {"first_name": r"{{code}}\1"})
    assert filled == r"Hi {{code}}\1, CF1"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hi {{first_name}},\n\nWelcome", "Hi,\n\nWelcome"),
        ("Dear {{first_name}},", "Dear customer,"),
        ("{{first_name}}, we miss you", "We miss you"),
        ("{{first_name}}, {{offer}} for you", "5 off for you"),
        ("We miss you, {{first_name}}!", "We miss you!"),
    ],
)
def test_a_greeting_reads_well_without_a_name(text, expected):
    assert fill(text, VALUES | {"first_name": ""}) == expected
