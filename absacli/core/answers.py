"""What a generator is asked, what it answers, and how answers become a record's predictions."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from absacli.core.labels import category_key, is_polarity, polarity_name
from absacli.core.linearizers import MARKED, Linearizer
from absacli.core.parsing import parse
from absacli.core.record import FAILURES, UNPARSABLE, Opinion, Record, with_predictions
from absacli.core.snapping import Repair, Snapper
from absacli.core.spans import add_spans


@dataclass(frozen=True)
class Job:
    """One answer to write."""

    text: str
    lang: str | None
    linearizers: tuple[Linearizer, ...]
    """The answer may take any of these forms. The input names the first."""
    categories: tuple[str, ...]
    polarities: tuple[str, ...]
    given: Opinion | None = None
    """If there is one, the answer is a single opinion of its term."""


@dataclass(frozen=True)
class Answer:
    generated: str
    opinions: list[Opinion]
    status: str | None = None
    repairs: list[Repair] = field(default_factory=list)


def repaired(generated: str, snapper: Snapper, elements: Collection[str], cut_off: bool = False) -> Answer:
    """Only valid opinions, whatever was generated."""
    found, status = parse(generated, elements, cut_off)
    opinions, repairs = snapper.snap(found)
    return Answer(generated, opinions, status, repairs)


def as_written(generated: str, job: Job, cut_off: bool) -> Answer:
    """The papers' reading: an invented term or category stays, and counts as wrong."""
    found, status = parse(generated, job.linearizers[0].elements, cut_off)
    opinions = [opinion for opinion in found if is_polarity(opinion.get("polarity", "positive"))]
    spelt = {category_key(category): category for category in job.categories}
    for opinion in opinions:
        if "polarity" in opinion:
            opinion["polarity"] = polarity_name(opinion["polarity"])
        if category := opinion.get("category"):
            opinion["category"] = spelt.get(category_key(category), category)
    opinions = distinct(opinions)
    add_spans(job.text, opinions)
    unread = any(not is_polarity(opinion.get("polarity", "positive")) for opinion in found)
    return Answer(generated, opinions, status or (UNPARSABLE if unread else None))


def voted(views: Sequence[Answer]) -> Answer:
    """The opinions that at least half of the views have; if there are none, the first view's."""
    ballots = [{_identity(opinion): opinion for opinion in view.opinions} for view in views]
    votes = Counter(key for ballot in ballots for key in ballot)
    candidates = {key: opinion for ballot in ballots for key, opinion in ballot.items()}
    won = [candidates[key] for key, count in votes.items() if 2 * count >= len(views)]
    repairs = [repair for view in views for repair in view.repairs]
    return Answer(views[0].generated, won or views[0].opinions, worst_status(views), repairs)


def worst_status(answers: Sequence[Answer]) -> str | None:
    return next((status for status in FAILURES if any(each.status == status for each in answers)), None)


def distinct(opinions: Sequence[Opinion]) -> list[Opinion]:
    kept: dict[object, Opinion] = {}
    for opinion in opinions:
        kept.setdefault((_identity(opinion), *opinion.get("span", ())), opinion)
    return list(kept.values())


def answered(record: Record, answer: Answer) -> Record:
    record = with_predictions(record | {"generated": answer.generated}, answer.opinions, answer.status)
    if _are_ours(record.get("repairs")):
        del record["repairs"]
    if answer.repairs:
        record |= {"own_repairs": record["repairs"]} if "repairs" in record else {}
        record["repairs"] = answer.repairs
    return record


def _are_ours(repairs: object) -> bool:
    notes = repairs if isinstance(repairs, list) else []
    return bool(notes) and all(isinstance(n, dict) and ("dropped" in n or "element" in n) for n in notes)


def _identity(opinion: Opinion) -> tuple[object, ...]:
    return tuple(map(opinion.get, MARKED))
