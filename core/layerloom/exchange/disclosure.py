"""Which values from the training data travel with a model, in words."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from layerloom.runtime.base.errors import counted, listed
from layerloom.runtime.model.encoding import Encoding
from layerloom.runtime.model.reading import Syntax
from layerloom.runtime.model.signature import Signature

_MOST_NAMES = 8
_OF_COLUMNS = {
    "categories": "the categories",
    "fill": "the median",
    "ends": "the least and greatest value",
}
_OF_SYNTAX = {
    "missing": "the values that mean missing",
    "value_labels": "the value labels",
    "missing_ranges": "the codes declared missing",
    "skips": "the cells that mark a skipped row",
}


def for_export(encoding: Encoding) -> Encoding:
    """Without paths on this computer, and with only the places of the columns that are not used."""
    reading, targets = encoding.reading, encoding.targets
    needed = {
        encoding.identifier,
        *targets.by,
        *reading.files.get("joins", ()),
        *reading.files.get("one_hot", ()),
    }
    for encoder in encoding.inputs:
        needed |= {
            *encoder.column_names(),
            *getattr(encoder, "by", ()),
            getattr(encoder, "clock", ""),
        }
    columns = {}
    for number, (name, syntax) in enumerate(reading.columns.items(), 1):
        if (
            name in needed
            or syntax.is_target
            or syntax.skips
            or not syntax.in_file
            or name.startswith("column ")
        ):
            columns[name] = syntax
        else:
            columns[f"column {number}"] = Syntax("ignore")
    files = {n: each for n, each in reading.files.items() if not PurePath(str(each)).anchor}
    return replace(encoding, reading=replace(reading, columns=columns, files=files))


def carried_values(encoding: Encoding, signature: Signature | None = None) -> str:
    """Such as "the names of 4 columns; the 3 classes of 'kind'"."""
    stored = for_export(encoding).to_json()
    fields = stored["fields"]
    columns = [column for field in fields.values() for column in field.get("columns", ())]
    syntaxes = stored["reading"]["columns"]
    count = sum(
        each.get("in_file", True) and not n.startswith("column ") for n, each in syntaxes.items()
    )
    found = [f"the names of {counted(count, 'column')}"] if count else []
    found += (phrase for name, field in fields.items() for phrase in _of_field(name, field))
    found += filter(None, (getattr(each, "carried", str)() for each in encoding.fields.values()))
    for key, what in _OF_COLUMNS.items():
        if names := list(dict.fromkeys(column["name"] for column in columns if column.get(key))):
            found.append(f"{what} of {listed(names, _MOST_NAMES)}")
    for key, what in _OF_SYNTAX.items():
        if names := [name for name, each in syntaxes.items() if each.get(key)]:
            found.append(f"{what} in {listed(names, _MOST_NAMES)}")
    if encoding.targets.tested:
        found.append(f"the values of {encoding.targets.by[0]!r} that were tested on")
    ends = signature.terminals if signature else ()
    if scaled := list(dict.fromkeys(each.field for each in ends if each.buffers)):
        found.append(f"the centre and spread that scale {listed(scaled, _MOST_NAMES)}")
    if bounded := [each.field for each in ends if each.margins]:
        found.append(f"the usual size of the errors in {listed(bounded)}")
    if weighed := list(dict.fromkeys(each.field for each in ends if each.class_weights)):
        found.append(f"how common each class of {listed(weighed)} is")
    return "; ".join(dict.fromkeys(found))


def _of_field(name: str, field: dict[str, Any]) -> Iterator[str]:
    name = field.get("column", name)
    if classes := field.get("classes") or field.get("values") or field.get("labels"):
        yield f"the {len(classes):,} classes of {name!r}"
    if field.get("least_spreads"):
        yield f"the usual change from step to step in {name!r}"
    if vocabulary := field.get("vocabulary"):
        yield f"a vocabulary of {counted(len(vocabulary), field.get('unit', 'word'))} from {name!r}"
