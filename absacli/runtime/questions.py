"""What a model is asked about a record: in which domain, for which task, and of which terms."""

from collections.abc import Sequence
from dataclasses import dataclass

from absacli.core.errors import DataError, UsageError, unknown
from absacli.core.labels import NO_DOMAIN, domain_of
from absacli.core.record import Opinion, Record
from absacli.core.sentences import sentences
from absacli.core.span_decoder import Reading, calibrated, decode, decode_given
from absacli.core.spans import add_spans, position
from absacli.core.tasks import TASKS, Task, get_task, names, tasks_held_by
from absacli.runtime.engine import IMPLICIT, MENTIONED
from absacli.runtime.folder import Card
from absacli.runtime.names import DOMAIN_ALIASES
from absacli.runtime.span_reader import Given, Job
from absacli.runtime.windows import Windower


@dataclass(frozen=True)
class Question:
    record: Record
    task: Task
    job: Job
    asked: list[Opinion]
    """The given terms, if the task has them."""

    def answer(self, reading: Reading, card: Card) -> list[Opinion]:
        task = self.task
        if task.given_terms:
            opinions = decode_given(reading, self.asked)
        else:
            opinions = decode(reading, self.job.text, task, card.cutoffs, card.schema.categories)
        slope, shift = card.calibration.get(task.name, (1.0, 0.0))
        for opinion in opinions:
            opinion["confidence"] = calibrated(opinion["confidence"], slope, shift)
        return opinions


class Asker:
    """Checks the options against the model once, then applies them to each record."""

    def __init__(
        self, card: Card, task: str | None = None, domain: str | None = None, aspects: Sequence[str] = ()
    ) -> None:
        self.schema, self.aspects = card.schema, [aspects] if isinstance(aspects, str) else list(aspects)
        self.insists = task is not None
        self.task = get_task(task or ("asc" if aspects else card.task))
        if self.task not in card.tasks:
            raise UsageError(f"this model can't do {self.task.name}", f"It does: {names(card.tasks)}.")
        if aspects and not self.task.given_terms:
            raise UsageError(f"--aspect gives the terms that {self.task.name} would find", "Use --task asc.")
        if not all(aspect.strip() for aspect in self.aspects):
            raise UsageError("an --aspect is empty", "Give the term whose polarity you want.")
        self.domain = None if domain is None else self._known(domain.strip().casefold())
        named = self.schema.named_domains
        if domain is not None and self.domain is None and named:
            raise unknown("domain", domain, named)
        has_own = bool(self.schema.domains[NO_DOMAIN])
        self.fallback = named[0] if len(named) == 1 and not has_own else NO_DOMAIN
        # With no domain to choose among them, any subject would get some subject's categories.
        self.needs_domain = len(named) > 1 and not has_own and "category" in self.task.elements
        rest = [element for element in self.task.elements if element != "category"]
        self.plain_task = next(iter(tasks_held_by(rest)), TASKS["ate"]) if "term" in rest else None

    def check(self, record: Record) -> None:
        if self.task.given_terms and not self.aspects:
            if "labels" not in record or not all("term" in opinion for opinion in record["labels"]):
                raise DataError(
                    "asc needs terms, and the record's labels have none", "Give them with --aspect."
                )
        elif self.needs_domain and (self.insists or not self.plain_task) and not self._domain_of(record):
            raise UsageError(
                f"{self.task.name} needs a domain for its categories",
                f"Give --domain one of: {', '.join(self.schema.named_domains)}.",
            )

    def ask(self, record: Record, windower: Windower) -> Question:
        text, domain = record["text"], self._domain_of(record)
        task = (self.plain_task if self.needs_domain and not domain else None) or self.task
        asked, given = self._given(record) if task.given_terms else ([], None)
        windows = windower.windows(text, sentences(record)) if given != [] else []
        return Question(record, task, Job(text, windows, self.schema.domain_index[domain], given), asked)

    def _known(self, name: str) -> str | None:
        return next((d for d in (name, DOMAIN_ALIASES.get(name)) if d and d in self.schema.domains), None)

    def _domain_of(self, record: Record) -> str:
        return self.domain or self._known(domain_of(record)) or self.fallback

    def _given(self, record: Record) -> tuple[list[Opinion], list[Given]]:
        text = record["text"]
        labels: list[Opinion] = [{"term": aspect} for aspect in self.aspects] or record["labels"]
        asked: list[Opinion] = [
            {key: label[key] for key in ("term", "span") if key in label} for label in labels
        ]
        add_spans(text, asked)
        given = []
        for label, opinion in zip(labels, asked, strict=True):
            category = self.schema.index_of(label)
            kind = IMPLICIT if label["term"] is None else MENTIONED
            given.append(Given(position(text, opinion), 0 if category is None else 1 + category, kind))
        return asked, given
