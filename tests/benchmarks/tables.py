"""The default model for a table beside scikit-learn's HistGradientBoosting, on five splits.

Both get the same columns and test rows. The trees also learn from the validation rows.
"""

import tempfile
from pathlib import Path

import numpy as np
from sklearn import ensemble, metrics

from layerloom.data.loading import load_dataset
from layerloom.workflows.starting import new_project
from tests.benchmarks.common import parser
from tests.helpers import SHARED, train

CASES = [
    "tables/penguins.csv:species",
    "tables/iris.csv:species",
    "tables/wdbc.data:2",
    "tables/titanic.csv:survived",
    "tables/california_housing.csv:median_house_value",
    "tables/ENB2012_data.xlsx:Y1",
    "tables/ENB2012_data.xlsx:Y2",
    "tables/winequality-red.csv:quality:regress",
    "tables/winequality-white.csv:quality:regress",
    "tables/winequality-red.csv:quality:classify",
    "tables/winequality-white.csv:quality:classify",
    "timeseries/bike_sharing_day.csv:cnt",
    "timeseries/bike_sharing_hour.csv:cnt",
]


def trees(dataset, table, rows):
    columns = [each for each in dataset.columns if each.is_feature]
    read = {
        "number": lambda name: table.numbers(name).values,
        "date": table.dates,
    }
    x = np.column_stack(
        [read.get(c.role, lambda name: table.labels(name).codes)(c.name) for c in columns]
    )
    target, test = dataset.schema.find("", "target"), dataset.splits.test
    y = dataset.fields[target.name].ravel()
    options = {"random_state": 0, "categorical_features": [c.role == "category" for c in columns]}
    if not target.classes:
        model = ensemble.HistGradientBoostingRegressor(**options).fit(x[rows], y[rows])
        return {"rmse": metrics.root_mean_squared_error(y[test], model.predict(x[test]))}
    model = ensemble.HistGradientBoostingClassifier(**options).fit(x[rows], y[rows])
    scores = model.predict_proba(x[test])
    tested = [(n, each) for n, each in enumerate(model.classes_) if each in y[test]]
    return {
        "accuracy": model.score(x[test], y[test]),
        "auc": np.mean([metrics.roc_auc_score(y[test] == c, scores[:, n]) for n, c in tested]),
    }


def measure(path, target, task, seed, folder, device):
    def seeded(settings):
        return settings.replace(split=settings.split.changed(seed=seed))

    project = new_project(None, path, [target], task, seeded)
    report = train(project, folder, device).report()
    dataset = load_dataset(project.data)
    table, splits = dataset.encoding.open(path), dataset.splits
    theirs = trees(dataset, table, np.concatenate(splits[:2]))
    alike = trees(dataset, table, splits.train)
    found = {name: [report.metrics["test"][name], theirs[name], alike[name]] for name in theirs}
    if "coverage" in report.metrics["test"]:
        found["coverage"] = [report.metrics["test"]["coverage"]]
    return found, report.seconds, any(each.kind == "overfitting" for each in report.findings)


def main():
    options = parser(__doc__)
    options.add_argument("cases", nargs="*", default=CASES, help="PATH:TARGET[:TASK]")
    options.add_argument("--splits", type=int, default=5)
    options = options.parse_args()
    print("Each score: Layerloom, the trees, and the trees without the validation rows")
    for case in options.cases:
        place, target, task, *_ = *case.split(":"), None
        with tempfile.TemporaryDirectory() as scratch:
            runs, seconds, overfitted = zip(
                *(
                    measure(SHARED / place, target, task, n, Path(scratch) / str(n), options.device)
                    for n in range(options.splits)
                ),
                strict=True,
            )
        means = {name: np.mean([run[name] for run in runs], axis=0) for name in runs[0]}
        scores = "; ".join(f"{n} {' '.join(f'{v:.4g}' for v in m)}" for n, m in means.items())
        effort = f"{np.mean(seconds):.1f} s a run, {sum(overfitted)} found to overfit"
        print(f"{Path(case).name}: {scores}; {effort}", flush=True)


if __name__ == "__main__":
    main()
