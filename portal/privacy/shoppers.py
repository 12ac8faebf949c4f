"""One shopper: their linked records, every detail that these ever had, and the rows about them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from django.db.models import Q, QuerySet

from agents.escalations.models import Escalation
from agents.events.models import Event
from agents.mailbox.models import Attachment, ReceivedMail, ReplyMail
from agents.proposals.models import Proposal
from agents.runs.models import Run
from agents.support.models import Conversation, SupportMessage
from orders.sales.customer_book import DETAILS
from orders.sales.erased import ERASED, Digests, Erased, is_erased
from orders.sales.links import people_around
from orders.sales.models import ConsentEvent, Customer, CustomerChange, Erasure, Order
from orders.sales.rules import Contact
from tenants.accounts.models import Store
from tenants.base.refusals import Conflict, NotFound, invalid
from tenants.database.bulk import any_of


class Shopper:
    """One person's records. Use it in the whole tenant's scope, since links cross stores."""

    def __init__(
        self,
        customer_ids: Iterable[int],
        *,
        with_linked: bool = True,
        wrote: Iterable[Conversation] = (),
    ) -> None:
        """Someone who has no record is known by the conversations that they `wrote`."""
        self._wrote = {(each.store_id, each.address): each for each in wrote}
        named = set(customer_ids)
        self.ids = sorted(people_around(named).linked_ids | named if with_linked else named)
        records = Customer.objects.filter(pk__in=self.ids).select_related("store")
        self.records = list(records.order_by("pk"))

    @cached_property
    def _history(self) -> dict[int, dict[str, set[str]]]:
        """Returns each record's values by field, including those that an import has replaced."""
        found: dict[int, dict[str, set[str]]] = {pk: defaultdict(set) for pk in self.ids}
        states = [(r.pk, {name: getattr(r, name) for name in DETAILS}) for r in self._named]
        for change in CustomerChange.objects.filter(customer__in=self.ids):
            states += [(change.customer_id, change.before), (change.customer_id, change.after)]
        for pk, state in states:
            for name in filter(state.get, state):
                found[pk][name].add(state[name])
        return found

    @property
    def _named(self) -> list[Customer]:
        return [record for record in self.records if not is_erased(record)]

    def values(self, field: str) -> set[str]:
        recorded = {value for history in self._history.values() for value in history[field]}
        return recorded | {address for _, address in self._wrote if field == "email"}

    @cached_property
    def erasures(self) -> list[Erasure]:
        """Returns unsaved erasures for the shopper's records."""
        digests = Digests()
        return [
            Erasure(
                store_id=record.store_id,
                alias=digests.alias(record.pk),
                digests=sorted(
                    digests.of(field, value, record.store_id)
                    for field in Contact._fields
                    for value in self._history[record.pk][field]
                ),
            )
            for record in self._named
        ] + [
            Erasure(
                store_id=store_id,
                alias=digests.alias(conversation.pk.int),
                digests=[digests.of("email", address)],
            )
            for (store_id, address), conversation in self._wrote.items()
        ]

    def alias_of(self, record: Customer) -> str:
        return record.ref if is_erased(record) else Digests().alias(record.pk)

    @cached_property
    def recogniser(self) -> Erased:
        return Erased(self.erasures, self.ids)

    @property
    def _others(self) -> QuerySet[Customer]:
        return Customer.objects.filter(store__in=Store.objects.all()).exclude(pk__in=self.ids)

    def similar(self) -> QuerySet[Customer]:
        """Lists unlinked records that may be theirs. Only a person can decide that they are."""
        shared = Q(email__in=self.values("email")) | Q(phone__in=self.values("phone"))
        return self._others.filter(shared).select_related("store").order_by("pk")

    def redact(self, text: str) -> str:
        return self._mentions.sub(ERASED, text)

    @cached_property
    def _mentions(self) -> re.Pattern[str]:
        """Matches the details that identify them. A first name, town or numeric id does not."""
        words = self.values("email")
        for field in ("name", "address"):
            values = {v for v in self.values(field) if " " in v or not v.isascii()}
            shared = self._others.filter(**{f"{field}__in": values}).values_list(field, flat=True)
            words |= values - set(shared)
        for shop_id in self.values("external_id"):
            words.add(f"customer {shop_id}")
            if re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z]).{4,}|\d{10,}", shop_id):
                words.add(shop_id)
        patterns = [
            r"\s+".join(map(re.escape, word.split())) for word in sorted(words, key=len)[::-1]
        ]
        for phone in self.values("phone"):
            # This matches the last nine digits, however they are spaced, after any prefix.
            if len(digits := phone.lstrip("+")) >= 9:
                patterns.append(
                    r"[+(]{0,2}(?:\d[ ().-]{0,2}){0,6}" + "[ ().-]{0,2}".join(digits[-9:])
                )
        either = "|".join(patterns) or "(?!)"
        return re.compile(rf"(?<![\w@+])(?<!\w[.-])(?:{either})(?![\w@]|-\w)", re.IGNORECASE)

    def orders(self) -> QuerySet[Order]:
        return Order.objects.filter(customer__in=self.ids)

    def consent_events(self) -> QuerySet[ConsentEvent]:
        """Returns their records' consent events, and other records' noes for their addresses."""
        for_address = Q(store__in=Store.objects.all(), email__in=self.values("email"))
        return ConsentEvent.objects.filter(Q(customer__in=self.ids) | for_address)

    def conversations(self) -> QuerySet[Conversation]:
        """Includes those from their address or id that were tied to no record at the time."""
        named = Q(address__in=self.values("email"))
        for record in self._named:
            named |= Q(store=record.store_id, address=record.ref)
        of_their_orders = Q(pk__in=self._escalations_about_them.values("conversation"))
        untied = Q(customer=None) & (named | of_their_orders)
        return Conversation.objects.filter(Q(customer__in=self.ids) | untied)

    def messages(self) -> QuerySet[SupportMessage]:
        return SupportMessage.objects.filter(conversation__in=self.conversations())

    def events(self) -> QuerySet[Event]:
        return Event.objects.filter(subject_id__in=self.conversations().values("pk"))

    def received_mails(self) -> QuerySet[ReceivedMail]:
        return ReceivedMail.objects.filter(message__in=self.messages())

    def attachments(self) -> QuerySet[Attachment]:
        return Attachment.objects.filter(mail__in=self.received_mails())

    def reply_mails(self) -> QuerySet[ReplyMail]:
        return ReplyMail.objects.filter(message__in=self.messages())

    def proposals(self) -> QuerySet[Proposal]:
        return Proposal.objects.filter(self._of_them_or_their_orders)

    def escalations(self) -> QuerySet[Escalation]:
        in_their_threads = Escalation.objects.filter(conversation__in=self.conversations())
        return self._escalations_about_them | in_their_threads

    @property
    def _escalations_about_them(self) -> QuerySet[Escalation]:
        return Escalation.objects.filter(self._of_them_or_their_orders)

    def runs(self) -> QuerySet[Run]:
        """Returns their support conversations, including those under way or that gave no reply."""
        threads = [str(pk) for pk in self.conversations().values_list("pk", flat=True)]
        return Run.objects.filter(
            Q(pk__in=self.messages().values("run"))
            | Q(inputs__customer__in=self.ids)
            | Q(inputs__conversation__in=threads)
        )

    @cached_property
    def _of_them_or_their_orders(self) -> Q:
        numbers: dict[int, list[Any]] = defaultdict(list)
        for store_id, number in self.orders().values_list("store", "number"):
            numbers[store_id].append(number)
        theirs = Q(customer__in=self.ids)
        for store_id, some in numbers.items():
            theirs |= Q(any_of("order_number", some), store_id=store_id, customer=None)
        return theirs


def shopper_of(about: Customer | Conversation) -> Shopper:
    if isinstance(about, Customer):
        return Shopper([about.pk])
    if about.customer_id:
        return Shopper([about.customer_id])
    if "@" not in about.address:
        raise Conflict("no_sender", "This conversation has no sender, or they have been erased.")
    return find_shopper(about.address, about.store)


def find_shopper(reference: str, store: Store | None) -> Shopper:
    """An id or a phone number finds one record. An e-mail address finds all that have it."""
    if not (reference := reference.strip()) or not reference.isprintable():
        raise invalid("Name the customer by the shop's id, an e-mail address or a phone number.")
    records = Customer.objects.filter(store__in=[store] if store else Store.objects.all())
    if by_address := list(records.filter(email=reference.lower()).values_list("pk", flat=True)):
        return Shopper(by_address)
    phone = re.sub(r"[ ().-]", "", reference) or reference
    found = list(records.filter(external_id=reference)) or list(records.filter(phone=phone))
    wrote = Conversation.objects.filter(customer=None, address=reference.lower())
    if not found and "@" in reference and wrote.filter(Q(store=store) if store else Q()).exists():
        return Shopper([], wrote=wrote.order_by("created_at"))
    if not found:
        raise NotFound(
            "unknown_customer",
            "No customer has that id, e-mail address or phone number. They may be erased already.",
        )
    shopper = Shopper([found[0].pk])
    if any(record.pk not in shopper.ids for record in found):
        raise Conflict(
            "ambiguous_customer",
            "Several customers have that, and they are not linked. Give the shop's id and --store.",
        )
    return shopper
