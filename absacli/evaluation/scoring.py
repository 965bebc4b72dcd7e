"""The rows that `score` prints: for each group, for all the records, and for each rival system."""

import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from absacli.core.errors import DataError
from absacli.core.fields import Grouping
from absacli.core.record import FAILURES, Record, as_records
from absacli.core.tasks import Task
from absacli.evaluation import metrics
from absacli.evaluation.gold import Gold, Source
from absacli.evaluation.matching import Protocol
from absacli.evaluation.runs import ALL, Key, Run, splits_opinions
from absacli.evaluation.task_choice import NOTHING, TaskChoice

log = logging.getLogger(__name__)

type Records = Iterable[Mapping[str, Any]]
type Row = dict[str, Any]


def score(records: Records, task: str | None = None, *, gold: Records | None = None, **protocol: bool) -> Row:
    """Score each record's `predictions` against its `labels`."""
    return Scorer(task, Protocol(**protocol), None, _source(gold)).rows([partial(as_records, records)], {})[0]


def scores(
    *runs: Records,
    task: str | None = None,
    by: str | None = None,
    gold: Records | None = None,
    against: Mapping[str, Sequence[Records]] | None = None,
    **protocol: bool,
) -> list[Row]:
    """Every row of the command. `against` gives each rival's name and its runs."""
    rivals = {name: [partial(as_records, run) for run in each] for name, each in (against or {}).items()}
    scorer = Scorer(task, Protocol(**protocol), by, _source(gold))
    return scorer.rows([partial(as_records, run) for run in runs], rivals)


def _source(records: Records | None) -> Source | None:
    return None if records is None else partial(as_records, records)


class Scorer:
    def __init__(self, task: str | None, protocol: Protocol, by: str | None, gold: Source | None) -> None:
        self._choice, self._protocol = TaskChoice(task, protocol), protocol
        self._by = Grouping(by) if by else None
        self._gold = Gold(gold) if gold else None

    def rows(self, sources: Sequence[Source], rivals: Mapping[str, Sequence[Source]]) -> list[Row]:
        ours = self._read(sources, bool(rivals))
        others = {name: self._read(each, True) for name, each in rivals.items()}
        task = self._choice.tasks[0]
        for runs in (ours, *others.values()):
            if not runs or not all(any(map(any, run.histogram(task, ALL))) for run in runs):
                raise NOTHING
        if ours[0].unlabelled:
            log.warning("left out %s records that have no labels", f"{ours[0].unlabelled:,}")
        rows, total = self._group_rows(task, ours), self._row(task, ours, ALL)
        if rows:
            name = task.measure
            total[f"macro_{name}"] = fmean(row[name] for row in rows if row[name] is not None)
        return [*rows, total, *self._compared(task, total, ours, others)]

    def _read(self, sources: Sequence[Source], paired: bool) -> list[Run]:
        """Files with the same texts are runs of one system. Any others are parts of one run."""
        runs = [Run(self._choice, self._protocol, self._by, paired) for _ in sources]
        for run, source in zip(runs, sources, strict=True):
            if self._gold:
                self._gold.next_file()
            run.add(source(check=self._join_and_check if self._gold else self._choice.check))
        if len({run.digest for run in runs}) > 1:
            log.warning("the %s files hold different texts, so they are scored as one", len(runs))
            while runs[1:]:
                runs[0].absorb(runs.pop(1))
        if self._gold:
            self._gold.check_complete(len(runs))
        return runs

    def _join_and_check(self, record: Record) -> None:
        assert self._gold
        self._gold.join(record)
        self._choice.check(record)

    def _group_rows(self, task: Task, runs: list[Run]) -> list[Row]:
        if not self._by:
            return []
        spellings = {key: name for run in runs for key, name in run.spellings.items()}
        names = spellings if splits_opinions(self._by, task) else {}
        return [
            {"by": self._by.field, "group": names.get(group, group)} | self._row(task, runs, group)
            for group in self._by.in_order({group for run in runs for group in run.groups(task)})
        ]

    def _row(self, task: Task, runs: list[Run], group: Key) -> Row:
        histograms = [run.histogram(task, group) for run in runs]
        statuses = () if group != ALL and splits_opinions(self._by, task) else FAILURES
        each = [
            metrics.measures(task, histogram)
            | {"records": histogram.total()}
            | {status: run.failures[group, status] for status in statuses}
            for run, histogram in zip(runs, histograms, strict=True)
        ]
        row: Row = {"task": task.name} | {name: _mean([one[name] for one in each]) for name in each[0]}
        if runs[1:]:
            from absacli.evaluation.significance import interval_over_runs

            row["runs"] = [_mean([one[task.measure]]) for one in each]
            defined = [value for value in row["runs"] if value is not None]
            row["ci"], method = interval_over_runs(defined) if defined[1:] else None, f"t-{len(runs)}-runs"
        else:
            row["ci"] = metrics.interval(task, histograms[0]) if histograms[0].total() else None
            method = f"bootstrap-{metrics.RESAMPLES}"
        return row | {"signature": f"{self._protocol.signature(task)}|ci:{method}"}

    def _compared(self, task: Task, total: Row, ours: list[Run], others: dict[str, list[Run]]) -> list[Row]:
        """The rivals' rows. The test of all systems at once is added to `total`."""
        if not others:
            return []
        from absacli.evaluation.significance import holm, over_runs

        for rival, runs in others.items():
            if runs[0].digest != ours[0].digest:
                raise DataError(
                    "its labelled texts are not those of the input", "Predict the same file with both.", rival
                )
        name = task.measure
        rows = [{"against": rival} | self._row(task, runs, ALL) for rival, runs in others.items()]
        first, *rest = (
            np.mean([run.by_record(task) for run in runs], axis=0) for runs in (ours, *others.values())
        )
        for row, p in zip(rows, holm([metrics.paired_p(task, first, each) for each in rest]), strict=True):
            row |= {"difference": total[name] - row[name], "p_records": p}
        if any(len(runs) != len(ours) for runs in others.values()):
            log.warning("the systems have unequal numbers of runs, so there is no test over runs")
        elif ours[1:]:
            overall, verdicts = over_runs(np.array([row["runs"] for row in (total, *rows)]))
            for row, verdict in zip((total, *rows), (overall, *verdicts), strict=True):
                row |= {"test": verdict.test, "p_runs": verdict.p} if verdict else {}
        return rows


def _mean(values: list[float]) -> float | None:
    """Of those that are defined. Counts that are all equal stay whole."""
    defined = [value for value in values if not math.isnan(value)]
    return fmean(defined) if len(set(defined)) > 1 else next(iter(defined), None)
