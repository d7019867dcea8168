"""Seconds for each command that a user waits for, on a small and a large project; medians."""

import tempfile
from pathlib import Path
from statistics import median

from tests.benchmarks.common import layerloom, parser, seconds_of
from tests.benchmarks.loading import write_photos
from tests.benchmarks.speed import write_table


def main():
    options = parser(__doc__)
    options.add_argument("--rounds", type=int, default=3)
    options = options.parse_args()

    def timed(*arguments):
        return f"{median(seconds_of(layerloom, *arguments) for _ in range(options.rounds)):.2f}"

    print(f"--help {timed('--help')}; templates {timed('templates')}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_photos(folder / "photos", 100)
        cases = {
            "300 rows": ("tabular-mlp", write_table(folder / "small.csv", 300)),
            "300,000 rows": ("tabular-mlp", write_table(folder / "large.csv", 300_000)),
            "100 photos": ("resnet18", folder / "photos"),
        }
        for name, (template, data) in cases.items():
            project, run, out = (folder / f"{name}{end}" for end in (".layerloom", "", " out"))
            found = {
                "new": timed("new", project, "--template", template, "--data", data, "--force")
            }
            found["check"] = timed("check", project)
            seconds = seconds_of(layerloom, "train", project, "--epochs", 1, "--out", run)
            found["train --epochs 1"] = f"{seconds:.2f}"
            found["predict"] = timed("predict", run, data, "--out", f"{out}.csv", "--force")
            for kind in ("python", "onnx", "pt2", "report"):
                found[kind] = timed(
                    "export", run, "--format", kind, "--out", f"{out}.{kind}", "--force"
                )
            print(f"{name}: " + "; ".join(map(" ".join, found.items())), flush=True)


if __name__ == "__main__":
    main()
