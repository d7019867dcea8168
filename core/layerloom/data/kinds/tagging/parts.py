"""Which file is which part of the split."""

import re

from layerloom.data.advice.notes import Guess, Question, answer
from layerloom.data.kinds.table.choices import chosen_syntax
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.base.errors import UserError, listed
from layerloom.runtime.kinds.tagging.conll import part_of
from layerloom.runtime.kinds.tagging.sentences import SPLIT

_UNUSED = "none"
_TITLES = {"train": "Training", "dev": "Validation", "test": "Test", _UNUSED: "Left out"}


def chosen_parts(names: list[str], settings: DataSettings) -> tuple[dict[str, str], list[str]]:
    """Each file's part, and what to tell the user, who gives one by renaming the file in SPLIT."""
    given: dict[str, str] = chosen_syntax(SPLIT, [SPLIT], settings).get("renames", {})
    if wrong := [each for each in given.values() if each not in _TITLES]:
        raise UserError(f"A file's part is one of {listed(list(_TITLES))}, and not {wrong[0]!r}.")
    parts = {name: part for name in names if (part := given.get(name) or part_of(name))}
    notes: list[str] = []
    if names[1:] and settings.split_by.method == "auto" and settings.split.folds == "off":
        anew = answer("Split all the files anew", "split_by=random")
        if is_kept := "train" in parts.values():
            files = {t: [n for n in parts if parts[n] == part] for part, t in _TITLES.items()}
            told = (f"{title}: {listed(each, 4)}." for title, each in files.items() if each)
            notes.append(Guess(" ".join(told), anew))
        unplaced = [name for name in names if name not in parts]
        if unplaced and (parts or any(re.search("(?i)train|test", each) for each in names)):
            start = f"columns.{SPLIT}.rename=" + "".join(f"{n}={p}|" for n, p in given.items())
            answers = (answer(t, f"{start}{unplaced[0]}={part}") for part, t in _TITLES.items())
            text = f"Which part of the split is {unplaced[0]!r}? Its name does not say."
            notes.append(Question(text, *answers, anew, blocks=is_kept))
    return {name: "" if part == _UNUSED else part for name, part in parts.items()}, notes
