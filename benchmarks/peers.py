"""What runs in a process of its own beside fairpolicy: `python peers.py FUNCTION ARGUMENT...`."""

import json
import sys
import time
from functools import partial
from statistics import median


def polars_group_by(path: str) -> None:
    import polars

    print(polars.read_csv(path).group_by("sex", "label", "prediction").len().rows())


def fairlearn_two_metrics(path: str) -> None:
    import pandas
    from fairlearn.metrics import demographic_parity_difference, equalized_odds_difference

    frame = pandas.read_csv(path)
    for metric in (demographic_parity_difference, equalized_odds_difference):
        print(metric(frame["label"], frame["prediction"], sensitive_features=frame["sex"]))


def fairlearn_suite(path: str) -> None:
    """The metrics of ci.parity, in one MetricFrame for each attribute."""
    import pandas
    from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate
    from sklearn.metrics import f1_score

    frame = pandas.read_csv(path)
    metrics = {each.__name__: each for each in (selection_rate, true_positive_rate, false_positive_rate)}
    for attribute in ("sex", "ethnicity", "age_group"):
        measured = MetricFrame(
            metrics=metrics | {"f1": partial(f1_score, average="weighted")},
            y_true=frame["label"],
            y_pred=frame["prediction"],
            sensitive_features=frame[attribute],
        )
        print(measured.difference(), measured.group_min())


def rendering(policy: str, path: str) -> None:
    from fairpolicy import evaluate
    from fairpolicy.report.formats import FORMATS, render

    seconds: dict[str, list[float]] = {name: [] for name in ("evaluation", *FORMATS)}
    for _ in range(5):
        for name, times in seconds.items():
            start = time.perf_counter()
            if name == "evaluation":
                result = evaluate(policy, inputs={"people": path})
            else:
                render(result, name)
            times.append(time.perf_counter() - start)
    print(json.dumps({name: median(times) for name, times in seconds.items()}))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
