"""A plain text, whose every next character is to be predicted."""

from layerloom.data.dataset import Dataset
from layerloom.data.found import Found
from layerloom.data.kinds.base import Draft, Kind
from layerloom.data.splitting import split
from layerloom.data.suggestions import Suggestion
from layerloom.project.data_settings import Task
from layerloom.project.schema import Schema
from layerloom.runtime.base.errors import UserError, listed
from layerloom.runtime.base.files import read_text
from layerloom.runtime.kinds.table.table import Table
from layerloom.runtime.kinds.text.encoders import CharactersEncoder
from layerloom.runtime.kinds.text.plain import PlainText
from layerloom.runtime.model.encoding import Targets
from layerloom.runtime.model.source import Source

_USUAL_CONTEXT, _PREVIEW_CHARACTERS = 64, 4000
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".dat", ".data", ".json", ".jsonl", ".ndjson", ".arff")


class PlainTexts(Kind):
    name, rank, task, is_in_order = "text", 10, "generate", True
    has_encoding = True

    def recognises(self, found: Found) -> bool:
        """With nothing to predict them from, lines of words are a text."""
        if found.settings.task == "generate":
            return _is_text_to_generate(found)
        if found.settings.task != "auto" or found.path.suffix.lower() != ".txt":
            return False
        return len(found.table.columns) == 1 and found.columns[0].role != "number"

    def noun_for(self, schema: Schema) -> str | None:
        if schema.continues_text:
            return "a text to continue"
        return "text" if schema.fields[0].padded else None

    def read(self, found: Found) -> Draft:
        settings = found.settings
        if settings.targets not in ((), settings.guessed_targets):
            raise UserError(
                f"{found.path} reads as plain text, with no column {listed(settings.targets)}. "
                "If it is a table, say what splits it, as with --set file.delimiter=comma. To "
                "continue the text, name no target."
            )
        text = read_text(found.path, "text", found.reader.reading.encoding)
        source = PlainText(found.path, text, prompts=False)
        length = _USUAL_CONTEXT if settings.text.length == "auto" else settings.text.length
        targets = Targets([], [], window=length, horizon=1, stride=length)
        now, following = (CharactersEncoder(sorted(set(text)), length, shift) for shift in (0, 1))
        splits = split(source, targets, settings)
        return Draft(source, splits, targets, {"text": now}, {"next": following})

    def suggest(self, dataset: Dataset) -> Suggestion:
        return Suggestion("char-rnn")

    def shown_table(self, source: Source) -> Table | None:
        return None

    def first_rows(self, source: Source) -> list[list[str]]:
        assert isinstance(source, PlainText)
        return [[source.text[:_PREVIEW_CHARACTERS]]]

    def tasks(self, dataset: Dataset) -> tuple[Task, ...]:
        return ("generate",)

    def option_groups(self, dataset: Dataset) -> dict[str, list[str]]:
        return {"text": ["unit", "keep_rare"]}


KIND = PlainTexts()


def _is_text_to_generate(found: Found) -> bool:
    """Any file of text is, unless it is a table: by its suffix, or by holding only numbers."""
    try:
        read_text(found.path, "text", found.reader.reading.encoding)
    except (UserError, OSError):
        return found.path.suffix.lower() == ".txt"  # whose reader then says what is wrong
    try:
        roles = [each.role for each in found.columns]
    except UserError:
        return found.path.suffix.lower() not in _TABLE_SUFFIXES
    is_table = found.path.suffix.lower() in _TABLE_SUFFIXES and len(roles) > 1
    return not (is_table or set(roles) == {"number"})
