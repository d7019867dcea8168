"""Train with two torchrun processes, kill one, resume both, and compare with an unbroken run.

For `xor` that is one process. Other templates are random in each rank's own way, and take two.
"""

import sys
import tempfile
from pathlib import Path

from safetensors.torch import load_file

from layerloom.runs.folder import Run
from layerloom.storage.project_file import save_project
from layerloom.workflows.templates import load_template
from tests.helpers import train, with_recipe
from tests.processes import kill_a_rank, torchrun


def finish(*command):
    with torchrun(*command) as launcher:
        assert launcher.wait() == 0


def gap_after_kill(template, folder):
    project = with_recipe(load_template(template), epochs=8)
    project = with_recipe(project, epochs=30, batch_size=51) if template == "xor" else project
    save_project(project, path := folder / "p.layerloom")
    whole, run = Run(folder / "whole"), Run(folder / "run")
    command = "train", path, "--device", "cpu", "--out"
    if template == "xor":
        train(project, whole.folder)
    else:
        finish(*command, whole.folder)
    with torchrun(*command, run.folder) as launcher:
        seconds = kill_a_rank(launcher, run, epoch=project.recipe.epochs // 3)
    finish(*command, run.folder, "--resume")
    ours, theirs = load_file(run.weights_path), load_file(whole.weights_path)
    gap = max((ours[name] - theirs[name]).abs().max().item() for name in theirs)
    print(
        f"{template}: the other rank ended after {seconds:.2f} s; the weights differ by {gap:.1e}."
    )
    return gap


def main(*templates):
    gaps = []
    for template in templates or ["xor"]:
        with tempfile.TemporaryDirectory() as scratch:
            gaps.append(gap_after_kill(template, Path(scratch)))
    sys.exit(max(gaps) > 1e-4)


if __name__ == "__main__":
    main(*sys.argv[1:])
