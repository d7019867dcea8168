"""Putting a project's network and data on a device, if they fit."""

from collections.abc import Iterator
from contextlib import contextmanager

from layerloom.analysis.analyse import analyse
from layerloom.data.advice.notes import require_answers
from layerloom.data.loading import load_dataset
from layerloom.project.document import Project
from layerloom.runs.folder import RunPlan
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.model.batching import batching_for
from layerloom.runtime.model.encoding import Encoding
from layerloom.training.devices import choose_device, plan_run
from layerloom.training.frozen_layers import cut_at_front
from layerloom.training.network import build_network
from layerloom.training.ranks import ALONE, Ranks
from layerloom.training.session import Session
from layerloom.workflows.custom_nodes import measured
from layerloom.workflows.memory import require_memory


def open_session(
    project: Project,
    device: str,
    ranks: Ranks = ALONE,
    plan: RunPlan | None = None,
    *,
    blank: bool = False,
    encoding: Encoding | None = None,
) -> Session:
    """`blank` is for a caller that has the weights, and `encoding` for one that has a run."""
    if project.data is None:
        raise UserError("The project has no data to train on. Choose a file or folder for it.")
    device = plan.device if plan else choose_device(device)
    dataset = load_dataset(project.data, encoding)
    if not encoding:
        require_answers(dataset.questions)
    batch = dataset.splits.train[: project.recipe.batch_for(len(dataset.splits.train))]
    project = project.replace(data_schema=dataset.schema)
    project = project if blank or plan else measured(project)
    require_memory(project, device, -(-len(batch) // ranks.count))
    with memory_explained(project):
        network = build_network(project, dataset, blank=blank)
        # For graphs, the network works on nodes and not on samples.
        batching = batching_for(network.signature, dataset.fields)
        epoch = batching.visits(dataset.splits.train, 0)
        batch = epoch[: project.recipe.batch_for(len(epoch))]
        rows = len(batching.inputs(batch)[network.signature.arguments[0]])
        steps = project.recipe.epochs * len(epoch) / len(batch)
        if not plan:
            cut = None if dataset.encoding.augmentation else cut_at_front(network, dataset)
            precision, rest = project.recipe.precision, analyse(cut.rest) if cut else None
            plan = plan_run(network.analysis, rows, device, precision, steps, rest)
        return Session(network, dataset, ranks.plan(plan))


@contextmanager
def memory_explained(project: Project) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        is_torchs = any(words in str(error) for words in ("out of memory", "allocate memory"))
        if not (is_torchs or isinstance(error, MemoryError)):
            raise
        size = project.recipe.batch_for(project.data_schema.samples.train)
        smaller = f"a batch size of {size // 4}, or " if size >= 8 else ""
        raise UserError(f"The device ran out of memory. Try {smaller}smaller layers.") from error
