"""Intervals and tests over several runs of each system, as the transfer paper makes them."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from absacli.evaluation.metrics import Sums


class Verdict(NamedTuple):
    test: str
    p: float


def interval_over_runs(values: Sequence[float]) -> list[float]:
    """Student's 95% interval of the mean."""
    reach = stats.t.ppf(0.975, len(values) - 1) * np.std(values, ddof=1) / np.sqrt(len(values))
    return [round(float(np.mean(values) + sign * reach), 4) for sign in (-1, 1)]


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(float(p), 1.0) for p in adjusted[np.argsort(order)]]


def over_runs(table: Sums) -> tuple[Verdict | None, list[Verdict]]:
    """`table` has a row of scores for each system, and a column for each seed.

    The test of whether any differ, if there are three or more; and the first against each of the others.
    """
    systems, runs = table.shape
    residuals = table - table.mean(axis=0) - table.mean(axis=1, keepdims=True) + table.mean()
    with warnings.catch_warnings(action="ignore"):  # of ties, and of differences that are all equal
        # Two systems' residuals mirror each other, so one row is all that there is.
        normal = runs < 3 or not stats.shapiro(residuals[: 1 if systems == 2 else None].ravel()).pvalue < 0.05
        name, test = ("paired t", stats.ttest_rel) if normal else ("Wilcoxon", stats.wilcoxon)
        pairs = [1.0 if np.allclose(table[0], other) else test(table[0], other).pvalue for other in table[1:]]
        overall = None
        if systems > 2:
            overall = (
                Verdict("repeated-measures ANOVA", _anova(table, residuals))
                if normal
                else Verdict("Friedman", float(stats.friedmanchisquare(*table).pvalue))
            )
    return overall, [Verdict(name, p) for p in holm(pairs)]


def _anova(table: Sums, residuals: Sums) -> float:
    systems, runs = table.shape
    if np.allclose(table.mean(axis=1), table.mean()):
        return 1.0
    freedom = (systems - 1) * (runs - 1)
    ratio = runs * table.mean(axis=1).var(ddof=1) / ((residuals**2).sum() / freedom)
    return float(stats.f.sf(ratio, systems - 1, freedom))
