"""The base classes for kinds of action.

Each kind is one module in this package, with one class under `@register`. The class's pydantic
fields are what a proposal stores, and what the API and the agent's tools accept. The defaults are
the strict ones: a kind needs consent, a budget and a person's approval unless it says otherwise.
"""

from abc import abstractmethod
from collections.abc import Collection, Mapping
from datetime import date
from typing import Any, ClassVar, Self, TypeVar, get_args

from django import forms

from agents.actions.terms import Terms
from agents.controls.models import Policy, Purpose
from orders.connectors.instructions import Instruction
from orders.returns.facts import Facts
from tenants.accounts.actors import Role
from tenants.accounts.models import Store
from tenants.base.schemas import StrictSchema

FormFields = dict[str, forms.Field]


class Action(StrictSchema):
    # A subclass names itself with a field such as `kind: Literal["apply_tag"]`.

    # Its name in a sentence, such as "a coupon".
    noun: ClassVar[str]
    # Its place among the kinds, wherever they are listed.
    position: ClassVar[int] = 100
    # The proposal's total is reserved from this budget at approval.
    budget: ClassVar[Purpose] = Purpose.OFFERS
    # Whether only customers who have agreed to marketing may get it.
    needs_consent: ClassVar[bool] = True
    # Whether the written policy may approve it without a person.
    policy_may_approve: ClassVar[bool] = False

    @classmethod
    def kind_name(cls) -> str:
        return str(get_args(cls.model_fields["kind"].annotation)[0])

    @classmethod
    def page_name(cls) -> str:
        """The name of the page with its form: "a coupon" gives `propose_coupon`."""
        return "propose_" + cls.noun.removeprefix("a ").removeprefix("an ").replace(" ", "_")


class CampaignAction(Action):
    """Something that each member of a snapshot gets. Nobody in a running holdout gets it."""

    kind: str

    # An offer is subject to the policy's rule on overlap, and goes once to a person or an address.
    is_offer: ClassVar[bool] = True
    # If set, customers who already have it are skipped, with this as the reason.
    skip_repeats_as: ClassVar[str] = ""
    # The sentence under its worst-case cost.
    cost_note: ClassVar[str] = "The budget is charged for each customer who gets it."

    @property
    @abstractmethod
    def cost_each_minor(self) -> int:
        """The most that it can cost for one recipient, in the store's currency."""

    @abstractmethod
    def describe(self, currency: str) -> str:
        """What one recipient gets. It completes the sentence "They each get ..."."""

    @classmethod
    @abstractmethod
    def form_fields(cls, currency: str, policy: Policy) -> FormFields:
        """A form field for each of its own fields, under the same name."""

    def title(self, currency: str) -> str:
        """A few words for lists, which are followed by "for 12 customers"."""
        return self.noun.capitalize()

    @property
    def window_days(self) -> int:
        """For how many days its effect is measured, counting the day on which it is sent."""
        return 31

    def check_limits(self, policy: Policy, currency: str) -> None:
        """Raises a Refusal if the policy does not allow it. The budget is checked separately."""

    def expires_on(self, first_day: date) -> date | None:
        return None

    def already_given_to(self, customer_ids: Collection[int]) -> set[int]:
        """Returns the customers who already have it, according to Counterfoil's own records."""
        return set()

    def instruction(self, currency: str, first_day: date) -> Instruction:
        """What the connector is told. `first_day` is the day on which sending began."""
        return Instruction(**self.model_dump())


class OrderAction(Action):
    """Something that is done to one order, if the returns policy in `orders.returns` allows it.

    That policy reads the action's fields, so a subclass inherits them from its request there.
    """

    # The title and the description may both use {amount} and {order}.
    title: ClassVar[str]
    description: ClassVar[str]
    # The button on an order's page, and the sentence above the form.
    button: ClassVar[str]
    about: ClassVar[str]
    # Who may propose it. An agent never has more than an operator's role.
    role: ClassVar[Role] = Role.OPERATOR

    @classmethod
    def connector_kind(cls) -> str:
        """The kind of instruction that the store's connector must support."""
        return cls.kind_name()

    @classmethod
    def applies_to(cls, facts: Facts) -> bool:
        """Whether the order's page offers it."""
        return bool(facts.open_units(1))

    @classmethod
    def form_fields(cls, store: Store, facts: Facts) -> FormFields:
        return {}

    @classmethod
    def from_form(cls, order: str, cleaned: Mapping[str, Any]) -> Self:
        """May raise Django's ValidationError, which the form then shows."""
        return cls.model_validate({"kind": cls.kind_name(), "order": order})

    @classmethod
    def price_note(cls, terms: Terms, currency: str) -> str:
        """A sentence to show beside the amount."""
        return ""

    @classmethod
    def instruction(cls, order: str, terms: Terms, total_minor: int, currency: str) -> Instruction:
        units = tuple(unit.for_connector() for unit in terms.units)
        return Instruction(
            kind=cls.kind_name(),
            order=order,
            units=units,
            total_minor=total_minor,
            currency=currency,
        )


A = TypeVar("A", bound=Action)

REGISTERED: dict[str, type[Action]] = {}


def register(kind: type[A]) -> type[A]:
    if REGISTERED.setdefault(kind.kind_name(), kind) is not kind:
        raise TypeError(f"Two kinds of action are named {kind.kind_name()}.")
    return kind
