"""Describes each kind's settings for the OpenAPI schema, from the form that checks them."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, NamedTuple, Union

from django import forms
from pydantic import ConfigDict, Field, create_model

from orders.connectors.base import RemoteConnector
from orders.connectors.forms import SecretField
from orders.connectors.registry import REMOTE_CONNECTORS
from tenants.base.schemas import Name, StrictSchema


class _Setting(NamedTuple):
    field: forms.Field
    roles: list[str]  # It is empty if every role has the setting.

    @property
    def is_needed(self) -> bool:
        return self.field.required and self.field.initial is None and not self.roles

    @property
    def description(self) -> str:
        """A default is only told here, or a generated client would send it with every change."""
        label, initial = self.field.label, self.field.initial
        usual = "all" if isinstance(initial, list) else initial
        sentences = [
            label and f"{label}.",
            str(self.field.help_text),
            usual and f"At first it is {usual}.",
            self.roles and f"Only in the role {' or '.join(self.roles)}.",
        ]
        return " ".join(map(str, filter(None, sentences)))


def _settings_of(connector: type[RemoteConnector]) -> dict[str, _Setting]:
    by_role = {role.value: connector.form(role=role).fields for role in connector.roles}
    settings = {}
    for name, field in connector.form.base_fields.items():
        roles = [role for role, fields in by_role.items() if name in fields]
        settings[name] = _Setting(field, roles if len(roles) < len(by_role) else [])
    return settings


def _type_of(field: Any) -> Any:
    if isinstance(field, forms.ChoiceField):
        choice: Any = Literal[*dict(field.choices)]  # type: ignore[arg-type]
        return list[choice] if isinstance(field, forms.MultipleChoiceField) else choice
    if isinstance(field, forms.BooleanField):
        return bool
    if isinstance(field, forms.IntegerField):
        limits: Any = {"ge": field.min_value, "le": field.max_value}
        number: Any = Annotated[int, Field(**limits)]
        return number if field.required else number | None
    secret: Any = {"format": "password"} if isinstance(field, SecretField) else None
    return Annotated[str, Field(max_length=field.max_length, json_schema_extra=secret)]


def _model(
    name: str, settings: Mapping[str, _Setting], needed: Collection[str], extra: Any = None
) -> Any:
    fields: dict[str, Any] = {
        key: (_type_of(s.field), Field(... if key in needed else None, description=s.description))
        for key, s in settings.items()
    }
    return create_model(name, __config__=ConfigDict(extra=extra), **fields)


def _new_connection(kind: str, connector: type[RemoteConnector]) -> Any:
    settings, roles = _settings_of(connector), [role.value for role in connector.roles]
    needed = [name for name, setting in settings.items() if setting.is_needed]
    own_kind: Any = Literal[kind]
    role: Any = Literal[*roles] | None
    return create_model(
        f"New{kind.title()}Connection",
        __base__=StrictSchema,
        __doc__=connector.summary,
        store=(Name, ...),
        kind=(own_kind, Field(json_schema_extra={"default": kind})),
        role=(role, Field(None, description=f"Left out, it is {roles[0]}.")),
        settings=(_model(f"New{kind.title()}Settings", settings, needed, extra="forbid"), ...),
    )


def _change(kind: str, connector: type[RemoteConnector]) -> Any:
    settings = {n: s for n, s in _settings_of(connector).items() if n not in connector.form.fixed}
    return _model(f"{kind.title()}SettingsChange", settings, (), extra="forbid")


def _stored(kind: str, connector: type[RemoteConnector]) -> Any:
    """Each kind has a setting that no other has and that is always there, which tells it apart."""
    settings = {
        name: setting
        for name, setting in _settings_of(connector).items()
        if not isinstance(setting.field, SecretField)
    }
    needed = [name for name, setting in settings.items() if setting.is_needed]
    settings |= {name: _Setting(forms.CharField(), []) for name in connector.form.derived}
    always = (*needed, *connector.form.fixed, *connector.form.derived)
    return _model(f"{kind.title()}Settings", settings, always)


NEW_CONNECTIONS = {kind: _new_connection(kind, each) for kind, each in REMOTE_CONNECTORS.items()}
SettingsChange: Any = Union[*(_change(*each) for each in REMOTE_CONNECTORS.items())]
StoredSettings: Any = Union[*(_stored(*each) for each in REMOTE_CONNECTORS.items())]
