"""The results of a run whose network has no Output, or that also makes new data."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from layerloom.figures.kinds import Figure
from layerloom.inspection.probed_network import ProbedNetwork
from layerloom.results.assessment import Assessment
from layerloom.results.final_scores import scored_parts
from layerloom.results.generated import sample_figures, sampling_for
from layerloom.results.neighbours import MOST_QUERIES, neighbours
from layerloom.results.prompts import Prompt
from layerloom.runs.folder import Run
from layerloom.runs.history import Scores, finite_or_none
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.fit.splits import epoch_order
from layerloom.runtime.model.sample_request import can_sample
from layerloom.training.network import build_network
from layerloom.training.objective_scorer import ObjectiveScorer
from layerloom.training.session import Session


def assessment_of(probed: ProbedNetwork, run: Run) -> Assessment:
    if not probed.signature.outputs:
        return _WithoutOutputs(probed, run)
    return (_WithSampling if can_sample(probed.signature) else Assessment)(probed, run)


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


class _WithSampling(Assessment):
    """A variational autoencoder, or a network that continues a text."""

    def explanations(self) -> dict[str, Figure]:
        made = sample_figures(self.probed, self._rows) if self.probed.signature.sampler else {}
        return super().explanations() | made

    def prompt(self) -> Prompt:
        return replace(super().prompt(), sampling=sampling_for(self.probed))


class _WithoutOutputs(Assessment):
    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        return {}

    @cached_property
    def comparison(self) -> None:
        return None

    def _metrics(self) -> dict[str, dict[str, float | None]]:
        return {p: finite_or_none(s) for p, s in objective_scores(self.probed.session).items()}

    def explanations(self) -> dict[str, Figure]:
        probed, rows = self.probed, epoch_order(self._rows, 0, 0)[:MOST_QUERIES]
        if probed.signature.sampler:
            return sample_figures(probed, self._rows)
        if not probed.structure.answer or probed.signature.graph:
            return {}
        given = np.array(probed.dataset.fields[probed.signature.inputs[0].field][rows])
        codes, names = ObjectiveScorer(probed.session).codes(rows), list(map(probed.describe, rows))
        return {"neighbours": neighbours(probed, given, codes, names)}

    def prompt(self) -> Prompt:
        if self.probed.signature.sampler:
            return Prompt("nothing", sampling=sampling_for(self.probed))
        if not self.probed.structure.answer or self.probed.signature.graph:
            raise UserError(
                "This network has no Output and makes no samples, so nothing can be tried."
            )
        return replace(super().prompt(), needs_data=True)
