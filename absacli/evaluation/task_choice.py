"""Which task some gold opinions and predictions can be compared on."""

from absacli.core.errors import DataError, shown
from absacli.core.record import Opinion, Record
from absacli.core.tasks import ELEMENTS, SPAN_KEYS, TASKS, Task, get_task, names, tasks_held_by
from absacli.evaluation.matching import Protocol

NOTHING = DataError(
    "there is nothing to score: no labelled record has an opinion",
    'Give records with "labels" and "predictions".',
)


class TaskChoice:
    """`tasks` are those that every checked record supports, best first."""

    def __init__(self, task: str | None, protocol: Protocol) -> None:
        self._spans = protocol.spans
        # e2e takes whatever asc does, so asc is scored only by name.
        self.keep([get_task(task)] if task else [each for each in TASKS.values() if each.name != "asc"])

    def keep(self, tasks: list[Task]) -> None:
        self.tasks = tasks
        self._needed = {element for task in tasks for element in task.elements}
        self._aligned = any(task.given_terms for task in tasks)

    def check(self, record: Record) -> None:
        labels, predictions = record.get("labels"), record.get("predictions")
        if predictions is None:
            raise DataError('the record has no "predictions"', "Pipe it through `absacli predict` first.")
        if labels is None:
            return
        if self._spans:
            _check_spans(record["text"], labels + predictions)
        needed = self._needed
        for opinion in labels + predictions:
            if not needed <= opinion.keys():
                self._narrow(labels, predictions)
                break
        if self._aligned and _terms(labels) != _terms(predictions):
            if (task := self.tasks[0]).given_terms:
                raise DataError(
                    f"{task.name} needs one prediction for each label's term, in order",
                    f"Predict with --task {task.name}, or score another --task.",
                )
            self.keep([task for task in self.tasks if not task.given_terms])

    def _narrow(self, labels: list[Opinion], predictions: list[Opinion]) -> None:
        """Give up the tasks that this record does not support."""
        shared = set(ELEMENTS).intersection(*labels, *predictions)
        if tasks := [task for task in self.tasks if task.held_by(shared)]:
            self.keep(tasks)
            return
        task = self.tasks[0]
        side = "predictions" if task.held_by(set(ELEMENTS).intersection(*labels)) else "labels"
        supported = tasks_held_by(shared)
        raise DataError(
            f"the {side} lack the {' and '.join(e for e in task.elements if e not in shared)} that"
            f" {task.name} needs; this record supports {names(supported)}",
            "Choose one with --task." if supported else "`absacli convert --task` keeps one task's opinions.",
        )


def _terms(opinions: list[Opinion]) -> list[str]:
    return [(opinion["term"] or "").casefold() for opinion in opinions]


def _check_spans(text: str, opinions: list[Opinion]) -> None:
    for opinion in opinions:
        for element, key in SPAN_KEYS.items():
            if (words := opinion.get(element)) and key not in opinion and words in text:
                raise DataError(f"the {element} {shown(words)} has no {key}", "Add it, or leave out --spans.")
