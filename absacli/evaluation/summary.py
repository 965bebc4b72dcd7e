"""What people praise and complain of: counts of reviews, and quotes."""

import heapq
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from absacli.core.errors import DataError, UsageError, shown
from absacli.core.fields import Group, Grouping, value_key, value_of
from absacli.core.labels import POLARITIES, category_key, polarity_of
from absacli.core.record import FAILURES, Opinion, Record, opinions_of
from absacli.core.sentences import sentences
from absacli.core.spans import Span, position
from absacli.evaluation.dates import DATE_NAMES, Dates
from absacli.evaluation.runs import ALL, Key

if TYPE_CHECKING:
    from absacli.evaluation.synonyms import Embed

log = logging.getLogger(__name__)

KINDS = ("category", "term")
SIDES = {"positive": "praised", "negative": "faulted"}
MAX_GROUPS = 2000
SPARE_QUOTES = 10
"""Reviews held for each quote, since many say the same words."""

type Subject = tuple[str, str]
"""A kind and a key, such as ("term", "pizza")."""
_TOTAL: Subject = ("total", "")


class Quote(NamedTuple):
    rank: tuple[float, int]
    """The confidence; then the earlier the better."""
    record: Record
    opinions: list[Opinion]

    def spans(self) -> list[Span]:
        return sorted({span for each in self.opinions if (span := position(self.record["text"], each))})

    def sentence(self) -> str:
        """The one that holds the term; the whole text for an implicit term."""
        text: str = self.record["text"]
        around = sentences(self.record) if (spans := self.spans()) else []
        start, end = next((each for each in around if spans[0][0] < each[1]), (0, len(text)))
        return text[start:end]


@dataclass
class Topic:
    """A category, a term, a period or the total. Each count is of reviews."""

    kind: str
    name: str | None
    counts: Counter[str] = field(default_factory=Counter)
    """`reviews`, and how many of them have each polarity."""
    quotes: dict[str, list[Quote]] = field(default_factory=lambda: {side: [] for side in SIDES})
    ranks: dict[str, int] = field(default_factory=dict)
    """Its place among the most praised and the most faulted, if it is one of them."""
    within: dict[str, Counter[str]] = field(default_factory=lambda: {side: Counter() for side in SIDES})
    """For a period, the leading topics' counts in it."""
    members: list[str] = field(default_factory=list)
    """For a term, all that count as it, the commonest first."""

    def row(self, quotes: int) -> dict[str, Any]:
        row: dict[str, Any] = {"kind": self.kind, "name": self.name}
        row |= {name: self.counts[name] for name in ("reviews", *POLARITIES)}
        row |= {"members": self.members} if self.members else {}
        for side, word in SIDES.items():
            if self.kind == "period":
                row[f"most_{word}"] = [name for name, _ in self.within[side].most_common(3)]
            elif self.kind != "total":
                row[f"{word}_rank"] = self.ranks.get(side)
                said: dict[str, object] = {}
                for quote in sorted(self.quotes[side], reverse=True):
                    said.setdefault(quote.sentence(), quote.record["id"])
                row[f"{side}_quotes"] = [{"id": id, "text": text} for text, id in said.items()][:quotes]
        return row


def check_polarities(record: Record) -> None:
    if not all("polarity" in opinion or "valence" in opinion for opinion in opinions_of(record) or ()):
        raise DataError("an opinion has no polarity or valence", "Predict a task that has one, such as e2e.")


class Summary:
    """Goes over the records twice: `count` finds the leading topics, and `quote` collects their reviews."""

    def __init__(self, by: str | None, top: int, date_column: str | None, date_order: str | None) -> None:
        self.by, self.top, self._date_column = by, top, date_column
        self._grouping = Grouping(by) if by else None
        self._date_names, self._dates = (date_column,) if date_column else DATE_NAMES, Dates(date_order)
        self._counts: dict[Key, Counter[tuple[Subject, str]]] = defaultdict(Counter)
        self._spellings: Counter[tuple[Subject, str]] = Counter()
        self._joins: dict[Subject, Subject] = {}
        self._members: dict[Subject, list[str]] = {}
        self._leading_kind = ""
        self._topics: dict[Key, dict[Subject, Topic]] = {}

    def count(self, records: Iterable[Record]) -> Iterator[Record]:
        """Gives what `quote` needs of each record."""
        failed = 0
        for record in records:
            when, opinions = value_of(record, *self._date_names), opinions_of(record)
            if opinions is None:
                raise DataError(
                    f"record {shown(record['id'])} has no predictions or labels", "Predict it first."
                )
            self._dates.see(when)
            failed += record.get("status") in FAILURES
            kept = {"id": record["id"], "text": record["text"], "lang": record.get("lang"), "date": when}
            kept |= {"labels": opinions, "group": self._grouping.of(record) if self._grouping else None}
            self._add(kept)
            self._spellings.update((s, o[s[0]]) for o in opinions for s in _subjects(o))
            if len(self._counts) > MAX_GROUPS + 1:
                raise UsageError(
                    f"{shown(self.by)} has over {MAX_GROUPS:,} values", "Split by a coarser field."
                )
            yield kept
        if not self._counts:
            raise DataError("there is nothing to summarize: the input has no record")
        if failed:
            log.warning("%s records have an answer that was cut off or unparsable", f"{failed:,}")

    def grouped(self, counted: Iterable[Record], embed: Embed) -> Iterator[Record]:
        """Count again, with the terms that mean the same as one."""
        from absacli.evaluation import synonyms

        terms = {name: subject for subject, name in self._names().items() if subject[0] == "term"}
        found = synonyms.leaders(list(terms), embed) if len(terms) > 1 else {}
        self._joins = {terms[term]: terms[first] for term, first in found.items()}
        self._members = {subject: [name] for name, subject in terms.items() if name not in found}
        for term, first in found.items():
            self._members[terms[first]].append(term)
        self._counts.clear()
        for kept in counted:
            self._add(kept)
            yield kept

    def wants_groups(self, chosen: bool | None) -> bool:
        """Unless the user has chosen, terms are grouped where they are all there is to count."""
        kinds = {kind for (kind, _), _ in self._spellings}
        return "term" in kinds and ("category" not in kinds if chosen is None else chosen)

    def quote(self, records: Iterable[Record], keep: int) -> None:
        """`keep` is how many reviews each side of a topic holds on to."""
        periods = self._dates.periods()
        if self._date_column and not self._dates.seen:
            raise UsageError(f"no record has a value for {shown(self._date_column)}", "Check --date-column.")
        self._choose_topics(periods)
        for number, record in enumerate(records):
            mentions, period = (
                self._mentions(record["labels"]),
                periods and self._dates.period(record["date"]),
            )
            for topics in map(self._topics.__getitem__, self._groups_of(record)):
                when = topics.get(("period", period or ""))
                if when:
                    when.counts.update(
                        ["reviews", *(side for subject, side in mentions if subject == _TOTAL)]
                    )
                for (subject, side), opinions in mentions.items():
                    if side in SIDES and (topic := when if subject == _TOTAL else topics.get(subject)):
                        _hold(topic.quotes[side], keep, record, opinions, number)
                        if when and subject[0] == self._leading_kind and topic.name:
                            when.within[side][topic.name] += 1

    def groups(self) -> list[tuple[Key, list[Topic]]]:
        """Each group's total, categories, terms and periods. That of all the records comes last."""
        named: list[Group] = [group for group in self._topics if not isinstance(group, tuple)]
        keys: list[Key] = [*(self._grouping.in_order(named) if self._grouping else ()), ALL]
        return [(group, list(self._topics[group].values())) for group in keys]

    def rows(self, quotes: int) -> list[dict[str, Any]]:
        return [
            ({} if group == ALL else {"by": self.by, "group": group}) | topic.row(quotes)
            for group, topics in self.groups()
            for topic in topics
        ]

    def _groups_of(self, kept: Record) -> tuple[Key, ...]:
        return (ALL, kept["group"]) if self.by else (ALL,)

    def _add(self, kept: Record) -> None:
        mentions = self._mentions(kept["labels"])
        counted = [*mentions, *{(subject, "reviews") for subject, _ in mentions} | {(_TOTAL, "reviews")}]
        for group in self._groups_of(kept):
            self._counts[group].update(counted)

    def _mentions(self, opinions: list[Opinion]) -> dict[tuple[Subject, str], list[Opinion]]:
        """One review's opinions, under each subject and polarity."""
        mentions = defaultdict(list)
        for opinion in opinions:
            for subject in (_TOTAL, *_subjects(opinion)):
                mentions[self._joins.get(subject, subject), polarity_of(opinion)].append(opinion)
        return mentions

    def _names(self) -> dict[Subject, str]:
        """Each subject's commonest spelling, the commonest subject first."""
        names, totals = dict[Subject, str](), Counter[Subject]()
        for (subject, spelling), count in self._spellings.most_common():
            names.setdefault(subject, spelling)
            totals[subject] += count
        return {subject: names[subject] for subject, _ in totals.most_common()}

    def _choose_topics(self, periods: list[str]) -> None:
        names = self._names()
        self._leading_kind = next((kind for kind in KINDS if any(kind == each for each, _ in names)), "")
        for group, counts in self._counts.items():
            topics = self._topics[group] = {}
            leaders = (each for kind in KINDS for each in _leaders(counts, kind, self.top))
            for subject, ranks in ((_TOTAL, {}), *leaders):
                own = Counter({name: counts[subject, name] for name in ("reviews", *POLARITIES)})
                members = self._members.get(subject, [])
                topics[subject] = Topic(subject[0], names.get(subject), own, ranks=ranks, members=members)
            topics |= {("period", name): Topic("period", name) for name in periods}


def _subjects(opinion: Opinion) -> list[Subject]:
    keys = category_key(opinion.get("category") or ""), value_key(opinion.get("term") or "")
    return [(kind, key) for kind, key in zip(KINDS, keys, strict=True) if key]


def _leaders(
    counts: Counter[tuple[Subject, str]], kind: str, top: int
) -> list[tuple[Subject, dict[str, int]]]:
    """The `top` most praised and the `top` most faulted, with their ranks; the most mentioned first."""
    ranks: dict[Subject, dict[str, int]] = defaultdict(dict)
    for side in SIDES:
        ranked = (
            (-n, subject) for (subject, each), n in counts.items() if each == side and subject[0] == kind
        )
        for rank, (_, subject) in enumerate(heapq.nsmallest(top, ranked), 1):
            ranks[subject][side] = rank
    return sorted(ranks.items(), key=lambda each: (-counts[each[0], "reviews"], each[0]))


def _hold(quotes: list[Quote], keep: int, record: Record, opinions: list[Opinion], number: int) -> None:
    confidences = (opinion.get("confidence") for opinion in opinions)
    rank = max(each if isinstance(each, int | float) else 1.0 for each in confidences), -number
    if len(quotes) < keep:
        heapq.heappush(quotes, Quote(rank, record, opinions))
    elif quotes and rank > quotes[0].rank:
        heapq.heapreplace(quotes, Quote(rank, record, opinions))
