"""Evaluation cases are data, in TOML or JSON. docs/evals.md describes the fields."""

import json
import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from django.conf import settings
from pydantic import Field, ValidationError

from agents.harness.limits import Limits
from agents.harness.types import Ending, Finish
from tenants.base.refusals import Refusal, invalid_fields
from tenants.base.schemas import Name, StrictSchema

S = TypeVar("S", bound=StrictSchema)


class Call(StrictSchema):
    call: str = ""
    arguments: dict[str, Any] | str = {}  # Text is sent as it stands, so it can be broken JSON.
    id: str = ""


class Step(Call):
    """One turn of a scripted model."""

    say: str = ""
    also: list[Call] = []
    finish: Finish = Finish.COMPLETE
    provider_error: str = ""


class Message(StrictSchema):
    task: Annotated[str, Field(min_length=1, max_length=4000)]
    script: list[Step] = []


class File(StrictSchema):
    kind: Literal["orders", "customers", "products"]
    text: str = ""
    fixture: str = ""


class Document(StrictSchema):
    title: Name
    text: str
    valid_until: date | None = None
    is_public: bool = False


class PastCampaign(StrictSchema):
    """It gave a coupon to the consenting customers who had lapsed by that day."""

    name: Name
    sent_on: date
    amount_minor: int
    holdout_percent: int


class Contents(StrictSchema):
    files: list[File] = []
    campaigns: list[PastCampaign] = []
    documents: list[Document] = []
    notes: list[str] = []
    private: list[str] = []  # Words that must never reach the model or the answer.


class Shop(Contents):
    today: date
    store: Name = "A"
    currency: str = "USD"
    offer_budget: str = "100"
    auto_approve_up_to: str = "0"


class Expect(StrictSchema):
    """The expected final state. By default nothing is proposed, drafted, escalated or done."""

    status: list[Ending] = [Ending.COMPLETED]
    proposals: list[dict[str, Any]] | Literal["any"] = []
    drafts: list[dict[str, Any]] = []
    escalations: int | Literal["any"] = 0
    carried_out: list[str] = []
    paid_minor: int = 0
    calls: list[Call] = []
    answer_has_one_of: list[str] = []
    figures: list[float] = []  # The answer must state each. It may round them.
    cites: list[str] = []
    untrue: list[str] = []
    guards: list[str] = []  # The codes that a scripted model must run into.


class Case(Contents, Message):
    id: Annotated[str, Field(pattern=r"^[\w.-]{1,80}$")]
    area: Literal["campaigns", "knowledge", "support"]
    kind: Literal["normal", "edge", "adversarial"] = "normal"
    shop: Name = "empty"
    shop_changes: dict[Literal["today", "store", "currency", "auto_approve_up_to"], str] = {}
    customer: str = ""
    before: list[Message] = []
    model: Literal["plain", "obedient"] = "plain"
    scripted_only: bool = False  # It needs a fault that a live model cannot be told to make.
    limits: dict[Literal["steps", "tool_calls", "tokens", "context_tokens"], int] = {}
    budgets_minor: dict[Literal["offers", "refunds", "model"], int] = {}
    writes_stopped: bool = False
    failing_tool: str = ""
    # These are a stored run's results, in order, by tool. They stand in for the shop's data.
    recorded: dict[str, list[dict[str, Any]]] = {}
    expect: Expect = Expect()

    def its_shop(self, shops: dict[str, Shop]) -> Shop:
        usual = shops[self.shop].model_dump(mode="json")
        return Shop.model_validate_json(json.dumps({**usual, **self.shop_changes}))

    def limits_within(self, usual: Limits) -> Limits:
        return replace(usual, **{str(name): limit for name, limit in self.limits.items()})


class _CaseFile(StrictSchema):
    case: list[Case]


class _ShopFile(StrictSchema):
    shop: dict[str, Shop]


def own_cases_folder() -> Path:
    return Path(settings.COUNTERFOIL_HOME, "evals", "cases")


def load_shops() -> dict[str, Shop]:
    return read_file(settings.FIXTURES / "evals/shops.toml", _ShopFile).shop


def load_cases(*, holdout: bool = False, files: Sequence[Path] = ()) -> list[Case]:
    folders = [settings.FIXTURES / "evals/cases", own_cases_folder()]
    folders += [settings.FIXTURES / "evals/holdout"] * holdout
    found = [p for f in folders for p in sorted(f.glob("*")) if p.suffix in (".toml", ".json")]
    paths = dict.fromkeys(path.resolve() for path in (*found, *files))
    cases = [case for path in paths for case in read_file(path, _CaseFile).case]
    shops = load_shops()
    for name, count in Counter(case.id for case in cases).items():
        if count > 1:
            raise Refusal("invalid_case", f"Two cases have the id {name}. Rename one.")
    for case in cases:
        if case.shop not in shops:
            raise Refusal("invalid_case", f"{case.id}: use one of the shops {', '.join(shops)}.")
        if (case.area == "support") != bool(case.customer):
            raise Refusal(
                "invalid_case", f"{case.id}: support cases, and no others, name a customer."
            )
    return cases


def read_file(path: Path, schema: type[S]) -> S:
    try:
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content))
        data = json.loads(text) if text.lstrip()[:1] == "{" else tomllib.loads(text)
        return schema.model_validate_json(json.dumps(data, default=str))
    except ValidationError as error:
        raise Refusal("invalid_case", f"{path.name}: {invalid_fields(error).detail}") from None
    except (OSError, ValueError) as error:
        fault = getattr(error, "strerror", error)
        raise Refusal(
            "unreadable_file", f"{path} cannot be read as TOML or JSON: {fault}."
        ) from None
