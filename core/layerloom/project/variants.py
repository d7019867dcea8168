"""Named changes to a project: a lesson's variants, a large network's sizes, and what to search."""

from pydantic import Field, JsonValue

from layerloom.project.settings import Frozen


class Variant(Frozen):
    """Nodes go by id, and any that the user has since deleted are passed over."""

    name: str
    recipe: dict[str, JsonValue] = Field(default_factory=dict)
    types: dict[str, str] = Field(default_factory=dict)  # a new type starts from its defaults
    settings: dict[str, dict[str, JsonValue]] = Field(default_factory=dict)
    without: tuple[str, ...] = ()


class Sizing(Frozen):
    """One is applied whenever the data changes between small images and large ones."""

    small: Variant
    large: Variant


class Searched(Frozen):
    """A setting that a sweep varies. Without a node, it is one of the recipe."""

    block: str = ""
    node: str = ""
    setting: str
    values: str  # a list or a range, as it was typed
