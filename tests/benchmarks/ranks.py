"""Train with two torchrun processes, kill one, resume both, and compare with one process."""

import sys
import tempfile
from pathlib import Path

from safetensors.torch import load_file

from layerloom.runs.folder import Run
from layerloom.storage.project_file import save_project
from layerloom.workflows.templates import load_template
from tests.helpers import train, with_recipe
from tests.processes import kill_a_rank, torchrun


def main():
    with tempfile.TemporaryDirectory() as scratch:
        project = with_recipe(load_template("xor"), epochs=30, batch_size=51)
        save_project(project, path := Path(scratch, "p.layerloom"))
        alone, run = train(project, Path(scratch, "alone")), Run(Path(scratch, "run"))
        command = "train", path, "--out", run.folder, "--device", "cpu"
        with torchrun(*command) as launcher:
            seconds = kill_a_rank(launcher, run, epoch=10)
        with torchrun(*command, "--resume") as launcher:
            assert launcher.wait() == 0
        ours, theirs = load_file(run.weights_path), load_file(alone.weights_path)
        gap = max((ours[name] - theirs[name]).abs().max().item() for name in theirs)
    print(f"The other rank ended after {seconds:.2f} s. The weights differ by at most {gap:.1e}.")
    sys.exit(gap > 1e-4)


if __name__ == "__main__":
    main()
