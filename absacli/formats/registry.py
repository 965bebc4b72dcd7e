"""The table of formats."""

import importlib
from dataclasses import dataclass
from pathlib import PurePath
from types import ModuleType

from absacli.core.errors import unknown

ANY = None
TUPLE = ("term", "category", "polarity")


@dataclass(frozen=True)
class Format:
    """A format, and what it can hold. `ANY` stands for every name."""

    name: str
    module_name: str
    suffixes: tuple[str, ...] = ()
    fields: tuple[str, ...] | None = ANY
    """A record's fields besides its text and opinions."""
    keys: tuple[str, ...] | None = ANY
    """An opinion's keys."""
    needs: tuple[str, ...] = ()
    """The keys without which an opinion can't be written."""
    both_lists: bool = False
    """Holds labels and predictions side by side."""
    one_line: bool = False
    always_labelled: bool = False
    """Can't tell a record that is not annotated from one without opinions."""

    @property
    def module(self) -> ModuleType:
        return importlib.import_module(f"absacli.formats.{self.module_name}")


FORMATS = {
    each.name: each
    for each in (
        Format("jsonl", "jsonl", (".jsonl", ".ndjson", ".json"), both_lists=True),
        Format("text", "text", (".txt",), fields=(), keys=(), one_line=True),
        Format("csv", "delimited", (".csv",)),
        Format(
            "semeval",
            "semeval",
            (".xml",),
            fields=("id", "review_id", "OutOfScope"),
            keys=(*TUPLE, "span"),
            always_labelled=True,
        ),
        Format(
            "tuples",
            "tuples",
            fields=(),
            keys=(*TUPLE, "opinion"),
            needs=TUPLE,
            one_line=True,
            always_labelled=True,
        ),
    )
}


def get_format(name: str) -> Format:
    if name.lower() not in FORMATS:
        raise unknown("format", name, FORMATS)
    return FORMATS[name.lower()]


def by_suffix(path: str) -> Format | None:
    suffix = PurePath(path.lower().removesuffix(".gz")).suffix
    return next((each for each in FORMATS.values() if suffix in each.suffixes), None)
