"""A run whose data has changed or gone. Its model can still be tried."""

import numpy as np

from layerloom.data.dataset import Dataset
from layerloom.data.kinds.base import all_kinds
from layerloom.inspection.probed_network import ProbedNetwork
from layerloom.results.assessment import Assessment
from layerloom.results.trained import load_network
from layerloom.results.without_outputs import assessment_of
from layerloom.runs.folder import Run
from layerloom.runtime.fit.splits import Splits
from layerloom.runtime.model.batching import Batching
from layerloom.training.devices import adopt, plan_run
from layerloom.training.network import Network
from layerloom.training.session import Session


def to_try(run: Run) -> Assessment:
    """Ask it only for `prompt` and `try_input`."""
    return assessment_of(ProbedNetwork(_WithoutSamples(load_network(run))), run)


class _WithoutSamples(Session):
    def __init__(self, network: Network) -> None:
        encoding = network.encoding
        assert encoding
        schema, none = network.project.data_schema, np.zeros(0, int)
        fields = {each.name: np.zeros((0, *each.shape), int) for each in schema.fields}
        self.dataset = Dataset(
            all_kinds()[encoding.reading.kind], schema, fields, Splits(none, none, none), encoding,
            notes=[], questions=[], given_parts=[], columns=[], first_rows=[],
        )  # fmt: skip
        self.network, self.module = network, network.module
        self.plan = plan_run(network.analysis, 64, "cpu")
        self.device, self.batching = adopt(self.plan), Batching(network.signature, fields)
