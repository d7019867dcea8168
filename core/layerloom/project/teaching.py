"""What a teacher adds to a project: the steps of a lesson, and the rules of an exercise."""

from typing import Literal

from pydantic import Field, JsonValue

from layerloom.project.settings import Frozen, Settings, setting


class LessonStep(Frozen):
    text: str
    # What ends it, besides Next: a run, all the variants, one step of training, an edit of the
    # project, a move within its view, or a weight that is tried.
    until: Literal["read", "trained", "compared", "stepped", "edited", "explored", "tried"] = "read"
    view: str = ""  # the live view that it opens
    node: str = ""  # the id of the node that it selects
    # Weights that one click tries: for each layer's name a row for each unit, ending in its bias.
    weights: dict[str, list[list[float]]] = Field(default_factory=dict)


class Exercise(Settings):
    metric: str = setting(
        "accuracy", "The score that counts, such as accuracy or rmse.", label="Score", kind="text"
    )
    goal: float = setting(
        0.9, "What it must reach on the test samples. 90% is 0.9.", low=-1e12, high=1e12
    )
    parameters: int | Literal["any"] = setting(
        "any", "The most parameters that the network may have.", label="Most parameters",
        high=10**9,
    )  # fmt: skip
    epochs: int | Literal["any"] = setting(
        "any", "The most epochs that it may train for.", label="Most epochs"
    )
    layers: str = setting(
        "", "The layers that it may use, such as Linear, ReLU. Empty for all.",
        label="Allowed layers", kind="text",
    )  # fmt: skip
    locked: str = setting(
        "",
        "Settings that must stay as they are now, such as learning rate, linear1.units.",
        label="Locked settings",
        kind="text",
    )
    locked_values: dict[str, JsonValue] = Field(default_factory=dict)
