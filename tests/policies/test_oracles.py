"""The standard library and the task policies against other libraries, on generated tables."""

import math
from functools import cache
from pathlib import Path

import fairlearn.metrics as fair
import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from statsmodels.stats import proportion
from statsmodels.stats.contingency_tables import StratifiedTable

import fairpolicy
from fairpolicy.api.compile import compile_policy
from fairpolicy.api.run import Request, run_policy

pytestmark = pytest.mark.filterwarnings("ignore")  # the other libraries warn of what is undefined


@cache
def measures():
    return compile_policy(Path(__file__).with_name("measures.fair"))


def measure(frame):
    return run_policy(measures(), Request(inputs={"people": frame}))


def people(seed, rows, selected=0.5, positive=0.5):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "sex": ["a", "b", *random.choice(["a", "b"], rows - 2)],
            "site": ["x", "x", *random.choice(["x", "y", "z"], rows - 2)],
            "label": (random.random(rows) < positive).astype(int),
            "prediction": (random.random(rows) < selected).astype(int),
            "score": random.integers(0, 21, rows) / 20,  # with ties, and some on the bins' edges
            "weight": random.integers(1, 300, rows) / 100,
        }
    )


def agree(ours, theirs):
    """Ours is unknown exactly where theirs is not finite."""
    assert ours == {
        name: pytest.approx(value, rel=1e-12, abs=1e-12) if math.isfinite(value) else None
        for name, value in theirs.items()
    }


def rates(frame, weighted):
    a, b = (part for _, part in frame.groupby("sex"))
    pair, weights = (a.label, a.prediction), {"sample_weight": a.weight if weighted else None}
    options = {**weights, "zero_division": np.nan}
    recall = [sk.recall_score(*pair, pos_label=side, **options) for side in (0, 1)]
    precision = [sk.precision_score(*pair, pos_label=side, **options) for side in (0, 1)]
    ours, theirs = (np.average(g.prediction, weights=g.weight if weighted else None) for g in (a, b))
    odds = fair.equalized_odds_difference(
        frame.label,
        frame.prediction,
        sensitive_features=frame.sex,
        sample_weight=frame.weight if weighted else None,
    )
    return {
        "selection_rate": fair.selection_rate(*pair, **weights) if len(a) > 1 else ours,
        "base_rate": np.average(a.label, weights=weights["sample_weight"]),
        "true_positive_rate": recall[1],
        "false_positive_rate": 1 - recall[0],
        "true_negative_rate": recall[0],
        "false_negative_rate": 1 - recall[1],
        "precision": precision[1],
        "negative_predictive_value": precision[0],
        "false_discovery_rate": 1 - precision[1],
        "false_omission_rate": 1 - precision[0],
        "accuracy": sk.accuracy_score(*pair, **weights),
        "balanced_accuracy": np.mean(recall),
        "f1": sk.f1_score(*pair, **options),
        "support_weighted_f1": sk.f1_score(*pair, average="weighted", zero_division=0, **weights),
        "difference": ours - theirs,
        "impact_ratio": ours / theirs,
        # Fairlearn takes a rate with nothing under it as 0.
        "equalized_odds": odds if a.label.nunique() == b.label.nunique() == 2 else np.nan,
    }


def significance(a, b):
    k, n = np.array([a.prediction.sum(), b.prediction.sum()]), np.array([len(a), len(b)])
    z, p = proportion.proportions_ztest(k, n)
    wilson = proportion.proportion_confint(k[0], n[0], alpha=0.1, method="wilson")
    counts = k[0], n[0], k[1], n[1]
    newcombe = proportion.confint_proportions_2indep(*counts, method="newcomb")
    return {
        "z": z,
        "unpooled_z": proportion.test_proportions_2indep(*counts, method="wald").statistic,
        "p": p,
        "fisher": stats.fisher_exact(np.array([k, n - k]).T).pvalue,
        **dict(zip(("wilson_lower", "wilson_upper"), wilson, strict=True)),
        **dict(zip(("newcombe_lower", "newcombe_upper"), newcombe, strict=True)),
    }


def stratified(frame):
    sites = [site for _, site in frame.groupby("site")]
    tables = [
        [[((site.sex == sex) & (site.prediction == side)).sum() for side in (1, 0)] for sex in "ab"]
        for site in sites
        if site.sex.nunique() == 2
    ]
    table = StratifiedTable([np.array(each) for each in tables])
    test = table.test_null_odds(correction=False)
    shares = [((site.sex == "a").groupby(site.prediction).mean(), len(site)) for site in sites]
    mixed = [size * (share[0] - share[1]) for share, size in shares if len(share) == 2]
    return {
        "statistic": test.statistic,
        "p": stats.chi2.sf(test.statistic, 1),
        "odds_ratio": table.oddsratio_pooled,
        "disparity": sum(mixed) / len(frame) if mixed else np.nan,
    }


def scored(frame, a, b):
    observed, predicted = calibration_curve(a.label, a.score, n_bins=4, pos_label=1)
    sizes = pd.cut(a.score, [-1, 0.25, 0.5, 0.75, 1]).value_counts(sort=False)
    return {
        "auc": sk.roc_auc_score(a.label, a.score) if a.label.nunique() == 2 else np.nan,
        "brier": sk.brier_score_loss(a.label, a.score, pos_label=1),
        "calibration": np.average(abs(observed - predicted), weights=sizes[sizes > 0]),
        "mean_difference": (a.score.mean() - b.score.mean()) / frame.score.std(),
        "scoring_rate": (a.score > frame.score.median()).mean(),
    }


shares = st.sampled_from([0.5, 0.15, 0.9, 0, 1])


@settings(max_examples=10, phases=[Phase.generate])
@given(st.integers(0, 10**6), st.sampled_from([40, 9, 300]), shares, shares)
def test_the_standard_library(seed, rows, selected, positive):
    frame = people(seed, rows, selected, positive)
    a, b = (part for _, part in frame.groupby("sex"))
    outputs = measure(frame).outputs
    agree(outputs["plain"], rates(frame, weighted=False))
    agree(outputs["weighted"], rates(frame, weighted=True))
    agree(outputs["tests"], significance(a, b))
    agree(outputs["stratified"], stratified(frame))
    agree(outputs["scored"], scored(frame, a, b))
    chosen = a.prediction.sum()
    agree(outputs["bounds"], {"low": chosen / (len(a) + 3), "high": (chosen + 3) / (len(a) + 3)})


@pytest.mark.parametrize(("column", "reason"), [("weight", "a weight is negative"), ("score", "from 0 to 1")])
def test_a_negative_weight_or_probability_is_an_error(column, reason):
    frame = people(1, 20)
    frame.loc[0, column] = -0.5
    result = measure(frame)
    assert result.outcome == "ERROR"
    assert any(reason in rule.reason for rule in result.rules)


def by_sex(policy, table, frame, **params):
    result = fairpolicy.evaluate(policy, inputs={table: frame}, params={"attributes": "sex", **params})
    return result.outputs["attributes"]["sex"]


@pytest.mark.parametrize("weighted", [False, True])
def test_parity_gaps_against_fairlearn(weighted):
    frame = people(2, 600)
    frame["sex"] += frame.site
    ours = by_sex("ci.parity", "population", frame, **({"weight": "weight"} if weighted else {}))
    options = {"sensitive_features": frame.sex, "sample_weight": frame.weight if weighted else None}
    theirs = {
        "selection_gap": fair.demographic_parity_difference(frame.label, frame.prediction, **options),
        "true_positive_gap": fair.true_positive_rate_difference(frame.label, frame.prediction, **options),
        "false_positive_gap": fair.false_positive_rate_difference(frame.label, frame.prediction, **options),
    }
    agree({name: ours[name] for name in theirs}, theirs)


def test_regression_errors():
    frame = people(3, 200)
    params = {"label": "weight", "prediction": "score", "max_error_gap": 1, "max_prediction_gap": 1}
    groups = by_sex("tasks.regression", "population", frame, **params)["groups"]
    theirs = {sex: sk.mean_absolute_error(g.weight, g.score) for sex, g in frame.groupby("sex")}
    agree({g["group"]: g["mean_absolute_error"] for g in groups}, theirs)


def test_multiclass_rates():
    frame = people(4, 300).assign(label=people(5, 300).site, prediction=people(6, 300).site)
    ours = by_sex("tasks.multiclass", "population", frame, classes="x,y,z")["groups"][0]
    a = frame[frame.sex == "a"]
    assert ours["accuracy"] == pytest.approx(sk.accuracy_score(a.label, a.prediction))
    for name, ((tn, fp), (fn, tp)) in zip(
        "xyz", sk.multilabel_confusion_matrix(a.label, a.prediction), strict=True
    ):
        theirs = {"true_positive_rate": tp / (tp + fn), "false_positive_rate": fp / (fp + tn)}
        agree(ours["classes"][name], {**theirs, "selection_rate": (tp + fp) / len(a)})


def test_exposure_is_discounted_gain_for_each_member():
    frame = people(7, 150).assign(rank=range(1, 151))
    groups = by_sex("tasks.ranking", "rankings", frame)["groups"]
    members = {sex: (frame.sex == sex).astype(int) for sex in "ab"}
    theirs = {sex: sk.dcg_score([own], [-frame["rank"]], k=100) / own.sum() for sex, own in members.items()}
    agree({g["group"]: g["exposure"] for g in groups}, theirs)
