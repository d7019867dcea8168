"""Training the trials of a sweep as ordinary runs, side by side where that changes nothing."""

from collections.abc import Callable
from functools import partial

from layerloom.analysis.analyse import analyse
from layerloom.data.loading import load_dataset
from layerloom.data.pretrained import locate_weights
from layerloom.experiments.folder import Outcome, Plan, Sweep, Trial
from layerloom.experiments.planning import settled, space_of, trial_project
from layerloom.experiments.space import Span
from layerloom.experiments.study import (
    Claim,
    Study,
    independent_trials,
    shared_storage,
    storage_explained,
)
from layerloom.project.document import Project
from layerloom.project.locks import LOCK, lock_at
from layerloom.project.user_code import NotAllowed
from layerloom.runs.fingerprint import fingerprint
from layerloom.runs.history import Scores, score_named
from layerloom.runtime.base.errors import UserError
from layerloom.training.devices import choose_device
from layerloom.training.monitor import Monitor
from layerloom.workflows.custom_nodes import measured, python_of, with_python_in
from layerloom.workflows.resuming import finish, with_data_found
from layerloom.workflows.side_processes import room_for, side_processes


def run_trials(
    sweep: Sweep,
    present: Project,
    new: Plan | None,
    device: str,
    url: str | None,
    monitor: Monitor,
    ended: Callable[[Trial], None],
) -> Outcome:
    """Until there are enough, or `monitor` is stopped.

    A `new` plan begins the sweep with the `present` project. Otherwise that is asked only where
    the data has gone.
    """
    device, shared = choose_device(device), shared_storage(url) if url else None
    if new:
        _begin(sweep, present, new.replace(is_shared=bool(url)))
    plan = sweep.plan()
    if plan.is_shared != bool(url):
        need = "needs the --storage that it began with" if plan.is_shared else "has no --storage"
        raise UserError(f"The sweep in {sweep.folder} {need}.")
    project = with_data_found(sweep.project(), present)
    told = {each.number for each in sweep.outcome().trials if each.status != "unfinished"}

    def tell(outcome: Outcome) -> Outcome:
        for trial in outcome.trials:
            if trial.status != "unfinished" and trial.number not in told:
                told.add(trial.number)
                ended(trial)
        return outcome

    # Workers on a shared storage are the user's to start.
    independent = 0 if url else independent_trials(plan)
    left = independent - len(told)
    room = min(left - 1, _room(project, plan, device)) if left > 1 else 0
    with storage_explained():
        study = Study(sweep, plan, space_of(project, plan), shared)
        if room:
            job = partial(_help_with, sweep, project, device, independent)
            with side_processes(job, room, monitor, may_fork=True) as others:
                _work_on(sweep, project, study, device, independent, monitor, tell)
                others.wait_while(lambda: study.is_busy)
        _work_on(sweep, project, study, device, plan.trials, monitor, tell)
        return tell(study.publish())


def _room(project: Project, plan: Plan, device: str) -> int:
    """For more processes, if each trained the trial with the highest of all numbers."""
    highest = {}
    for name, values in space_of(project, plan).items():
        choices = values.grid() if isinstance(values, Span) else values
        numbers = [each for each in choices if isinstance(each, int | float)]
        highest[name] = max(numbers) if numbers else choices[0]
    try:
        return room_for(trial_project(project, plan, highest), device)
    except UserError:
        return 0


def _help_with(sweep: Sweep, project: Project, device: str, last: int, monitor: Monitor) -> None:
    study = Study(sweep, plan := sweep.plan(), space_of(project, plan), None)
    _work_on(sweep, project, study, device, last, monitor, lambda outcome: None)


def _work_on(
    sweep: Sweep,
    project: Project,
    study: Study,
    device: str,
    last: int,
    monitor: Monitor,
    tell: Callable[[Outcome], object],
) -> None:
    while not monitor.stopping and (claim := study.next_trial(last)):
        try:
            study.publish()
            _run_trial(sweep, project, study, claim, device, monitor)
        finally:
            claim.lock.release()
        tell(study.publish())


def _begin(sweep: Sweep, project: Project, plan: Plan) -> None:
    """Workers that share the folder may all call this."""
    project, data = _checked(project, plan)
    plan = settled(plan, project, data)
    sweep.folder.mkdir(parents=True, exist_ok=True)
    with lock_at(sweep.folder / LOCK):
        if not sweep.exists:
            # The user may go on editing the files of Custom nodes.
            sweep.create(with_python_in(sweep.folder, project, python_of(project)), plan)
        elif sweep.plan().study != plan.study:
            raise UserError(f"{sweep.folder} holds another sweep. Choose a new folder.")


def _run_trial(
    sweep: Sweep, swept: Project, study: Study, claim: Claim, device: str, monitor: Monitor
) -> None:
    plan, run = sweep.plan(), sweep.run(claim.number)
    monitor.findings = []
    _require_same_data(sweep, swept)
    try:
        project = trial_project(swept, plan, claim.values)
        judge = partial(_is_hopeless, claim, plan, project.recipe.epochs)
        monitor.is_hopeless = judge if plan.prune else None
        finish(run, project, device, monitor)
    except UserError as error:
        # What is no fault of these values would fail every trial, and can be put right.
        if isinstance(error, NotAllowed) or isinstance(error.__cause__, OSError):
            raise
        study.fail(claim, str(error.__cause__ if isinstance(error.__cause__, UserError) else error))
        return
    report = run.report()
    if claim.is_pruned or report.status == "finished":
        scores = next(iter(report.metrics.values()))  # of validation, where there is one
        if (score := score_named(scores, plan.metric)) is None:
            study.fail(claim, f"It has no validation {plan.metric}.")
        else:
            study.finish(claim, report, score)


def _is_hopeless(claim: Claim, plan: Plan, epochs: int, epoch: float, scores: Scores) -> bool:
    return claim.should_prune(epoch / epochs, score_named(scores, plan.metric) or 0.0)


def _require_same_data(sweep: Sweep, project: Project) -> None:
    assert project.data
    if fingerprint(load_dataset(project.data)) != sweep.plan().data:
        raise UserError(
            f"The data has changed since {sweep.folder} began, so further trials could not be "
            "compared with its own. Put the earlier data back, or start a new sweep."
        )


def _checked(project: Project, plan: Plan) -> tuple[Project, str]:
    """The project as its data and Python now are, and the data's fingerprint."""
    assert project.data
    dataset = load_dataset(project.data)
    is_ordered = dataset.encoding.targets.window or project.data.split_by.method == "time"
    project = measured(project.replace(data_schema=dataset.schema))
    analyse(project).require_clean()
    if project.start_from:
        locate_weights(project.start_from)
    if plan.is_search and not len(dataset.splits.validation):
        raise UserError("A search chooses on the validation split, and the project has none.")
    if plan.method == "folds" and is_ordered:
        raise UserError("Data that is split by time has no folds. Repeat over seeds instead.")
    return project, fingerprint(dataset)
