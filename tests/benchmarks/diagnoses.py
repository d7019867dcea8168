"""Train every template, and each variant of a lesson, and list what is diagnosed at any moment."""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

from layerloom.project.edits import as_variant
from layerloom.training.monitor import Monitor
from layerloom.workflows.templates import TEMPLATE_GROUPS, TEMPLATES, load_template
from layerloom.workflows.worker import Worker
from tests.benchmarks.common import parser

# Besides the lessons, this one is meant to fail: a straight line cannot part its classes.
FAULTY = (*TEMPLATE_GROUPS["Lessons"], "logistic-regression")


class Attentive(Monitor):
    def __init__(self):
        self.kinds = set()
        super().__init__()

    def __setattr__(self, name, value):
        super().__setattr__(name, value)
        if name == "findings":
            self.kinds.update(finding.kind for finding in value)


def main():
    options = parser(__doc__)
    options.add_argument("templates", nargs="*", default=TEMPLATES)
    options, false_alarms = options.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch, closing(Worker()) as worker:
        for name in options.templates:
            project = load_template(name)
            variants = {each.name: as_variant(project, each.name) for each in project.variants}
            for variant, each in (variants or {"": project}).items():
                monitor = Attentive()
                worker.train(
                    each, Path(scratch) / f"{name} {variant}", options.device, monitor
                ).result()
                print(
                    f"{name} {variant}".strip() + ":",
                    ", ".join(sorted(monitor.kinds)) or "healthy",
                    flush=True,
                )
                false_alarms += [name] * bool(monitor.kinds and name not in FAULTY)
    sys.exit(f"False alarms: {false_alarms}" if false_alarms else 0)


if __name__ == "__main__":
    main()
