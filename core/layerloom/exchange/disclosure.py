"""Which values from the training data travel with a model, in words."""

from collections.abc import Iterator
from typing import Any

from layerloom.runtime.base.errors import counted, listed
from layerloom.runtime.model.encoding import Encoding
from layerloom.runtime.model.signature import Signature

_MOST_NAMES = 8
_OF_COLUMNS = {
    "categories": "the categories",
    "fill": "the median",
    "ends": "the least and greatest value",
    "gap_words": "the texts that stood for a missing value",
}


def carried_values(encoding: Encoding, signature: Signature | None = None) -> str:
    """Such as "the names of 4 columns; the 3 classes of 'kind'"."""
    stored = encoding.to_json()
    fields = stored["fields"]
    columns = [column for field in fields.values() for column in field.get("columns", ())]
    count = len(stored["columns"])
    found = [f"the names of {counted(count, 'column')}"] if count else []
    found += (phrase for name, field in fields.items() for phrase in _of_field(name, field))
    for key, what in _OF_COLUMNS.items():
        if names := list(dict.fromkeys(column["name"] for column in columns if column.get(key))):
            found.append(f"{what} of {listed(names, _MOST_NAMES)}")
    ends = signature.inputs + signature.outputs if signature else ()
    if scaled := list(dict.fromkeys(each.field for each in ends if each.buffers)):
        found.append(f"the centre and spread that scale {listed(scaled, _MOST_NAMES)}")
    if weighed := [each.field for each in ends if each.class_weights]:
        found.append(f"how common each class of {listed(weighed)} is")
    return "; ".join(found)


def _of_field(name: str, field: dict[str, Any]) -> Iterator[str]:
    name = field.get("column", name)
    if classes := field.get("classes") or field.get("values"):
        yield f"the {len(classes):,} classes of {name!r}"
    if vocabulary := field.get("vocabulary"):
        yield f"a vocabulary of {counted(len(vocabulary), field.get('unit', 'word'))} from {name!r}"
