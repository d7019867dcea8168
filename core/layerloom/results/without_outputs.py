"""The results of a run whose network has no Output, but only drawn losses."""

from functools import cached_property

from layerloom.figures.kinds import Figure, Table
from layerloom.inspection.probed_network import ProbedNetwork
from layerloom.results.assessment import Assessment
from layerloom.results.final_scores import scored_parts
from layerloom.results.wording import effort, score_table
from layerloom.runs.folder import Run
from layerloom.runs.history import Scores
from layerloom.training.network import build_network
from layerloom.training.objective_scorer import ObjectiveScorer
from layerloom.training.session import Session


def assessment_of(probed: ProbedNetwork, run: Run) -> Assessment:
    return (Assessment if probed.signature.outputs else _WithoutOutputs)(probed, run)


def objective_scores(session: Session) -> dict[str, Scores]:
    """Of each held-out split, and of the baseline."""
    scorer, parts = ObjectiveScorer(session), scored_parts(session)
    scores = {name: scorer.evaluate(rows).scores() for name, rows in parts.items()}
    *_, rows = parts.values()
    if not (baseline := scorer.baseline(rows)):
        untrained = build_network(session.network.project, session.dataset, blank=True)
        fresh = ObjectiveScorer(Session(untrained, session.dataset, session.plan))
        baseline = fresh.evaluate(rows).scores()
    return scores | {"baseline": baseline}


class _WithoutOutputs(Assessment):
    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        return {}

    @cached_property
    def classical(self) -> tuple[str, Scores]:
        return "none", {}

    def scores(self) -> Table:
        report = self.run.report()
        if not report.metrics:  # It failed, and kept earlier weights.
            report = report.replace(metrics=objective_scores(self.probed.session))
        header, *rows = score_table(report)
        return Table("Scores", f"{effort(report)} Baseline: {report.baseline}.", header, rows)

    def figures(self) -> dict[str, Figure]:
        return {}
