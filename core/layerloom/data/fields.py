"""The schema's account of each field, from the encoder that makes it."""

from layerloom.project.schema import DataField, Role
from layerloom.runtime.kinds.text.tokens import FIRST_TOKEN
from layerloom.runtime.model import encoders
from layerloom.runtime.model.batching import Fields
from layerloom.runtime.model.encoders import Encoder
from layerloom.runtime.model.encoding import Encoding


def describe_fields(encoding: Encoding, fields: Fields) -> tuple[DataField, ...]:
    described, first = [], next(iter(encoding.fields))
    for index, (name, encoder) in enumerate(encoding.fields.items()):
        role: Role = "input" if index < encoding.input_count else "target"
        per_node = f"{first}.edges" in fields and (
            role == "input" or f"{first}.members" not in fields
        )
        each = _describe(name, role, encoder, fields[name].shape[1:])
        each = each.replace(layout="nodes") if per_node else each
        holds = "series" if isinstance(encoder, encoders.FutureEncoder) else ""
        described.append(DataField(**dict(each.replace(holds=holds))))
    return tuple(described)


def _describe(name: str, role: Role, encoder: Encoder, shape: tuple[int, ...]) -> DataField:
    plain = DataField(name=name, role=role, shape=shape or (1,))
    match encoder:
        case encoders.TextEncoder():
            count = FIRST_TOKEN + len(encoder.vocabulary)
            return plain.replace(layout="steps", vocabulary=count, padded=True)
        case encoders.EmbeddedEncoder():
            return plain.replace(layout="steps", vocabulary=sum(encoder.sizes))
        case encoders.CharactersEncoder() if role == "input":
            return plain.replace(layout="steps", vocabulary=len(encoder.classes))
        case encoders.ClassEncoder() | encoders.CharactersEncoder() | encoders.MaskEncoder():
            return plain.replace(shape=shape, classes=tuple(encoder.classes))
        case encoders.WindowEncoder() | encoders.RecordingEncoder() | encoders.RowSeriesEncoder():
            return plain.replace(layout="steps")
    return plain
