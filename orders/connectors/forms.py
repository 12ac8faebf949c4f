"""A connector's settings. The admin shows its form, and the API validates with the same one."""

from typing import Any, ClassVar

from django import forms

from orders.connectors.models import ConnectionRole


class SecretField(forms.CharField):
    """Stored encrypted and never shown again. On an edit, blank keeps the stored value."""

    def __init__(self, **kwargs: Any) -> None:
        widget = forms.PasswordInput(attrs={"autocomplete": "new-password"})
        super().__init__(**{"max_length": 2000, "widget": widget, **kwargs})


class PaceField(forms.IntegerField):
    def __init__(self) -> None:
        super().__init__(
            label="Mails a minute",
            min_value=1,
            max_value=1_000_000,
            required=False,
            help_text="Keep under your provider's limit. Leave blank to send at full speed.",
        )


class SettingsForm(forms.Form):
    """Every cleaned value must be JSON. For a stored connection, `editing` is true.

    `initial` then holds its settings.
    """

    # These say which system is reached. To change one, disconnect and connect again.
    fixed: ClassVar[tuple[str, ...]] = ()
    # These are stored with the settings, but worked out from the fields.
    derived: ClassVar[tuple[str, ...]] = ()
    # The pages leave these out for a connection in any other role.
    only_for_shop: ClassVar[tuple[str, ...]] = ()
    # A connection in any other role has no such settings.
    only_for_mail: ClassVar[tuple[str, ...]] = ()

    def __init__(self, *args: Any, editing: bool = False, role: str = "", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.editing, self.role = editing, role
        if role != ConnectionRole.MAIL:
            for name in self.only_for_mail:
                del self.fields[name]
        if editing:
            for name in self.fixed:
                del self.fields[name]
            for name in self.secret_names():
                self.fields[name].required = False
                self.fields[name].help_text = "Leave blank to keep the stored one."

    def secret_names(self) -> list[str]:
        return [name for name, field in self.fields.items() if isinstance(field, SecretField)]

    def cleaned_secrets(self) -> dict[str, str]:
        return {name: value for name in self.secret_names() if (value := self.cleaned_data[name])}

    def cleaned_settings(self) -> dict[str, Any]:
        secret = self.secret_names()
        return {name: value for name, value in self.cleaned_data.items() if name not in secret}
