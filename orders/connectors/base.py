"""What the executor needs of any system that it acts on."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from orders.connectors.forms import SettingsForm
from orders.connectors.instructions import Instruction, Item
from orders.connectors.models import Connection, ConnectionRole
from orders.connectors.outcomes import Finding, Outcome
from orders.connectors.source import Source
from tenants.accounts.models import Store
from tenants.base.refusals import Conflict


@dataclass(frozen=True)
class Remark:
    """One line of a connection check."""

    level: Literal["ok", "warning", "error"]
    code: str
    detail: str


class Connector(ABC):
    kind: ClassVar[str]
    label: ClassVar[str]
    actions: ClassVar[tuple[str, ...]]
    batch_size: ClassVar[int]  # items in one call
    # True when only our own database changes. It is then called inside the receipts' transaction.
    simulated: ClassVar[bool] = False

    def __init__(self, store: Store) -> None:
        self.store = store

    @abstractmethod
    def perform(self, instruction: Instruction, items: Sequence[Item]) -> Mapping[int, Outcome]:
        """Outcomes by receipt id. An item left out is unknown, and an exception makes all so.

        Send through `tenants.base.outbound`, which checks the lease, the write-stop and consent
        before each request.
        """


class RemoteConnector(Connector):
    """Reaches another system, and is never called inside a transaction."""

    summary: ClassVar[str]  # one sentence, for the person who chooses a connector
    form: ClassVar[type[SettingsForm]]
    # The roles that a connection of this kind can have. The first is its default.
    roles: ClassVar[tuple[ConnectionRole, ...]] = (ConnectionRole.SHOP,)
    source: ClassVar[type[Source] | None] = None  # None when nothing is read from it
    # How long the other side may go on working on a request whose reply was lost.
    settle_seconds: ClassVar[float] = 15
    required_secrets: ClassVar[tuple[str, ...]] = ()
    # True when it reads a customer's tags from the other system before it adds one.
    reads_tags: ClassVar[bool] = False

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection.store)
        self.connection = connection

    @classmethod
    def actions_with(cls, settings: Mapping[str, Any]) -> list[str]:
        return list(cls.actions)

    @classmethod
    def generate_secrets(cls) -> dict[str, str]:
        """Secrets that we make, and show once, rather than ask for."""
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
    def look_up(self, instruction: Instruction, items: Sequence[Item]) -> Mapping[int, Finding]:
        """After a lost reply, by receipt id. It changes nothing, so it runs in a write-stop too."""

    @abstractmethod
    def check(self) -> list[Remark]:
        """Tries the connection without acting on any customer."""
