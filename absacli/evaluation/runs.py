"""What is kept of one system's predictions as they stream past."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import batched, repeat
from operator import itemgetter

import numpy as np

from absacli.core.fields import Group, Grouping
from absacli.core.record import FAILURES, Record
from absacli.core.tasks import Task
from absacli.evaluation.matching import Protocol, Sides, matched_elements, sides
from absacli.evaluation.metrics import Histogram, Stats, Sums, nothing, statistics
from absacli.evaluation.task_choice import TaskChoice

ALL = ()
"""The group of every record."""
type Key = Group | tuple[()]
_CHUNK = 500


def splits_opinions(by: Grouping | None, task: Task) -> bool:
    """Whether `by` names a label of the task, not a field of the records."""
    return by is not None and by.field in ("category", "polarity") and by.field in task.elements


class Run:
    """Statistics for each task that is still possible, and for each group."""

    def __init__(self, choice: TaskChoice, protocol: Protocol, by: Grouping | None, paired: bool) -> None:
        self._choice, self._protocol, self._by, self._paired = choice, protocol, by, paired
        self._histograms: dict[Task, dict[Key, Histogram]] = defaultdict(lambda: defaultdict(Counter))
        self._each: dict[Task, list[tuple[int, Stats]]] = defaultdict(list)
        self.failures: Counter[tuple[Key, str]] = Counter()
        self.spellings: dict[Key, str] = {}
        self.unlabelled = 0
        self.digest = 0
        """Equal for runs over the same texts, in any order."""

    def add(self, records: Iterable[Record]) -> None:
        for chunk in batched(records, _CHUNK, strict=False):
            labelled = [record for record in chunk if "labels" in record]
            self.unlabelled += len(chunk) - len(labelled)
            self._add_chunk(labelled)

    def absorb(self, other: Run) -> None:
        """Take in another part of the same run."""
        for task, groups in other._histograms.items():
            self._each[task] += other._each[task]
            for group, histogram in groups.items():
                self._histograms[task][group].update(histogram)
        self.failures += other.failures
        self.spellings = other.spellings | self.spellings
        self.unlabelled += other.unlabelled
        self.digest += other.digest

    def groups(self, task: Task) -> list[Group]:
        return [group for group in self._histograms[task] if not isinstance(group, tuple)]

    def histogram(self, task: Task, group: Key) -> Histogram:
        histograms = self._histograms[task]
        histogram = Counter(histograms.get(group, {}))
        # A label's group holds every record, though most have no opinion with that label.
        whole = histograms[ALL] if splits_opinions(self._by, task) else histogram
        histogram[nothing(task)] += whole.total() - histogram.total()
        return histogram

    def by_record(self, task: Task) -> Sums:
        """In an order that runs over the same texts share."""
        return np.array([stats for _, stats in sorted(self._each[task], key=itemgetter(0))], float)

    def _add_chunk(self, records: Sequence[Record]) -> None:
        by, tasks, statuses = self._by, self._choice.tasks, list(map(dict.get, records, repeat("status")))
        for status in filter(statuses.count, FAILURES):
            failed = [record for record in records if record.get("status") == status]
            self.failures[ALL, status] += len(failed)
            self.failures.update((by.of(record), status) for record in failed if by)
        if self._protocol.skip_empty:
            records = list(filter(self._protocol.counts, records))
        texts = list(map(hash, map(itemgetter("text"), records)))
        self.digest += sum(texts)
        groups = [by.of(record) for record in records] if by else []
        for task, both in zip(tasks, sides(records, tasks, self._protocol), strict=True):
            found, histograms = statistics(task, both, range(len(records))), self._histograms[task]
            histograms[ALL].update(found)
            if self._paired:
                self._each[task] += zip(texts, found, strict=True)
            if by and splits_opinions(by, task):
                self._add_labels(task, by.field, both)
            elif by:
                for group, stats in zip(groups, found, strict=True):
                    histograms[group][stats] += 1

    def _add_labels(self, task: Task, element: str, both: Sides) -> None:
        column = 1 + matched_elements(task).index(element)
        parts: dict[Group, Sides] = defaultdict(lambda: Sides({}, {}))
        for side in (1, 0):  # gold first, for its spelling
            for item, opinion in both[side].items():
                parts[item[column]][side][item] = opinion
                self.spellings.setdefault(item[column], opinion[element])
        for label, part in parts.items():
            places = {item[0] for items in part for item in items}
            self._histograms[task][label].update(statistics(task, part, places))
