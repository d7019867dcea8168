"""What every kind of target provides. Tensors are only handed in, so this needs no torch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

from layerloom.figures.kinds import Figure, Picture
from layerloom.project.schema import DataField
from layerloom.runtime.model.encoding import Encoding
from layerloom.runtime.model.signature import Signature, Terminal
from layerloom.runtime.model.source import Array, Source
from layerloom.scoring.calibration import Calibration
from layerloom.scoring.distributions import Distribution

if TYPE_CHECKING:
    from torch import Tensor as Tensor
else:
    Tensor = Any
Batch = dict[str, Tensor]

_FOREST = "a random forest on fingerprints"
BOOSTING, MOST_BOOSTED = "gradient boosting", 30  # Each class or number takes trees of its own.


class Metric(NamedTuple):
    label: str
    is_share: bool = False  # shown in percent, and better when higher
    is_error_rate: bool = False  # shown in percent too, but better when lower
    is_gain: bool = False  # no share, but better when higher

    @property
    def is_higher_better(self) -> bool:
        return self.is_share or self.is_gain

    @property
    def is_percent(self) -> bool:
        return self.is_share or self.is_error_rate


class Outcome(ABC):
    """How one Output did on some samples."""

    @property
    @abstractmethod
    def errors(self) -> Array:
        """How bad each sample's answer was; zero if it was right."""

    @abstractmethod
    def scores(self, weights: Array | None = None) -> dict[str, float]:
        """The leading one first. `weights` says how often each sample counts in a resample."""

    def leading(self, weights: Array | None = None) -> float:
        """The first score alone. Override it if the others are slow."""
        return next(iter(self.scores(weights).values()))

    def hits(self) -> dict[str, int]:
        """For each score that is a share of the samples, how many those are."""
        return {}


class Rival(NamedTuple):
    """Answers for one Output in place of the network."""

    name: str
    raw: Callable[[Batch], Array]  # as the network would give it, for each sample or once for all
    threshold: float | None = None
    is_fitted: bool = True  # to the samples of a Fitting


class Fitting(NamedTuple):
    """What a classical model is fitted on."""

    batch: Batch
    features: Callable[[Batch], Array]  # each sample as one list of numbers
    code_size: int  # of an autoencoder's narrowest layer
    is_table: bool = False  # whether those are a table's columns, which suit trees
    has_fingerprints: bool = False  # whether they count fragments, which suits a random forest

    def classifier(self, targets: int = 1) -> tuple[str, Any]:
        """The classical model's name, and a new one. With more `targets`, each is smaller."""
        from sklearn.linear_model import LogisticRegression

        if not self.has_fingerprints:
            return "logistic regression", LogisticRegression()
        from sklearn.ensemble import RandomForestClassifier

        return _FOREST, RandomForestClassifier(_trees(targets), random_state=0)

    def regressor(self, targets: int = 1) -> tuple[str, Any]:
        from sklearn import ensemble, linear_model

        if not self.has_fingerprints:
            return "ridge regression", linear_model.Ridge()
        options = {"max_features": 0.1, "random_state": 0}
        return _FOREST, ensemble.RandomForestRegressor(_trees(targets), **options)


def _trees(targets: int) -> int:
    return min(max(600 // targets, 20), 200)


class Scored(NamedTuple):
    """The data behind an outcome."""

    rows: Array
    fields: Mapping[str, Array]
    predict: Callable[[Array], Array]  # what the Output decodes as, for any rows


class Tried(NamedTuple):
    """What a user gave the model, and what it answered."""

    source: Source
    given: Array  # the first input
    values: Array  # decoded
    names: list[str]  # of the samples
    note: str
    predict: Callable[[Array], Array]  # from other values of the first input


OutcomeKind = TypeVar("OutcomeKind", bound=Outcome)


@dataclass(frozen=True, eq=False)
class Target(ABC, Generic[OutcomeKind]):
    """One Output with its data. What a drawing needs to know of it is on the class."""

    metrics: ClassVar[dict[str, Metric]]
    meaning: ClassVar[str]  # of what `decode` gives
    baseline_name: ClassVar[str]
    raw_kind: ClassVar[str] = "numbers"  # or the logits of "classes" or "labels"
    mistakes_title: ClassVar[str] = "Worst mistakes"
    is_drawn: ClassVar[bool] = False  # whether it has `overlays`
    tunes_threshold: ClassVar[bool] = False  # whether each run ends by setting `best_threshold`
    drifts: ClassVar[bool] = False  # whether the validation split is one stretch of time
    is_written: ClassVar[bool] = False  # step by step, so that `finished` runs the model again

    output: Terminal
    signature: Signature
    encoding: Encoding
    values: Array  # of all samples
    training_rows: Array
    buffer: Callable[[str], Array]  # one of the model's, by name
    predict: Callable[[list[Array]], list[Array]]  # what the model decodes for these inputs

    @staticmethod
    @abstractmethod
    def suits(field: DataField) -> bool: ...

    @staticmethod
    @abstractmethod
    def losses(field: DataField, components: int) -> list[Distribution]:
        """The first is the usual one."""

    @staticmethod
    def groups(field: DataField, values: Array) -> dict[str, Array]:
        """Which samples belong together, to colour a plot by."""
        return {}

    def finished(self, result: Tensor, batch: Batch) -> Tensor:
        """What the final scores are of, given what one pass decodes as."""
        return result

    @abstractmethod
    def summarise(self, result: Tensor, truth: Tensor, keep: bool) -> list[Tensor]:
        """What the scores need of each sample, and with `keep`, what the plots need."""

    @abstractmethod
    def outcome(self, parts: list[Array]) -> OutcomeKind:
        """From what `summarise` gave."""

    @abstractmethod
    def constant(self) -> Rival:
        """The same answer for every sample."""

    def baseline(self) -> Rival:
        """The best answer that needs no learning."""
        return self.constant()

    @abstractmethod
    def classical(self, fitting: Fitting) -> Rival:
        """A linear model. Import scikit-learn only here, since that takes a second."""

    def rivals(self, fitting: Fitting) -> list[Rival]:
        """Any further simple models that the network should beat."""
        return []

    @property
    def is_calibrated(self) -> bool:
        """Whether it has a `calibration`, which takes a pass over the validation split."""
        return False

    def calibration(self, outcome: OutcomeKind) -> Calibration:
        return Calibration()

    def figures_with_data(self, outcome: OutcomeKind, scored: Scored) -> dict[str, Figure]:
        """Those that need more than the outcome. They come first."""
        return {}

    def figures(self, outcome: OutcomeKind) -> dict[str, Figure]:
        return {}

    @abstractmethod
    def columns(self, outcome: OutcomeKind, samples: Array) -> dict[str, list[str]]:
        """For a table of these samples: what was true, and what was answered."""

    def best_threshold(self, outcome: OutcomeKind) -> float:
        raise NotImplementedError

    def overlays(self, image: Array, result: Array, truth: Array | None) -> list[Picture]:
        """If answers are drawn: one sample's image, its truth if known, and the result."""
        return []

    def describe(self, truth: Array) -> str:
        """One sample's target, in words."""
        return str(truth.tolist())

    def spelled(self, truth: Array) -> str:
        """One sample's target, for a cell of a file."""
        return self.describe(truth)

    def samples_to_try(self, source: Source, samples: Array) -> Array:
        return samples

    @abstractmethod
    def answer(self, tried: Tried) -> Sequence[Figure]: ...


def feature_names(terminal: Terminal, encoding: Encoding) -> list[str]:
    count = terminal.shape[-1 if terminal.layout == "steps" else 0]
    names = encoding.fields[terminal.field].feature_names()
    return names if len(names) == count else [f"{terminal.field} {n + 1}" for n in range(count)]
