"""A connector's settings. The admin shows its form, and the API validates with the same one."""

from typing import Any, ClassVar

from django import forms


class SecretField(forms.CharField):
    """Stored encrypted and never shown again. On an edit, blank keeps the stored value."""

    def __init__(self, **kwargs: Any) -> None:
        widget = forms.PasswordInput(attrs={"autocomplete": "new-password"})
        super().__init__(**{"max_length": 2000, "widget": widget, **kwargs})


class SettingsForm(forms.Form):
    """Every cleaned value must be JSON. `self.editing` is true for a stored connection."""

    # These say which system is reached. To change one, disconnect and connect again.
    fixed: ClassVar[tuple[str, ...]] = ()
    # The pages leave these out for a connection in any other role.
    only_for_shop: ClassVar[tuple[str, ...]] = ()

    def __init__(self, *args: Any, editing: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.editing = editing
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
