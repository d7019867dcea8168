"""Where the data is and how to read and split it."""

import zlib
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_serializer

from layerloom.project.settings import Frozen, Settings, setting
from layerloom.runtime.model.reading import Reading

LARGEST_SMALL_SIDE = 128  # of an image, in pixels

ColumnRole = Literal[
    "number", "category", "embedded", "labels", "date", "text", "image", "mask", "sound",
    "molecule", "identifier", "ignore",
]  # fmt: skip
Copies = Literal["auto", "together", "apart"]
Rows = Literal["auto", "samples", "series", "recordings"]
SplitMethod = Literal["auto", "stratified", "random", "time", "group", "scaffold"]
Task = Literal[
    "auto", "classify", "regress", "forecast", "reconstruct", "generate", "transcribe",
    "translate", "tag", "link", "detect",
]  # fmt: skip
FOLLOW_THE_TARGET = "auto", "classify", "regress"  # Any other task needs a network of its own.


class FileOrigin(Frozen):
    kind: Literal["file"] = "file"
    path: str  # absolute in memory, relative to the project in its file


class BundledOrigin(Frozen):
    kind: Literal["bundled"] = "bundled"
    name: str


Point = tuple[float, float, int]  # with its class


class GeneratedOrigin(Settings):
    kind: Literal["generated"] = "generated"
    pattern: Literal[
        "xor", "circles", "moons", "spirals", "blobs", "ring", "wave", "two-branches", "seasons",
        "reviews", "sentences", "recall", "shapes", "masks", "communities", "molecules",
        "compounds", "families",
        "sounds", "words", "speech", "dates", "names",
    ] = setting("xor", "What to generate.")  # fmt: skip
    samples: int = setting(600, "How many to generate.", low=4, high=200_000)
    noise: float = setting(0.15, "How far samples stray from the pattern.", low=0, high=2)
    delay: int = setting(30, "How many letters follow the one to remember.", high=1000)
    points: tuple[Point, ...] = ()  # drawn by hand, in place of the pattern's

    @property
    def is_in_plane(self) -> bool:
        return self.pattern in ("xor", "circles", "moons", "spirals", "blobs", "ring")

    @property
    def idle_settings(self) -> list[str]:
        if self.points:
            return ["samples", "noise", "delay"]
        noiseless = self.pattern in (
            "reviews", "sentences", "recall", "molecules", "dates", "names", "compounds",
            "families",
        )  # fmt: skip
        return (["noise"] if noiseless else []) + (["delay"] if self.pattern != "recall" else [])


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
    folds: int | Literal["off"] = setting(
        "off", "Cut all the samples into this many parts, of which one is the test part.", low=2,
        high=100, advanced=True,
    )  # fmt: skip
    fold: int = setting(1, "Which of the folds is the test part.", high=100, advanced=True)


class SplitRule(Frozen):
    """Auto keeps the data's own parts, and is by group if an identifier repeats."""

    method: SplitMethod = "auto"
    columns: tuple[str, ...] = ()  # the time or the group; by time without one is by row
    tested: tuple[str, ...] = ()  # the groups that are the test part, if the user has named them


class FileOptions(Settings):
    delimiter: Literal["auto", "comma", "semicolon", "tab", "bar", "spaces"] = setting(
        "auto", "What separates the values of a row."
    )
    header: Literal["auto", "yes", "no"] = setting(
        "auto", "Whether the table's first row names its columns."
    )
    header_line: int | Literal["auto"] = setting(
        "auto", "The line that holds the columns' names. Those above it are skipped.", high=10_000
    )
    decimal: Literal["auto", "point", "comma"] = setting(
        "auto", "The mark before a number's decimals.", label="Decimal mark"
    )
    dates: Literal["auto", "day first", "month first"] = setting(
        "auto", "How to read 01/02/2026 when no other date shows it."
    )
    quotes: Literal["auto", "standard", "text"] = setting(
        "auto",
        "Whether quotation marks enclose a value, as the CSV standard says, or are ordinary text.",
        label="Quotation marks",
        advanced=True,
    )
    summaries: Literal["skipped", "kept"] = setting(
        "skipped",
        "What becomes of rows such as Total, rows of units, and notes below the table.",
        label="Totals and notes",
        advanced=True,
    )
    missing: str = ""  # further numbers that mean missing, with spaces between them; or none
    sheet: str = ""
    encoding: str = ""
    array: str = ""  # the one that holds the samples
    axes: str = ""
    image_folder: str = ""  # relative to the table's folder
    name_column: str = ""  # that of a sheet of labels which names the files; or none


class ColumnOptions(Settings):
    """How one column's cells are spelled, where the user has overruled the guess."""

    decimal: Literal["auto", "point", "comma"] = setting(
        "auto", "The mark before a number's decimals.", label="Decimal mark"
    )
    duration: Literal["auto", "hours", "minutes"] = setting(
        "auto", "Whether 45:30 starts with hours or with minutes.", label="45:30 counts"
    )
    strip: str = setting(
        "", "Text to remove from either end of a number, such as p|est.", kind="text"
    )
    others: Literal["auto", "accepted"] = setting(
        "auto",
        "Accepted: a cell that is no number is missing, and numbers in other units stand as they "
        "are. Auto asks first.",
        label="Other cells",
    )
    dates: Literal["auto", "day first", "month first"] = setting("auto", "How to read 01/02/2026.")
    century: int | Literal["auto"] = setting(
        "auto",
        "A year with two digits lies within the hundred years from this one on.",
        label="Years from",
        high=9000,
    )
    spellings: Literal["auto", "merged", "distinct"] = setting(
        "auto", "Whether labels that differ only in case or leading zeros are one label."
    )
    rename: str = setting(
        "", "Labels to read as others, such as Y=yes|1=yes. Those of one name merge.", kind="text"
    )
    separator: Literal["auto", "comma", "semicolon", "bar", "space", "slash"] = setting(
        "auto", "What stands between the labels of a cell."
    )
    missing: str = setting(
        "",
        "The values that mean missing, such as -9|refused, or none. They replace the guessed ones, "
        "and words such as NA among labels.",
        label="Missing values",
        kind="text",
    )

    @staticmethod
    def used_by(role: ColumnRole) -> tuple[str, ...]:
        return {
            "number": ("decimal", "duration", "strip", "missing"),
            "date": ("dates", "century", "missing"),
            "category": ("spellings", "rename", "missing"),
            "embedded": ("spellings", "rename", "missing"),
            "labels": ("spellings", "separator", "missing"),
        }.get(role, ())


class SeriesOptions(Settings):
    window: int | Literal["auto"] = setting(
        "auto",
        "How many rows the network sees at once. Auto follows a forecast's season, and the length "
        "of recordings.",
        high=100_000,
    )
    horizon: int = setting(1, "How many rows ahead it predicts.", high=10_000)
    known: str = setting(
        "",
        "The columns whose future values are known, such as holiday|price. The forecast then sees "
        "them for the steps that it predicts.",
        label="Known ahead",
        kind="text",
    )


class TextOptions(Settings):
    unit: Literal["word", "character"] = setting(
        "word",
        "What one step is. DNA, proteins and SMILES are always read by character.",
        label="Read by",
    )
    length: int | Literal["auto"] = setting(
        "auto",
        "The most steps in a sample. Auto fits 99% of the texts, or is 64 for a plain file.",
        high=10_000,
    )
    keep_rare: bool = setting(
        False,
        "Also learn words and embedded values that under three training samples have. They may be "
        "names, and exports carry them.",
        label="Keep rare words",
        advanced=True,
    )
    encoder: str = "auto"  # for a suggested network: or none, a pretrained one's name, or a folder
    tokeniser: str = ""  # the hub name or folder of the encoder that the network has


class TranslationOptions(Settings):
    source_unit: Literal["auto", "character", "word", "symbol"] = setting(
        "auto",
        "What one step of the text is. Symbols are what spaces separate, such as phonemes.",
        label="Read by",
    )
    target_unit: Literal["auto", "character", "word", "symbol"] = setting(
        "auto", "What one step of the translation is.", label="Write by"
    )
    length: int | Literal["auto"] = setting(
        "auto", "The most steps on either side. Auto fits all but a few long texts.", high=1000
    )
    beam: int = setting(
        3,
        "How many candidates are kept while writing, for the final scores and predictions. With 1, "
        "the likeliest token is always taken.",
        high=64,
    )


class ImageOptions(Settings):
    size: tuple[int, ...] | Literal["auto", "large"] = setting(
        "auto",
        "Height×width to resize to. Auto keeps small images of one size and any that have masks, "
        "and otherwise uses 64×64. Large gives 224×224 if the images are that big.",
        label="Image size",
        high=2048,
    )
    patch: int | Literal["auto", "off"] = setting(
        "auto",
        "The side of the pieces that the network learns from, where images keep their own size. "
        "Auto follows the size of the objects, and off resizes the images instead.",
        label="Patch size",
        low=8,
        high=2048,
    )
    colour: Literal["auto", "grey", "rgb"] = setting(
        "auto", "One channel or three. Auto keeps all the channels of a TIFF."
    )
    fit: Literal["stretch", "crop", "pad"] = setting(
        "stretch", "How an image of another shape is made to fit.", label="Resize"
    )
    intensity: Literal["as stored", "full range", "clip 1%", "logarithm"] = setting(
        "as stored",
        "Full range stretches each channel of each image from its darkest to its brightest pixel; "
        "clip 1% ignores the extremes in doing so. A logarithm brings out faint detail.",
    )
    masks: Literal["auto", "classes", "foreground"] = setting(
        "auto", "Whether each value in the masks is a class, or all but 0 are one class."
    )
    mask_folder: str = setting(
        "", "The folder, or the word in their names, that marks the masks; or none.", kind="text"
    )
    target_folder: str = setting(
        "",
        "The folder, or the word in their names, that marks the images to be predicted; or none.",
        kind="text",
    )
    stacks: Literal["auto", "channels", "slices"] = setting(
        "auto", "Whether the pages of a TIFF are the channels of one image, or each an image."
    )
    class_names: str = setting(
        "", "Names for the values in the masks, such as 0=membrane|255=cell.", kind="text"
    )
    background: str = setting(
        "",
        "The class, by its name or value, that the overall Dice leaves out and that has no "
        "objects; or none.",
        kind="text",
    )
    ignore_value: str = setting(
        "",
        "The value in the masks that stands for no class, such as 255 or #e0e0c0; or none. Those "
        "pixels count in neither the loss nor the scores. In target images, the value for no data.",
        label="Value to ignore",
        kind="text",
    )


class SoundOptions(Settings):
    rate: int | Literal["auto"] = setting(
        "auto",
        "Samples a second. Pitches up to half of it are kept. Auto is the files' own rate, up to "
        "22,050.",
        label="Sample rate",
        low=1000,
        high=768_000,
    )
    length: float | Literal["auto"] = setting(
        "auto",
        "The seconds that the network hears at once. Longer clips are cut, and shorter ones "
        "repeat. Auto fits 99% of the clips, up to 5 seconds.",
        label="Window",
        low=0.02,
        high=120,
    )


class GraphOptions(Settings):
    directed: Literal["auto", "yes", "no"] = setting(
        "auto",
        "Whether an edge leads only from its source to its target. Auto is no, unless the "
        "file says.",
    )
    node_features: Literal["auto", "learned", "degrees"] = setting(
        "auto",
        "Auto takes the nodes' columns. Without any, one graph's nodes learn their own features, "
        "and those of many graphs are described by their degrees.",
    )
    edge_features: Literal["auto", "none"] = setting(
        "auto", "Whether the edges' numbers and categories are read."
    )
    neighbours: int | Literal["auto", "all"] = setting(
        "auto",
        "How many of each node's neighbours are sampled. Auto is 10 for over a million nodes and "
        "edges, and otherwise all.",
        high=1000,
    )
    hops: int = setting(2, "How many edges away from a node they are sampled.", high=8)
    source: str = setting("", "The column where each edge starts.", kind="text", advanced=True)
    target: str = setting("", "The column where each edge ends.", kind="text", advanced=True)
    relation: str = setting(
        "", "For links, the column of relations; or none.", kind="text", advanced=True
    )
    ends: Literal["auto", "one kind", "two kinds"] = setting(
        "auto",
        "For links, what the two columns name. With two kinds, user 5 is not film 5.",
        advanced=True,
    )
    nodes: str = setting("", "The folder's file of nodes.", kind="text", advanced=True)
    edges: str = setting("", "The folder's file of edges.", kind="text", advanced=True)


class Augmentation(Settings):
    flip: Literal["none", "horizontal", "both", "flips and turns"] = setting(
        "none", "Mirror half of the images. Flips and turns also turns square ones by quarters."
    )
    crop: float = setting(0.0, "The largest share of each side to cut away.", low=0, high=0.8)
    rotate: float = setting(0.0, "The largest turn either way, in degrees.", low=0, high=180)
    colour: float = setting(
        0.0, "How far brightness, contrast and saturation may change.", label="Recolour", low=0,
        high=0.9,
    )  # fmt: skip
    erase: float = setting(0.0, "The share of images that lose a patch.", low=0, high=1)
    shift: float = setting(
        0.0, "The largest move in time, as a share of the window.", low=0, high=1
    )
    gain: float = setting(0.0, "The most decibels louder or quieter.", low=0, high=40)
    noise: float = setting(
        0.0, "The most noise to add to half of the clips, as a share of their level.", low=0, high=2
    )
    bands: float = setting(
        0.0, "The widest band of pitch to silence, as a share of six octaves.", label="Mask bands",
        low=0, high=0.9,
    )  # fmt: skip

    def for_other_data(self) -> "Augmentation":
        """Without what could change a label there, as a flip makes a b into a d."""
        return Augmentation(shift=self.shift, gain=self.gain, noise=self.noise, bands=self.bands)


class DataSettings(Frozen):
    origin: Annotated[Origin, Field(discriminator="kind")]
    task: Task = "auto"
    targets: tuple[str, ...] = ()
    guessed_targets: tuple[str, ...] = ()  # While they are the targets, the user has named none.
    roles: dict[str, ColumnRole] = Field(default_factory=dict)  # only those the user has set
    columns: dict[str, ColumnOptions] = Field(default_factory=dict)  # likewise
    rows: Rows = "auto"  # each a sample, each a whole series, or each a step of a recording
    file: FileOptions = FileOptions()
    images: ImageOptions = ImageOptions()
    augmentation: Augmentation = Augmentation()
    series: SeriesOptions = SeriesOptions()
    text: TextOptions = TextOptions()
    translation: TranslationOptions = TranslationOptions()
    sound: SoundOptions = SoundOptions()
    graph: GraphOptions = GraphOptions()
    split: Split = Split()
    split_by: SplitRule = SplitRule()
    copies: Copies = "auto"  # whether equal samples stay in one part of the split
    # By column, the label that the project gives to a file in place of the data's own.
    labels: dict[str, dict[str, str]] = Field(default_factory=dict)
    excluded: tuple[str, ...] = ()  # files
    reading: Reading | None = None
    reading_for: str = ""  # a digest of the choices that the reading was guessed under

    @property
    def stored_reading(self) -> Reading | None:
        """After the user has changed a choice, everything else is guessed anew."""
        return self.reading if self.reading and self.reading_for == self._digest() else None

    def with_reading(self, reading: Reading) -> Self:
        return self.replace(reading=reading, reading_for=self._digest())

    def _digest(self) -> str:
        choices = {
            "task", "targets", "roles", "columns", "rows", "file", "graph", "images", "labels",
        }  # fmt: skip
        text = self.model_dump_json(include=choices, exclude_defaults=True)
        return f"{zlib.crc32(text.encode()):08x}"

    @field_serializer("reading")
    def _briefly(self, reading: Reading | None) -> dict[str, Any] | None:
        return reading and reading.to_json()  # type: ignore[return-value]
