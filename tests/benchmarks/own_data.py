"""Every real data set from `new --data` to a score, with no setting but the target and the task."""

import tempfile
from pathlib import Path

from tests.benchmarks.common import in_process, parser
from tests.helpers import SHARED

# Those that the benchmarks `tables` and `images` leave out.
CASES = {
    "tables/ENB2012_data.xlsx": "--target Y1 --target Y2",
    "timeseries/daily-min-temperatures.csv": "",
    "timeseries/monthly-sunspots.csv": "",
    "timeseries/bike_sharing_day.csv": "--target cnt --task forecast",
    "timeseries/bike_sharing_hour.csv": "--target cnt --task forecast",
    "timeseries/GunPoint": "",
    "text/SMSSpamCollection": "",
    "text/tinyshakespeare.txt": "",
    "graphs/cora": "",
    "graphs/cora/cora.npz": "",
    "graphs/MUTAG": "",
}


def main():
    options = parser(__doc__)
    options.add_argument("cases", nargs="*", default=list(CASES))
    options = options.parse_args()
    for case in options.cases:
        with tempfile.TemporaryDirectory() as scratch:
            project = Path(scratch) / "p.layerloom"
            in_process("new", project, "--data", SHARED / case, *CASES.get(case, "").split())
            run = in_process("train", project, "--device", options.device, "--json")
        test, baseline = (run["metrics"][part] for part in ("test", "baseline"))
        names = [name for name in ("loss", "accuracy", "rmse") if name in test]
        scores = ", ".join(
            f"{name} {test[name]:.4g} against {baseline[name]:.4g}" for name in names
        )
        print(f"{case}: {scores}", flush=True)


if __name__ == "__main__":
    main()
