"""One of the processes that torchrun starts. Rank 0 owns the run, and the others assist it."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from layerloom.inspection.probed_network import ProbedNetwork
from layerloom.project.document import Project
from layerloom.runs.fingerprint import fingerprint
from layerloom.runs.folder import Run
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.model.encoding import Encoding
from layerloom.training.checkpoints import Checkpoint
from layerloom.training.devices import choose_device
from layerloom.training.loop import Trainer
from layerloom.training.monitor import Monitor
from layerloom.training.ranks import Ranks, SeveralRanks, lost_rank_explained
from layerloom.workflows.sessions import open_session


def take_part(
    project: Project, device: str, monitor: Monitor, lead: Callable[[Ranks], object]
) -> None:
    ranks = SeveralRanks(choose_device(device))
    with lost_rank_explained():
        if ranks.rank == 0:
            lead(ranks)
            ranks.first_bytes(b"")  # There is no more to do.
        else:
            while brief := ranks.first_bytes(b""):
                _assist(project, brief, monitor, ranks)
        ranks.leave()


def _assist(own: Project, brief: bytes, monitor: Monitor, ranks: SeveralRanks) -> None:
    """The settings and the state come from rank 0, so machines need share no folder."""
    told, checkpoint = json.loads(brief), Checkpoint.from_bytes(ranks.first_bytes(b""))
    project = Project.model_validate(told["project"])
    assert checkpoint and project.data
    if own.data:
        project = project.replace(data=project.data.replace(origin=own.data.origin))
    session = open_session(
        project, ranks.device, ranks, blank=True, encoding=Encoding.from_json(told["encoding"])
    )
    if fingerprint(session.dataset) != told["data"]:
        raise UserError(f"The data of rank {ranks.rank} is not the same as that of rank 0.")
    with tempfile.TemporaryDirectory() as scratch:
        run = Run(Path(scratch))
        trainer = Trainer(ProbedNetwork(session), run, monitor, told["first_epoch"], ranks=ranks)
        trainer.restore(checkpoint)
        trainer.fit()
