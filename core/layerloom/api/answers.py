"""The CSV of `predict` as a DataFrame, in which a class keeps its name."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas

from layerloom.runtime.base.files import as_text
from layerloom.runtime.model.signature import Signature

_WHOLE = re.compile("0|-?[1-9][0-9]{0,17}")
_TRUTHS = {"False": False, "True": True}


def read_answers(path: Path, signature: Signature) -> pandas.DataFrame:
    outputs = list(signature.reported.values())
    options = {"encoding": "utf-8-sig", "keep_default_na": False, "na_values": [""]}
    # For each column of names, all that it could hold.
    named: dict[str, Sequence[str]] = {"file": [""], "id": []}
    for each in outputs:
        if "numbers" not in each.holds and each.holds != "series":
            named[f"prediction_{each.name}" if outputs[1:] else "prediction"] = each.classes or [""]
    answers = pandas.read_csv(
        path, dtype=dict.fromkeys(named, str), skip_blank_lines=False, low_memory=False, **options
    )
    for name in named.keys() & set(answers.columns):
        answers[name] = _as_given(answers[name], named[name] or answers[name].dropna().unique())
    return answers


def _as_given(cells: pandas.Series, known: Sequence[str]) -> pandas.Series:
    """Whole numbers or truths if all the `known` names are, so that they compare with the data."""
    is_complete = cells.notna().all()
    if all(map(_WHOLE.fullmatch, known)):
        return cells.astype("Int64").astype("int64" if is_complete else "Int64")
    if set(known) <= _TRUTHS.keys():
        return cells.map(_TRUTHS).astype("bool" if is_complete else "boolean")
    return cells.map(_unguarded, na_action="ignore")


def _unguarded(cell: str) -> str:
    """Without the mark that keeps a spreadsheet from running it."""
    return cell[1:] if as_text(cell[1:]) == cell else cell
