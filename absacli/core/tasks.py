"""The one table of tasks. A task is a set of elements."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from absacli.core.errors import unknown

ELEMENTS = ("term", "category", "opinion", "polarity", "valence", "arousal")
DIMENSIONS = ("valence", "arousal")

# Where an opinion keeps the position of each element that is a piece of the text.
SPAN_KEYS = {"term": "span", "opinion": "opinion_span"}


@dataclass(frozen=True)
class Task:
    name: str
    elements: tuple[str, ...]
    given_terms: bool = False
    """The terms are input, and each gets one prediction."""

    @property
    def dimensional(self) -> bool:
        return "valence" in self.elements

    @property
    def paired(self) -> bool:
        """Each of its opinions joins a term with an opinion term."""
        return "opinion" in self.elements

    @property
    def measure(self) -> str:
        return "rmse" if self.dimensional and self.given_terms else "f1"

    @property
    def finds_terms(self) -> bool:
        return "term" in self.elements and not self.given_terms

    def held_by(self, elements: Collection[str]) -> bool:
        """Whether an opinion, or any collection of element names, has all that this task needs."""
        return all(element in elements for element in self.elements)


# In order of preference: without --task, a command takes the first that its input supports.
TASKS = {
    task.name: task
    for task in (
        Task("dimasqp", ("term", "category", "opinion", "valence", "arousal")),
        Task("dimaste", ("term", "opinion", "valence", "arousal")),
        Task("asqp", ("term", "category", "opinion", "polarity")),
        Task("tasd", ("term", "category", "polarity")),
        Task("aste", ("term", "opinion", "polarity")),
        Task("dimasr", ("term", "valence", "arousal"), given_terms=True),
        Task("e2e", ("term", "polarity")),
        Task("acsa", ("category", "polarity")),
        Task("acte", ("term", "category")),
        Task("acd", ("category",)),
        Task("ate", ("term",)),
        Task("asc", ("term", "polarity"), given_terms=True),
    )
}


def get_task(name: str) -> Task:
    if name.lower() not in TASKS:
        raise unknown("task", name, sorted(TASKS))
    return TASKS[name.lower()]


def tasks_held_by(elements: Collection[str]) -> list[Task]:
    return [task for task in TASKS.values() if task.held_by(elements)]


def names(tasks: Iterable[Task]) -> str:
    return ", ".join(task.name for task in tasks) or "no task"


def fullest_task(shapes: Iterable[Collection[str]], among: Iterable[Task]) -> Task | None:
    """The first task for which at least one of some opinions has every element."""
    shapes = list(shapes)
    return next((task for task in among if any(map(task.held_by, shapes))), None)
