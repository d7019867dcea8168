"""Where the data is and how to read and split it."""

from typing import Annotated, Literal

from pydantic import Field

from layerloom.project.settings import Frozen, Settings, setting

ColumnRole = Literal["number", "category", "ignore"]
Task = Literal["auto", "classify", "regress", "reconstruct"]


class FileOrigin(Frozen):
    kind: Literal["file"] = "file"
    path: str  # absolute in memory, relative to the project in its file


class BundledOrigin(Frozen):
    kind: Literal["bundled"] = "bundled"
    name: str


class PointsOrigin(Settings):
    kind: Literal["points"] = "points"
    pattern: Literal["xor", "circles", "moons", "spirals", "blobs"] = setting(
        "xor", "The arrangement of the classes in the plane."
    )
    samples: int = setting(600, "How many points to generate.", low=20)
    noise: float = setting(0.15, "How far points stray from the pattern.", low=0, high=2)


Origin = FileOrigin | BundledOrigin | PointsOrigin


class Split(Settings):
    validation: float = setting(
        0.15, "The share of samples used to choose the best epoch.", low=0, high=0.45
    )
    test: float = setting(
        0.15, "The share kept for the final score, unless the data has its own.", low=0, high=0.45
    )
    seed: int = setting(
        0, "Another seed gives another split.", label="Split seed", low=0, high=2**31 - 1,
        advanced=True,
    )  # fmt: skip


class ImageOptions(Settings):
    size: tuple[int, ...] | Literal["auto"] = setting(
        "auto",
        "Height×width to resize to. Auto keeps small images of one size, and otherwise uses 64×64.",
        label="Image size",
        high=2048,
    )
    colour: Literal["auto", "grey", "rgb"] = setting("auto", "One channel or three.")


class DataSettings(Frozen):
    origin: Annotated[Origin, Field(discriminator="kind")]
    task: Task = "auto"
    targets: tuple[str, ...] = ()
    roles: dict[str, ColumnRole] = Field(default_factory=dict)  # only those the user has set
    images: ImageOptions = ImageOptions()
    split: Split = Split()
