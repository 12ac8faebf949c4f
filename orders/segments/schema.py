"""Describes the language of `rules.py` for the OpenAPI schema, from the same table of fields."""

from typing import Annotated, Any, Literal, Union

from pydantic import BeforeValidator, Field, create_model
from pydantic.alias_generators import to_pascal
from typing_extensions import TypeAliasType

from orders.segments.rules import FIELDS, LONGEST_TEXT, MAX_CONDITIONS, MAX_DEPTH, MAX_VALUES
from tenants.base.schemas import StrictSchema


def _condition(name: str) -> type[StrictSchema]:
    field = FIELDS[name]
    one: Any
    if field.kind == "text":
        one = Annotated[str, Field(min_length=1, max_length=LONGEST_TEXT)]
        several = Field(min_length=1, max_length=MAX_VALUES)
        advice = "`eq` takes one text, `in` a list, and `contains` either."
    else:
        one = Annotated[int, Field(ge=field.range[0], le=field.range[1])]
        several = Field(min_length=2, max_length=2)
        advice = "`between` takes [low, high], and the others one number."
    own_name: Any = Literal[name]
    operator: Any = Literal[*field.operators]
    return create_model(
        f"{to_pascal(name)}Condition",
        __base__=StrictSchema,
        __doc__=field.label,
        # With a default, a generated class fills the name in by itself.
        field=(own_name, Field(json_schema_extra={"default": name})),
        op=(operator, ...),
        value=(one | Annotated[list[one], several], Field(description=advice)),
    )


_CONDITIONS: Any = Union[*map(_condition, FIELDS)]
Condition = TypeAliasType("Condition", Annotated[_CONDITIONS, Field(discriminator="field")])


class AllRules(StrictSchema):
    all: list["Rule"] = Field(
        max_length=MAX_CONDITIONS, description="Only the outermost may be empty: it is everyone."
    )


class AnyRule(StrictSchema):
    any: list["Rule"] = Field(min_length=1, max_length=MAX_CONDITIONS)


class NotRule(StrictSchema):
    rule: "Rule" = Field(alias="not")


Rule = TypeAliasType(
    "Rule",
    Annotated[
        AllRules | AnyRule | NotRule | Condition,
        Field(description=f"Up to {MAX_DEPTH} deep, with up to {MAX_CONDITIONS} conditions."),
    ],
)

# In a request, any object passes. `parse_rules` then says exactly where a rule is wrong.
UncheckedRule = Annotated[dict[str, Any], BeforeValidator(lambda rule: rule, Rule)]
