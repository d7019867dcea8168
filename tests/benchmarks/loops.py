"""Training speed of the recurrent cells drawn in a Loop, beside the built-in layers."""

import statistics
import time

from layerloom.data.loading import load_dataset
from layerloom.training.devices import adopt, plan_run
from layerloom.training.fast.fused import make_optimiser
from layerloom.training.network import build_network
from layerloom.training.session import Session
from layerloom.training.steps import make_step
from layerloom.workflows.templates import load_template
from tests.benchmarks.common import parser

STEPS, ROUNDS = 20, 5


def timer(name):
    """A function that gives the samples a CPU second of the template's step, as a run plans it."""
    project = load_template(name)
    dataset, size = load_dataset(project.data), project.recipe.batch_size
    network = build_network(project, dataset)
    plan = plan_run(network.analysis, size, "cpu")
    adopt(plan)
    batch = Session(network, dataset, plan).batch(dataset.splits.train[:size])
    optimiser = make_optimiser(network.module.parameters(), dict(project.recipe))
    optimiser.rate.fill_(1e-3)
    step = make_step(network, optimiser, plan)
    for _ in range(3):
        step(batch)

    def speed():
        started = time.process_time()
        for _ in range(STEPS):
            step(batch)
        return STEPS * size / (time.process_time() - started)

    return speed


def main():
    parser(__doc__).parse_args()
    for name in ("lstm", "gru"):
        timers = timer(name), timer(f"{name}-from-gates")
        rounds = [[each() for each in timers] for _ in range(ROUNDS)]
        built_in, drawn = map(statistics.median, zip(*rounds, strict=True))
        print(f"{name}: built in {built_in:,.0f}, drawn {drawn:,.0f}, ratio {drawn / built_in:.2f}")


if __name__ == "__main__":
    main()
