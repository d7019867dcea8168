"""What the user is told about a reading, by how sure it is.

What a file proves is applied without a word. A likely guess is applied and listed, with a way to
undo it. An open one is a question. All are text, and travel among a source's notes.
"""

import shlex
from dataclasses import dataclass
from typing import Self

from layerloom.runtime.base.errors import UserError

_MOST_SHOWN = 6  # answers


@dataclass(frozen=True)
class Answer:
    """One click in the window, and the same on the command line."""

    label: str
    # Settings as they are typed, such as roles.age=ignore, target=price or images.size=96.
    changes: tuple[str, ...]

    @property
    def options(self) -> list[str]:
        """The arguments of `layerloom new` that give it."""
        return [word for change in self.changes for word in _as_option(change)]


def answer(label: str, *changes: str) -> Answer:
    return Answer(label, changes)


class Guess(str):
    """Something that was done because it is likely right. Its answers undo it."""

    answers: tuple[Answer, ...]

    def __new__(cls, text: str, *answers: Answer) -> Self:
        note = super().__new__(cls, text)
        note.answers = answers
        return note


class Question(Guess):
    """It is asked until the settings hold one of its answers. One that `blocks` stops training."""

    blocks: bool

    def __new__(cls, text: str, *answers: Answer, blocks: bool = False) -> Self:
        question = super().__new__(cls, text, *answers)
        question.blocks = blocks
        return question

    def with_options(self) -> str:
        """As the command line asks it."""
        lines = (
            f"\n  {shlex.join(each.options)}  ({each.label})" for each in self.answers[:_MOST_SHOWN]
        )
        more = len(self.answers) - _MOST_SHOWN
        return self + "".join(lines) + (f"\n  and {more} more like these" if more > 0 else "")


def require_answers(questions: list[Question]) -> None:
    if open_ones := [each.with_options() for each in questions if each.blocks]:
        how = "Answer on the Data page, or give one of these options to `layerloom new`."
        raise UserError("\n".join([f"The data raises a question. {how}", *open_ones]))


_OWN_OPTIONS = {
    "target": "--target",
    "task": "--task",
    "split_by": "--split-by",
    "file.sheet": "--sheet",
}


def _as_option(change: str) -> tuple[str, str]:
    name, _, value = change.partition("=")
    if name in _OWN_OPTIONS:
        return _OWN_OPTIONS[name], value
    if change.startswith("roles."):
        return "--role", change.removeprefix("roles.")
    return "--set", change
