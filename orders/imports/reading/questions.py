"""A refusal that one choice answers: with a flag on a command, or with a click in the wizard."""

from typing import Any

from tenants.base.refusals import Refusal

_FLAGS = {"statuses": "status", "charges": "charge"}


class Choice:
    """`options` are fields of `Options`, or `kind` for a file that holds something else."""

    def __init__(self, label: str, **options: Any) -> None:
        self.label, self.options = label, options

    @property
    def flags(self) -> str:
        flags = []
        for name, value in self.options.items():
            flag = f"--{_FLAGS.get(name, name).replace('_', '-')}"
            if isinstance(value, dict):
                flags += [f'{flag} "{key}={said}"' for key, said in value.items()]
            else:
                flags.append(f"import_{value}" if name == "kind" else f"{flag} {value}")
        return " ".join(flags)


class Question(Refusal):
    def __init__(self, code: str, sentence: str, *choices: Choice) -> None:
        answers = (f"{one.flags} ({one.label[0].lower()}{one.label[1:]})" for one in choices)
        super().__init__(code, f"{sentence} Answer with {' or '.join(answers)}.")
        self.sentence, self.choices = sentence, choices
