"""Export every template in every format after two steps, and run each in a fresh process."""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch

from layerloom.analysis.analyse import analyse
from layerloom.analysis.objectives import outputs_of
from layerloom.data.builtin.origins import located
from layerloom.data.loading import load_dataset
from layerloom.exchange.exporting import export
from layerloom.exchange.formats import Format
from layerloom.results.trained import load_network
from layerloom.runtime.feeding import arguments_for
from layerloom.runtime.model.batching import batching_for, encode_fields
from layerloom.training import loop, ranks
from layerloom.training.monitor import Monitor
from layerloom.workflows.predicting import predict
from layerloom.workflows.templates import TEMPLATES, load_template
from tests.benchmarks.common import parser
from tests.helpers import run_without_layerloom, train, with_recipe

FORMATS = [each for each in Format if each is not Format.REPORT]
ONE_OF_EACH_KIND = (
    "tabular-mlp",
    "lenet5",
    "unet",
    "forecast-lstm",
    "text-lstm",
    "char-rnn",
    "gcn",
    "gin",
)
LOSSES = 20

RUN_EACH = """
import json, sys
import numpy as np, onnxruntime, torch
from safetensors.torch import load_file
sys.path.insert(0, "python")
import model

given, expected = (list(np.load(f"{name}.npz").values()) for name in ("given", "expected"))
tensors = [torch.from_numpy(each) for each in given]

def with_weights(path):
    made = getattr(model, sys.argv[1])().eval()
    made.load_state_dict(load_file(path))
    found = made.predict(*tensors)
    return found if isinstance(found, tuple) else [found]

session = onnxruntime.InferenceSession("onnx.onnx")
with torch.no_grad():
    found = {
        "python": with_weights("python/weights.safetensors"),
        "onnx": session.run(None, {i.name: x for i, x in zip(session.get_inputs(), given)}),
        "pt2": torch.export.load("pt2.pt2").module()(*tensors),
        "safetensors": with_weights("safetensors.safetensors"),
    }
gap = lambda ours, theirs: float(abs(ours - np.asarray(theirs)).max() / max(1, abs(ours).max()))
print(json.dumps({name: max(map(gap, expected, each)) for name, each in found.items()}))
"""


def check_exports(name, folder):
    project = load_template(name)
    run, _ = train_for(project, folder / "run", steps=2)
    network = load_network(run)
    for format in FORMATS:
        export(network, format, folder / f"{format}{format.suffix}")
    with located(project.data.origin) as path:
        signature, source = network.signature, network.encoding.open(path)
        fields = encode_fields(network.encoding, source, signature.fields)
        batching = batching_for(signature, fields)
        rows = np.random.default_rng(0).choice(batching.count, 5)
        np.savez(
            folder / "given.npz", *(given := signature.inputs_in(arguments_for(batching, rows)))
        )
        with torch.no_grad():
            found = network.module.predict(*map(torch.from_numpy, given))
        np.savez(folder / "expected.npz", *(found if isinstance(found, tuple) else [found]))
        (folder / "each.py").write_text(RUN_EACH)
        gaps = json.loads(run_without_layerloom(folder, "each.py", network.source.class_name))
        raw = next(path.glob("t10k-images*"), path)
        predict(run, raw, folder / "ours.csv")
        run_without_layerloom(folder / "python", "predict.py", raw, "--out", folder / "theirs.csv")
    ours, theirs = (list(csv.reader((folder / f"{n}.csv").open())) for n in ("ours", "theirs"))
    lint = [sys.executable, "-m", "ruff", "check", "--isolated", "--select", "E4,E7,F,I,B,UP,W"]
    clean = not subprocess.run([*lint, "-q", folder / "python/model.py"]).returncode
    return gaps, ours == theirs, clean


def train_for(project, folder, steps):
    """The run, stopped after that many steps, and their losses."""
    monitor, losses, make_step = Monitor(), [], ranks.make_step

    def noting(*arguments):
        step = make_step(*arguments)

        def noted(batch):
            losses.append(step(batch))
            if len(losses) == steps:
                monitor.stop()
            return losses[-1]

        return noted

    ranks.make_step, loop._REPORT_SECONDS = noting, 0
    try:
        return train(project, folder, monitor=monitor), [each.item() for each in losses]
    finally:
        ranks.make_step = make_step


def check_losses(name, folder):
    project = load_template(name)
    count = len(load_dataset(project.data).splits.train)
    epochs = -(-LOSSES // (count // project.recipe.batch_for(count)))
    run, ours = train_for(with_recipe(project, epochs=epochs), folder / "run20", LOSSES)
    export(load_network(run), Format.PYTHON, folder / "again")
    said = run_without_layerloom(folder / "again", "train.py", "--device=cpu", f"--losses={LOSSES}")
    theirs = [float(line.split()[-1]) for line in said.splitlines() if line.startswith("Step")]
    assert len(ours) == len(theirs) == LOSSES
    return float(np.abs(np.subtract(ours, theirs)).max())


def main():
    options = parser(__doc__)
    predicting = [each for each in TEMPLATES if outputs_of(analyse(load_template(each)).steps)]
    options.add_argument("templates", nargs="*", default=predicting)
    failed = []
    for name in options.parse_args().templates:
        with tempfile.TemporaryDirectory() as scratch:
            gaps, same_csv, clean = check_exports(name, Path(scratch))
            if name in ONE_OF_EACH_KIND:
                gaps["losses"] = check_losses(name, Path(scratch))
        cells = "  ".join(f"{each} {gap:.1e}" for each, gap in gaps.items())
        print(f"{name:26} {cells}  same CSV {same_csv}  ruff {clean}", flush=True)
        if not (max(gaps.values()) <= 1e-4 and same_csv and clean):
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
