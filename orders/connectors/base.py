"""The base classes of connectors, through which the executor acts on other systems."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from orders.connectors.forms import SettingsForm
from orders.connectors.instructions import Instruction, Item
from orders.connectors.models import Connection, ConnectionRole
from orders.connectors.outcomes import Finding, Outcome, Refused, Unknown
from orders.connectors.source import Source
from tenants.accounts.models import Store
from tenants.base.refusals import Conflict


@dataclass(frozen=True)
class Remark:
    """One line of a connection check."""

    level: Literal["ok", "warning", "error"]
    code: str
    detail: str


def _cannot_look_up(_: Any, __: Instruction, items: Sequence[Item]) -> Mapping[int, Finding]:
    return {item.receipt_id: Unknown("no_look_up", final=True) for item in items}


@dataclass(frozen=True)
class Handler:
    """How one connector does one kind of action.

    Both functions take the connector, the instruction and the items, and answer by receipt id.
    An item that is left out is unknown, and an exception makes them all unknown.
    """

    # Send through `tenants.base.outbound`, which checks the lease, the write-stop and consent.
    perform: Callable[[Any, Instruction, Sequence[Item]], Mapping[int, Outcome]]
    # Finds out what became of items whose reply was lost. It also runs during a write-stop, so it
    # must change nothing. Without it, a person decides.
    look_up: Callable[[Any, Instruction, Sequence[Item]], Mapping[int, Finding]] = _cannot_look_up
    # True when `perform` first asks the other system whether the customer already has it.
    checks_for_repeats: bool = False
    # True when the shop never lets one use of the code cost more than its allowance.
    caps_allowance: bool = False


class Connector:
    kind: ClassVar[str]
    label: ClassVar[str]
    handlers: ClassVar[Mapping[str, Handler]] = {}  # by kind of action
    batch_size: ClassVar[int]  # items in one call
    # True when only our own database changes. It is then called inside the receipts' transaction.
    simulated: ClassVar[bool] = False

    def __init__(self, store: Store) -> None:
        self.store = store

    @property
    def supported_actions(self) -> list[str]:
        """The kinds that it has a handler for. A connector's settings may narrow this."""
        return list(self.handlers)

    def perform(self, instruction: Instruction, items: Sequence[Item]) -> Mapping[int, Outcome]:
        if instruction.kind not in self.supported_actions:
            return {item.receipt_id: Refused("unsupported_action") for item in items}
        return self.handlers[instruction.kind].perform(self, instruction, items)

    def look_up(self, instruction: Instruction, items: Sequence[Item]) -> Mapping[int, Finding]:
        handler = self.handlers.get(instruction.kind)
        return (handler.look_up if handler else _cannot_look_up)(self, instruction, items)


class RemoteConnector(Connector, ABC):
    """Reaches another system, and is never called inside a transaction."""

    summary: ClassVar[str]  # one sentence, for the person who chooses a connector
    form: ClassVar[type[SettingsForm]]
    # The roles that a connection of this kind can have. The first is its default.
    roles: ClassVar[tuple[ConnectionRole, ...]] = (ConnectionRole.SHOP,)
    source: ClassVar[type[Source] | None] = None  # None when nothing is read from it
    # How long the other side may go on working on a request whose reply was lost.
    in_flight_seconds: ClassVar[float] = 15
    required_secrets: ClassVar[tuple[str, ...]] = ()

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection.store)
        self.connection = connection

    @classmethod
    def summary_as(cls, role: str) -> str:
        return cls.summary

    @classmethod
    def generate_secrets(cls) -> dict[str, str]:
        """Returns the secrets that Counterfoil generates itself. They are shown once."""
        return {}

    def fault_in_secrets(self) -> Remark | None:
        try:
            stored = self.connection.secrets()
        except Conflict as unreadable:
            return Remark("error", unreadable.code, unreadable.detail)
        if missing := [name for name in self.required_secrets if name not in stored]:
            name = missing[0].replace("_", " ")
            return Remark("error", "secret_missing", f"The {name} was lost. Enter or replace it.")
        return None

    def reason_to_hold(self) -> str:
        fault = self.fault_in_secrets()
        return fault.code if fault else self.connection.paused

    @property
    @abstractmethod
    def address(self) -> str:
        """Where it sends, for people to read. It holds no secret."""

    @abstractmethod
    def check(self) -> list[Remark]:
        """Tries the connection without acting on any customer."""
