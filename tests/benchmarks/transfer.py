"""Accuracy on small photo folders with the defaults of `new --data`, over several seeds."""

import statistics
import tempfile
from pathlib import Path

from tests.benchmarks.common import layerloom, parser
from tests.helpers import SHARED

GOALS = {"ants_bees": 0.89, "flowers": 0.82}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("names", nargs="*", default=list(GOALS))
    arguments.add_argument("--seeds", nargs="+", type=int, default=range(5))
    options = arguments.parse_args()
    for name in options.names:
        with tempfile.TemporaryDirectory() as scratch:
            project, scores = Path(scratch) / "p.layerloom", []
            layerloom("new", project, "--data", SHARED / "images" / name)
            for seed in options.seeds:
                run = layerloom(
                    "train", project, "--seed", seed, "--device", options.device, "--json"
                )
                validation, test = (run["metrics"][p]["accuracy"] for p in ("validation", "test"))
                print(f"{name}, seed {seed}: validation {validation:.1%}, test {test:.1%}, "
                      f"{run['seconds']:.0f} s", flush=True)  # fmt: skip
                scores.append(test)
        print(f"{name}: mean test accuracy {statistics.mean(scores):.1%}, goal {GOALS[name]:.0%}")


if __name__ == "__main__":
    main()
