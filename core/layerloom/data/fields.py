"""The schema's account of each field, from the encoder that makes it."""

from layerloom.project.schema import DataField
from layerloom.runtime.model.batching import Fields
from layerloom.runtime.model.encoding import Encoding


def describe_fields(encoding: Encoding, fields: Fields) -> tuple[DataField, ...]:
    described, first = [], next(iter(encoding.fields))
    # Unless nodes are members of graphs, each node has a target of its own.
    per_node = encoding.fields[first].layout == "nodes" and f"{first}.members" not in fields
    target_layout = "nodes" if per_node else "grid"
    for index, (name, encoder) in enumerate(encoding.fields.items()):
        is_input, shape = index < encoding.input_count, fields[name].shape[1:]
        classes = () if is_input else tuple(getattr(encoder, "classes", ()))
        shape = getattr(encoder, "spread_over", shape)  # if a batch makes it wider than is stored
        keeps_layout = is_input or encoder.layout == "links"
        described.append(
            DataField.model_validate(
                {
                    "name": name,
                    "role": "input" if is_input else "target",
                    "shape": shape if classes else shape or (1,),
                    "classes": classes,
                    "label_names": tuple(getattr(encoder, "labels", ())),
                    "has_ignored": getattr(encoder, "ignored", None) is not None,
                    "series": count if (count := getattr(encoder, "series", 0)) > 1 else 0,
                    "layout": encoder.layout if keeps_layout else target_layout,
                    "vocabulary": len(encoder.token_names()),
                    "padded": encoder.is_padded,
                    "is_optional": encoder.is_optional,
                    "steps_of": getattr(encoder, "steps_of", ""),
                    "rate": getattr(encoder, "rate", 0),
                    "holds": "neighbourhoods" if f"{name}.sampled" in fields else encoder.holds,
                }
            )
        )
    return tuple(described)
