"""The final scores, beside those of an answer that needs no learning."""

from layerloom.inspection.structure import Structure
from layerloom.results.rivals import without_coverage
from layerloom.results.trained import use_threshold
from layerloom.results.wording import format_score, metric_label
from layerloom.runs.findings import Finding
from layerloom.runs.history import Scores, leading_metric
from layerloom.runtime.model.source import Array
from layerloom.scoring.evaluation import Evaluation
from layerloom.scoring.kinds import metric_named
from layerloom.training.scorer import Scorer
from layerloom.training.session import Session

# Shares of the baseline's error or loss: removing a little of both will do, or much of either.
_LITTLE, _MUCH = 0.02, 0.2


def scored_parts(session: Session) -> dict[str, Array]:
    """Each held-out split, or the training rows if there is none. The last is the one reported."""
    splits = session.dataset.splits
    held_out = {"validation": splits.validation, "test": splits.test}
    return {name: rows for name, rows in held_out.items() if len(rows)} or {"train": splits.train}


def tuned_threshold(session: Session) -> float | None:
    """For a kind of target that needs one. It is never chosen on the test split."""
    target, splits = next(iter(session.targets), None), session.dataset.splits
    if not (target and target.tunes_threshold):
        return None
    rows = splits.validation if len(splits.validation) else splits.train
    return target.best_threshold(Scorer(session).evaluate(rows).outcomes[target.output.name])


def take_threshold(session: Session, threshold: float | None) -> None:
    use_threshold(session.network, threshold)
    vars(session).pop("targets", None)


def final_scores(session: Session, last: Evaluation | None = None) -> dict[str, Scores]:
    """`last` saves scoring the last part again."""
    scorer, parts = Scorer(session), scored_parts(session)
    known = {list(parts)[-1]: last}
    scores = {n: (known.get(n) or scorer.evaluate(rows)).scores() for n, rows in parts.items()}
    guessed = scorer.evaluate(
        list(parts.values())[-1], [each.baseline() for each in session.targets]
    )
    return scores | {"baseline": without_coverage(guessed.scores())}


def against_baseline(scores: dict[str, Scores], guess: str, structure: Structure) -> list[Finding]:
    *_, (part, ours), (_, theirs) = scores.items()
    name = leading_metric(list(ours))
    error, usual = (1 - s[name] if metric_named(name).is_share else s[name] for s in (ours, theirs))
    if metric_named(name).is_gain:  # It has no perfect value to measure an error from.
        error, usual = ours["loss"], theirs["loss"]
    needed = _LITTLE if ours["loss"] < theirs["loss"] else _MUCH
    has_lower_loss = ours["loss"] < theirs["loss"] - _MUCH * abs(theirs["loss"])
    if has_lower_loss or error <= (1 - needed) * usual:
        return []
    message = (
        f"The network is hardly better than always guessing {guess}, if at all: {part} "
        f"{metric_label(name)} is {format_score(name, ours[name])} against "
        f"{format_score(name, theirs[name])}. It may need more epochs or more units, or the inputs "
        "may say little about the target."
    )
    return [
        Finding(kind="no better than guessing", node=structure.outputs[0].path, message=message)
    ]
