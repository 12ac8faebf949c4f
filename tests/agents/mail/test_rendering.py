from datetime import date
from html.parser import HTMLParser

import pytest

from agents.actions.message import Message
from agents.mail.names import first_name_in
from agents.mail.rendering import Template
from tenants.accounts.models import Store

MARKUP = '<img src=x onerror="a()">&amp;'


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "a":
            self.links.append(dict(attributes)["href"])
            assert dict(attributes).keys() <= {"href", "style"}

    def handle_data(self, data):
        self.text += data


def render(body, subject="Hello", name="Ada Byron", code="CF123", shop="Elm", postal="1 Mill Lane"):
    template = Template(Store(name=shop), Message(subject=subject, body=body), "10% off", postal)
    return template.render(
        to="a@example.com",
        name=name,
        code=code,
        expires_on=date(2027, 3, 1),
        unsubscribe="https://example.com/unsubscribe/t",
    )


def test_both_parts_have_the_message_the_terms_the_address_and_the_link():
    mail = render("Hi {{first_name}},\n\n{{code}}\n\nUntil {{expires_on}}", "{{offer}} at {{shop}}")
    assert mail.subject == "10% off at Elm"
    assert mail.text == (
        "Hi Ada,\n\nCF123\n\nUntil 1 March 2027\n\n-- \n"
        "Your code is for 10% off. It works once, until the end of 1 March 2027.\n"
        "You get this mail because you agreed to hear from Elm.\n"
        "1 Mill Lane\n"
        "Unsubscribe: https://example.com/unsubscribe/t\n"
    )
    page = Parsed(mail.html)
    assert all(line in page.text for line in mail.text.splitlines()[:-1] if line != "-- ")
    assert page.links == ["https://example.com/unsubscribe/t"]


def test_a_message_that_forgets_the_code_gets_it():
    assert render("Come back.").text.startswith("Come back.\n\nYour code for 10% off:\n\nCF123\n")
    assert "code" not in render("Come back.", code="").text


def test_all_text_stays_text_and_only_web_addresses_become_links():
    body = (
        f'{MARKUP} {{{{first_name}}}} javascript:a() (https://elm.example/d/{{{{code}}}}?a=1&b"x)'
    )
    mail = render(body, MARKUP, name=MARKUP, shop=f"{MARKUP}\nBcc: x", postal=MARKUP)
    page = Parsed(mail.html)
    assert page.tags == {"html", "head", "meta", "title", "body", "div", "p", "a", "br"}
    assert page.text.count(MARKUP) == 5
    assert page.links[:-1] == ["https://elm.example/d/CF123?a=1&b"]


def test_a_subject_is_never_blank_or_two_lines():
    assert render("Hi", "{{first_name}}", name="", shop="Elm\r\nBcc: x").subject == "Elm Bcc: x"


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("Ada Byron", "Ada"),
        ("ADA BYRON", "Ada"),
        ("mary-jane o'neil", "Mary-Jane"),
        ("DeShawn Hill", "DeShawn"),
        ("Byron, Ada", "Ada"),
        ("John Smith, Jr.", "John"),
        ("Dr. Ada Byron", "Ada"),
        ("Zoë", "Zoë"),
        ("प्रिया शर्मा", "प्रिया"),
        ("Mrs Okafor", ""),
        ("J. Smith", ""),
        ("Acme Trading Ltd.", ""),
        ("Guest", ""),
        ("ada@example.com", ""),
        ("win-a-prize.example now", ""),
        ("Ada\u202eevil", ""),
        (" , ", ""),
        ("", ""),
    ],
)
def test_the_first_name_is_blank_when_in_doubt(name, first):
    assert first_name_in(name) == first
