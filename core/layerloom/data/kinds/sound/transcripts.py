"""Which column of a sheet, if any, says what is spoken in each clip."""

from layerloom.data.advice.notes import Guess, answer
from layerloom.data.kinds.table.choices import chosen_roles
from layerloom.data.kinds.table.numbers import holds_numbers
from layerloom.data.kinds.table.targets import find_column
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.base.errors import UserError, listed
from layerloom.runtime.kinds.sound.encoders import TranscriptEncoder, transcripts
from layerloom.runtime.kinds.table.paths import LABEL, FileRules
from layerloom.runtime.kinds.table.spelling import name_key
from layerloom.runtime.kinds.table.table import Table

_USUAL_NAMES = ("transcript", "transcription", "sentence", "text", "words")


def transcript_column(table: Table, rules: FileRules, settings: DataSettings) -> str:
    """Empty if the targets are classes or numbers."""
    named = [find_column(table, name) for name in settings.targets]
    own = [name for name in table.columns if name not in (*table.added, *rules.joins)]
    names = named or [name for name in own if name_key(name) in _USUAL_NAMES][:1]
    if settings.task == "transcribe":
        names = names or own or [name for name in table.added if name == LABEL]
        if len(names) != 1:
            raise UserError(
                f"{table.path}: to transcribe, name as the target the one column that says what is "
                f"spoken in each clip. The columns are {listed(table.columns)}."
            )
        return names[0]
    if settings.task != "auto" or len(names) != 1:
        return ""
    (name,) = names
    if role := chosen_roles(table.columns, settings).get(name):
        return name if role == "text" else ""
    if holds_numbers(table, name) or len(table.cells(name).written.values) <= table.count / 2:
        return ""
    text = f"Most values of {name!r} occur once, so they are taken as transcripts."
    table.notes.append(Guess(text, answer("They are classes", "task=classify")))
    return name


def fit_transcripts(table: Table, column: str) -> TranscriptEncoder:
    """Like classes, the characters come from all the samples, so that each can be scored."""
    return TranscriptEncoder(column, sorted(set("".join(transcripts(table, column)))))
