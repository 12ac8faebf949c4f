"""Finds the kinds of action, by importing every module of this package."""

import operator
import pkgutil
from collections.abc import Mapping
from functools import reduce
from importlib import import_module
from typing import Annotated, Any

from pydantic import Field, GetPydanticSchema, TypeAdapter

import agents.actions
from agents.actions.base import REGISTERED, A, Action, CampaignAction, OrderAction
from orders.returns.requests import ReturnRequest

for _module in pkgutil.iter_modules(agents.actions.__path__, "agents.actions."):
    import_module(_module.name)


def kind_named(name: str) -> type[Action]:
    return REGISTERED[name]


def _kinds_of(family: type[A]) -> dict[str, type[A]]:
    in_order = sorted(REGISTERED.values(), key=lambda kind: kind.position)
    return {kind.kind_name(): kind for kind in in_order if issubclass(kind, family)}


def campaign_kinds() -> dict[str, type[CampaignAction]]:
    return _kinds_of(CampaignAction)  # type: ignore[type-abstract]


def order_kinds() -> dict[str, type[OrderAction]]:
    return _kinds_of(OrderAction)


def parse_campaign_action(values: Mapping[str, Any]) -> CampaignAction:
    return campaign_kinds()[values["kind"]].model_validate(values)


def parse_request(values: Mapping[str, Any]) -> ReturnRequest:
    return _REQUEST.validate_python(values)


def offer_names() -> list[str]:
    return [name for name, kind in campaign_kinds().items() if kind.is_offer]


def _one_of(kinds: Mapping[str, type[Action]]) -> GetPydanticSchema:
    """Validates a value as whichever of these classes its `kind` names."""
    union: Any = reduce(operator.or_, kinds.values())
    tagged = Annotated[union, Field(discriminator="kind")]
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(tagged))


# The types of `action` in the API's bodies and in the arguments of tools.
AnyCampaignAction = Annotated[CampaignAction, _one_of(campaign_kinds())]
AnyOrderAction = Annotated[ReturnRequest, _one_of(order_kinds())]

_REQUEST: TypeAdapter[ReturnRequest] = TypeAdapter(AnyOrderAction)
