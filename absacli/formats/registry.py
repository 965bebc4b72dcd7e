"""The table of formats. Each is a module with `read`, `write` and, for losses of its own, `unheld`."""

import importlib
from dataclasses import dataclass
from pathlib import PurePath
from types import ModuleType

from absacli.core.errors import unknown

ANY = None
TRIPLE = ("term", "category", "polarity")
QUAD = (*TRIPLE, "opinion")
SPANS = ("span", "opinion_span")


@dataclass(frozen=True)
class Format:
    """A format, and what it can hold. `ANY` stands for every name."""

    name: str
    suffixes: tuple[str, ...] = ()
    fields: tuple[str, ...] | None = ANY
    """A record's fields besides its text and opinions."""
    keys: tuple[str, ...] | None = ANY
    """An opinion's keys."""
    needs: tuple[str, ...] = ()
    """The keys without which an opinion can't be written."""
    lacks: tuple[str, ...] = ()
    """The kinds of record and opinion that it has no way to write; `writing.py` defines them."""
    both_lists: bool = False
    """Holds labels and predictions side by side."""
    binary: bool = False

    @property
    def module(self) -> ModuleType:
        module = {"csv": "delimited"}.get(self.name, self.name.replace("-", "_"))
        return importlib.import_module(f"absacli.formats.{module}")


LINE_BREAKS = "line breaks"
EMPTY_TEXTS = "empty texts"
UNANNOTATED = "that a record is not annotated"
NO_OPINION = "records without an opinion"
IMPLICIT = "opinions with an implicit element"
UNPLACED = "opinions that are not in their text"
CONFLICT = "opinions of polarity conflict"

_XML_FIELDS = ("id", "OutOfScope")
_LINES = (LINE_BREAKS, UNANNOTATED)
_ASPECT = ("term", "polarity")
_TRIPLET = (*_ASPECT, "opinion")

FORMATS = {
    each.name: each
    for each in (
        Format("jsonl", (".jsonl", ".ndjson", ".json"), both_lists=True),
        Format("text", (".txt",), (), (), lacks=(LINE_BREAKS, EMPTY_TEXTS)),
        Format("csv", (".csv",)),
        Format("tsv", (".tsv",)),
        Format("xlsx", (".xlsx",), binary=True),
        Format("parquet", (".parquet",), binary=True),
        Format("semeval", (".xml",), (*_XML_FIELDS, "review_id"), (*TRIPLE, "span"), lacks=(UNANNOTATED,)),
        Format("semeval14", (), _XML_FIELDS, (*TRIPLE, "span"), lacks=(UNANNOTATED,)),
        Format("tuples", (), (), QUAD, TRIPLE, _LINES),
        Format("aste", (), (), (*_TRIPLET, *SPANS), _TRIPLET, (*_LINES, IMPLICIT, UNPLACED)),
        Format("acos", (), (), (*QUAD, *SPANS), QUAD, (*_LINES, EMPTY_TEXTS, UNPLACED, CONFLICT)),
        Format("labels", (), ANY, QUAD, TRIPLE),
        Format("dimabsa", (), ("id",), ("term", "category", "opinion", "valence", "arousal"), ("term",)),
        Format("pyabsa", (), (), (*_ASPECT, "span"), _ASPECT, (*_LINES, NO_OPINION, IMPLICIT, UNPLACED)),
        Format("setfit", (), (), (*_ASPECT, "span"), _ASPECT, (UNANNOTATED, NO_OPINION, IMPLICIT, UNPLACED)),
        Format("pairs", (), ("element_order",), QUAD),
        Format("label-studio", (), ANY, (*QUAD, *SPANS, "confidence"), lacks=(UNPLACED,), both_lists=True),
        Format("label-studio-config", both_lists=True),
    )
}


def get_format(name: str) -> Format:
    if name.lower() not in FORMATS:
        raise unknown("format", name, FORMATS)
    return FORMATS[name.lower()]


def by_suffix(path: str) -> Format | None:
    suffix = PurePath(path.lower().removesuffix(".gz")).suffix
    return next((each for each in FORMATS.values() if suffix in each.suffixes), None)
