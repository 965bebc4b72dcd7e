"""Counts of records, opinions and labels, by group."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

from absacli.core.labels import category_key
from absacli.core.record import Record

type Line = tuple[str, str]
"""A line of the table: its section, and its name."""

RECORDS, OPINIONS = ("", "records"), ("", "opinions")


class Tally:
    def __init__(self) -> None:
        self.groups: dict[str, Counter[Line]] = defaultdict(Counter)
        self.spellings: dict[Line, str] = {}

    def counting(self, records: Iterable[Record], group_of: Callable[[Record], str]) -> Iterator[Record]:
        for record in records:
            counts = self.groups[group_of(record)]
            counts[RECORDS] += 1
            for opinion in record.get("labels", record.get("predictions")) or ():
                counts[OPINIONS] += 1
                if polarity := opinion.get("polarity"):
                    counts["polarity", polarity] += 1
                if category := opinion.get("category"):
                    counts[line := ("category", category_key(category))] += 1
                    self.spellings.setdefault(line, category)
            yield record

    @property
    def total(self) -> Counter[Line]:
        total: Counter[Line] = Counter()
        for counts in self.groups.values():
            total.update(counts)
        return total

    def lines(self) -> list[Line]:
        """Records and opinions, then polarities and categories, the commonest first."""
        common = [line for line, _ in self.total.most_common()]
        return [
            RECORDS,
            OPINIONS,
            *(line for kind in ("polarity", "category") for line in common if line[0] == kind),
        ]
