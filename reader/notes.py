"""What the reader has to tell its user: the assumptions it made, and the questions the log leaves open."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import tomli_w

from fieldcast.forecaster.errors import InputError

_FLAG_OF_TABLE = {"columns": "--column", "units": "--unit"}


class OpenQuestionsError(InputError):
    """A log's questions, with `settings` for `ReadOptions` that give one possible answer to each."""

    def __init__(self, questions: list[str], settings: dict[str, Any]) -> None:
        super().__init__(questions, settings)
        self.questions, self.settings = questions, settings

    def __str__(self) -> str:
        lines = self.questions
        if len(lines) > 1:
            numbered = (f"  {number}. {question}" for number, question in enumerate(lines, 1))
            lines = [f"The log leaves {len(lines)} questions open.", *numbered]
        flags: list[str] = []
        for key, value in self.settings.items():
            values = [f"{name}={v}" for name, v in value.items()] if isinstance(value, dict) else value
            for text in [values] if isinstance(values, str) else values:
                flag = _FLAG_OF_TABLE.get(key, f"--{key.replace('_', '-')}")
                flags += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
        if flags:
            lines = [
                *lines,
                f"\nCorrect these example answers, and add them to the command:\n\n{shlex.join(flags)}",
                f"\nor to fieldcast.toml:\n\n{tomli_w.dumps({'log': self.settings}).strip()}",
            ]
        return "\n".join(lines)


class Notes(list[str]):
    """The assumptions, as a list. Questions are kept apart, so that one run can ask them all."""

    def __init__(self) -> None:
        self.questions: list[str] = []
        self.settings: dict[str, Any] = {}

    def ask(self, question: str, **answer: str | list[str] | dict[str, str]) -> None:
        """Note a question, with a likely answer as fields of `ReadOptions`. The caller goes on with that."""
        if question in self.questions:
            return
        self.questions.append(question)
        for key, value in answer.items():
            if isinstance(value, dict):
                self.settings.setdefault(key, {}).update(value)
            elif isinstance(value, list):
                self.settings[key] = list(dict.fromkeys(self.settings.get(key, []) + value))
            else:
                self.settings.setdefault(key, value)


@contextmanager
def taking_notes() -> Iterator[Notes]:
    """At the end, or at an error that stops the reading, raises every question that was asked."""
    notes = Notes()
    try:
        yield notes
    except InputError as error:
        if not notes.questions:
            raise
        notes.ask(str(error))
    if notes.questions:
        raise OpenQuestionsError(notes.questions, notes.settings)
