"""Where the data is and how to read and split it."""

from typing import Annotated, Literal

from pydantic import Field

from layerloom.project.settings import Frozen, Settings, setting

LARGEST_SMALL_SIDE = 128  # of an image, in pixels

ColumnRole = Literal["number", "category", "text", "ignore"]
Task = Literal["auto", "classify", "regress", "forecast", "reconstruct", "generate"]


class FileOrigin(Frozen):
    kind: Literal["file"] = "file"
    path: str  # absolute in memory, relative to the project in its file


class BundledOrigin(Frozen):
    kind: Literal["bundled"] = "bundled"
    name: str


class GeneratedOrigin(Settings):
    kind: Literal["generated"] = "generated"
    pattern: Literal[
        "xor", "circles", "moons", "spirals", "blobs", "wave", "two-branches", "seasons",
        "reviews", "sentences", "recall", "shapes", "masks", "communities", "molecules",
    ] = setting("xor", "What to generate.")  # fmt: skip
    samples: int = setting(600, "How many to generate.", low=4, high=200_000)
    noise: float = setting(0.15, "How far samples stray from the pattern.", low=0, high=2)
    delay: int = setting(30, "How many letters follow the one to remember.", high=1000)

    @property
    def idle_settings(self) -> list[str]:
        noiseless = self.pattern in ("reviews", "sentences", "recall", "molecules")
        return ["noise"] * noiseless + ["delay"] * (self.pattern != "recall")


Origin = FileOrigin | BundledOrigin | GeneratedOrigin


class Split(Settings):
    validation: float = setting(
        0.15,
        "The share of samples used to choose the best epoch.",
        label="Validation share",
        low=0,
        high=0.45,
    )
    test: float = setting(
        0.15,
        "The share kept for the final score, unless the data has its own.",
        label="Test share",
        low=0,
        high=0.45,
    )
    seed: int = setting(
        0, "Another seed gives another split.", label="Split seed", low=0, high=2**31 - 1,
        advanced=True,
    )  # fmt: skip


class SeriesOptions(Settings):
    window: int = setting(30, "How many past rows a forecast sees.", high=10_000)
    horizon: int = setting(1, "How many rows ahead it predicts.", high=10_000)


class TextOptions(Settings):
    unit: Literal["word", "character"] = setting("word", "What one step is.", label="Read by")
    length: int | Literal["auto"] = setting(
        "auto",
        "The most steps in a sample. Auto fits 99% of the texts, or is 64 for a plain file.",
        high=10_000,
    )


class ImageOptions(Settings):
    size: tuple[int, ...] | Literal["auto", "large"] = setting(
        "auto",
        "Height×width to resize to. Auto keeps small images of one size, and otherwise uses 64×64. "
        "Large is the same, but gives 224×224 if the images are that big.",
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
    series: SeriesOptions = SeriesOptions()
    text: TextOptions = TextOptions()
    split: Split = Split()
