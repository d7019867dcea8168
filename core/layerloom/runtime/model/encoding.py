"""All that a model must remember in order to read its data again, as plain JSON."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..fit.splits import Targets
from ..kinds.table.encoders import Column
from . import encoders
from .choices import Choices
from .encoders import ColumnsEncoder, Encoder

_KINDS: dict[str, type[Encoder]] = {
    "columns": encoders.ColumnsEncoder,
    "embedded": encoders.EmbeddedEncoder,
    "row series": encoders.RowSeriesEncoder,
    "recording": encoders.RecordingEncoder,
    "class": encoders.ClassEncoder,
    "image": encoders.ImageEncoder,
    "mask": encoders.MaskEncoder,
    "text": encoders.TextEncoder,
    "characters": encoders.CharactersEncoder,
    "window": encoders.WindowEncoder,
    "future": encoders.FutureEncoder,
    "nodes": encoders.NodesEncoder,
}


@dataclass(frozen=True)
class Encoding:
    """How a source becomes named fields."""

    fields: dict[str, Encoder]
    columns: list[str]  # of the training table, in order
    targets: Targets
    input_count: int = 1  # The inputs come first among the fields.
    choices: Choices = field(default_factory=Choices)
    identifier: str = ""  # the column that predictions repeat, to say which row is which
    augmentation: dict[str, Any] = field(default_factory=dict)  # empty if there is none

    @property
    def inputs(self) -> list[Encoder]:
        return list(self.fields.values())[: self.input_count]

    def columns_for(self, fields: list[str]) -> list[str]:
        tabular = (each for name in fields if isinstance(each := self.fields[name], ColumnsEncoder))
        return [column.name for encoder in tabular for column in encoder.columns]

    def to_json(self) -> dict[str, Any]:
        kinds = {encoder: kind for kind, encoder in _KINDS.items()}
        fields = {name: {"kind": kinds[type(e)], **asdict(e)} for name, e in self.fields.items()}
        return asdict(replace(self, fields={})) | {"fields": fields}

    @classmethod
    def from_json(cls, state: dict[str, Any]) -> "Encoding":
        fields = {name: _encoder(**each) for name, each in state["fields"].items()}
        targets, choices = Targets(**state["targets"]), Choices(**state["choices"])
        state = state | {"fields": fields, "targets": targets, "choices": choices}
        return cls(**state)


def _encoder(kind: str, **state: Any) -> Encoder:
    if "columns" in state:
        state["columns"] = [Column(**column) for column in state["columns"]]
    return _KINDS[kind](**state)
