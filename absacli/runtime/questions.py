"""What a model is asked about a record: in which domain, for which task, and of which terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from absacli.core.categories import OTHER, Category
from absacli.core.errors import DataError, UsageError
from absacli.core.labels import category_key
from absacli.core.languages import mbart_code
from absacli.core.readings import CUE, Cue, Reading, calibrated, decode, decode_given, on_scale
from absacli.core.record import Opinion, Record, lang_of
from absacli.core.sentences import sentences
from absacli.core.spans import add_spans, position
from absacli.core.tasks import DIMENSIONS, TASKS, Task, get_task, names, tasks_held_by
from absacli.runtime.domains import Domains
from absacli.runtime.engine import IMPLICIT, MENTIONED
from absacli.runtime.folder import Card
from absacli.runtime.reader import Given, Job
from absacli.runtime.windows import Windower

UNTOLD_SHARE = 2 / 3
"""Domains mark terms differently, so a model of several that is told none is less sure of any term."""


@dataclass(frozen=True)
class Question:
    record: Record
    task: Task
    job: Job
    asked: list[Opinion]
    """The given terms, if the task has them."""
    term_share: float = 1.0
    """Of the model's threshold for terms."""

    def answer(self, reading: Reading, card: Card) -> list[Opinion]:
        task = self.task
        if task.given_terms:
            opinions = decode_given(reading, self.asked, task)
            for opinion in opinions if self.job.cued else ():  # a given term may not be in the text
                cue = opinion.get(CUE, Cue("", ""))
                opinion[CUE] = cue._replace(term=opinion["term"] or "")
        else:
            cutoffs = replace(card.cutoffs, term=self.term_share * card.cutoffs.term)
            opinions = decode(reading, self.job.text, task, cutoffs, card.schema.categories)
        slope, shift = card.calibration.get(task.name, (1.0, 0.0))
        for opinion in opinions if task.measure == "f1" else ():
            opinion["confidence"] = calibrated(opinion["confidence"], slope, shift)
        for name in card.calibration.keys() & DIMENSIONS if task.dimensional and self.job.windows else ():
            slope, shift = card.calibration[name]
            for opinion in opinions:
                opinion[name] = on_scale(slope * opinion[name] + shift)
        return opinions


class Asker:
    """Checks the options against the model once, then applies them to each record."""

    def __init__(
        self,
        card: Card,
        task: str | None = None,
        domain: str | None = None,
        aspects: Sequence[str] = (),
        categories: Sequence[Category] = (),
    ) -> None:
        self.schema, self.aspects = card.schema, [aspects] if isinstance(aspects, str) else list(aspects)
        # Without a domain, a prompted model would be shown the categories of them all.
        self.insists = task is not None or bool(card.method == "llm" and not card.training)
        given = "dimasr" if TASKS[card.task].dimensional else "asc"
        self.method, self.task = card.method, get_task(task or (given if aspects else card.task))
        self.categories, self.wanted = list(categories), self.task
        if categories:
            if all(category_key(each.name) == OTHER for each in categories):
                raise UsageError(f"--categories names none but {OTHER}", "Name what you want counted.")
            self.task = _without_categories(card, self.task, chosen=task is not None)
        if self.task not in card.tasks:
            raise UsageError(f"this model can't do {self.task.name}", f"It does: {names(card.tasks)}.")
        if aspects and not self.task.given_terms:
            raise UsageError(
                f"--aspect gives the terms that {self.task.name} would find", f"Use --task {given}."
            )
        if not all(aspect.strip() for aspect in self.aspects):
            raise UsageError("an --aspect is empty", "Give the term whose sentiment you want.")
        self.domains, self.languages = Domains(card.schema, domain), card.generation.languages
        self.needs_domain = self.domains.needed and "category" in self.task.elements
        rest = [element for element in self.task.elements if element != "category"]
        self.plain_task = next(iter(tasks_held_by(rest)), TASKS["ate"]) if "term" in rest else None

    def check(self, record: Record) -> None:
        if self.languages:
            mbart_code(lang_of(record), self.languages)
        if self.task.given_terms and not self.aspects:
            if "labels" not in record or not all("term" in opinion for opinion in record["labels"]):
                raise DataError(
                    f"{self.task.name} needs terms, and the record's labels have none",
                    "Give them with --aspect.",
                )
        elif self.needs_domain and (self.insists or not self.plain_task) and not self.domains.of(record):
            raise UsageError(
                f"{self.task.name} needs a domain for its categories",
                f"Give --domain one of: {', '.join(self.schema.named_domains)}.",
            )

    def task_for(self, record: Record) -> Task:
        return (self.plain_task if self.needs_domain and not self.domains.of(record) else None) or self.task

    def asked(self, record: Record) -> list[Opinion]:
        """The given terms, with their spans."""
        asked: list[Opinion] = [
            {key: label[key] for key in ("term", "span") if key in label} for label in self._labels(record)
        ]
        add_spans(record["text"], asked)
        return asked

    def ask(self, record: Record, windower: Windower) -> Question:
        """For an encoder."""
        text, domain, task = record["text"], self.domains.of(record), self.task_for(record)
        asked, given = self._given(record) if task.given_terms else ([], None)
        if self.method == "va":
            windows = windower.with_terms(text, [(each["term"], position(text, each)) for each in asked])
        else:
            windows = windower.windows(text, sentences(record)) if given != [] else []
        job = Job(text, windows, self.schema.domain_index[domain], given, task.paired, bool(self.categories))
        return Question(record, task, job, asked, UNTOLD_SHARE if self.domains.needed and not domain else 1.0)

    def _labels(self, record: Record) -> list[Opinion]:
        return [{"term": aspect} for aspect in self.aspects] or record["labels"]

    def _given(self, record: Record) -> tuple[list[Opinion], list[Given]]:
        text, labels, asked = record["text"], self._labels(record), self.asked(record)
        given = []
        for label, opinion in zip(labels, asked, strict=True):
            category = None if self.categories else self.schema.index_of(label)
            kind = IMPLICIT if label["term"] is None else MENTIONED
            given.append(Given(position(text, opinion), 0 if category is None else 1 + category, kind))
        return asked, given


def _without_categories(card: Card, task: Task, chosen: bool) -> Task:
    """The part of a task that the model does, when the categories are the user's own."""
    if card.method != "span" or "term" not in TASKS[card.task].elements:
        raise UsageError(
            "--categories needs a span model that finds terms, or a prompted one",
            "Leave out --model, or --categories.",
        )
    if task.given_terms:
        return task
    if chosen and "category" not in task.elements:
        raise UsageError(f"{task.name} has no categories", "Leave out --task, or --categories.")
    return tasks_held_by({"term", *task.elements} - {"category"})[0]
