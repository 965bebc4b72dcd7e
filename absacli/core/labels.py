"""Polarities, categories, and the schema of the labels that a model knows."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from absacli.core.errors import DataError, shown

POLARITIES = ("positive", "neutral", "negative", "conflict")
_SPELLINGS = {spelling: name for name in POLARITIES for spelling in (name, name[:3])} | {"mixed": "conflict"}

NEUTRAL: dict[str, Any] = {"polarity": "neutral", "valence": 5.0, "arousal": 5.0}
"""What a given term gets where there is no answer."""

NO_DOMAIN = ""


def is_polarity(spelling: str) -> bool:
    return spelling.strip().lower() in _SPELLINGS


def polarity_name(spelling: object) -> str:
    """`positive` for `POS`, `Pos ` and the like."""
    name = _SPELLINGS.get(spelling.strip().lower()) if isinstance(spelling, str) else None
    if name is None:
        raise DataError(f"{shown(spelling)} is not a polarity", f"Use one of: {', '.join(POLARITIES)}.")
    return name


def polarity_of(opinion: Mapping[str, Any]) -> str:
    """Its own, else the one that its valence stands for, else none."""
    if "polarity" in opinion or "valence" not in opinion:
        return str(opinion.get("polarity", ""))
    return "positive" if opinion["valence"] > 5.5 else "negative" if opinion["valence"] < 4.5 else "neutral"


@lru_cache(maxsize=4096)
def category_key(category: str) -> str:
    """What categories are compared by: `FOOD#QUALITY` and `food quality` have one key."""
    return re.sub(r"[\s#_]+", "", category).casefold()


def domain_of(record: Mapping[str, Any]) -> str:
    domain = record.get("domain")
    return domain.strip().casefold() if isinstance(domain, str) else NO_DOMAIN


@dataclass(frozen=True)
class Schema:
    """A model's labels. Growing it only appends, so that trained weights keep their meaning."""

    categories: list[str] = field(default_factory=list)
    domains: dict[str, list[int]] = field(default_factory=lambda: {NO_DOMAIN: []})
    """The categories seen in each domain, by index. Records without a domain come first."""
    polarities: list[str] = field(default_factory=lambda: list(POLARITIES[:3]))
    """What a generator may write. `conflict` joins them once a label has it."""

    @cached_property
    def category_index(self) -> dict[str, int]:
        return {category_key(category): index for index, category in enumerate(self.categories)}

    @cached_property
    def domain_index(self) -> dict[str, int]:
        return {domain: index for index, domain in enumerate(self.domains)}

    @property
    def named_domains(self) -> list[str]:
        return [domain for domain in self.domains if domain != NO_DOMAIN]

    def categories_of(self, domain: str) -> tuple[str, ...]:
        """All of them for a domain that has none of its own."""
        return tuple(self.categories[index] for index in self.domains.get(domain, ())) or tuple(
            self.categories
        )

    def index_of(self, opinion: Mapping[str, Any]) -> int | None:
        """The index of an opinion's category, if it has one that is known."""
        category = opinion.get("category")
        return self.category_index.get(category_key(category)) if category else None

    def grown(self, records: Iterable[Mapping[str, Any]], with_categories: bool) -> Schema:
        """This schema with the domains and categories of `records`, spelt as most of them spell it."""
        spellings: Counter[str] = Counter()
        seen: dict[str, set[str]] = {domain: set() for domain in self.domains}
        polarities = set(self.polarities)
        for record in records:
            polarities.update(opinion.get("polarity") for opinion in record["labels"])
            written = [o["category"] for o in record["labels"] if with_categories and o.get("category")]
            spellings.update(written)
            seen.setdefault(domain_of(record), set()).update(map(category_key, written))
        spelt = {category_key(category): category for category in self.categories}
        spelt |= {category_key(category): category for category, _ in reversed(spellings.most_common())}
        index = {key: position for position, key in enumerate(spelt)}
        domains = {
            domain: sorted({*self.domains.get(domain, ()), *(index[key] for key in keys)})
            for domain, keys in seen.items()
        }
        return Schema(list(spelt.values()), domains, [each for each in POLARITIES if each in polarities])
