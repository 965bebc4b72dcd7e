"""The labelling configuration for the tasks that `label_studio` writes."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from absacli.core.categories import OTHER
from absacli.core.errors import UsageError
from absacli.core.labels import POLARITIES
from absacli.core.record import OPINION_LISTS, Record
from absacli.formats.label_studio import choice_of
from absacli.formats.source import Source


def read(source: Source) -> Iterator[tuple[int, Record]]:
    raise UsageError("a labelling configuration holds no records", "Export the tasks as JSON.")


def write(records: Iterable[Record], out: BinaryIO) -> None:
    categories, polarities, labels = set[str](), set(POLARITIES[:3]), set[str]()
    termless: dict[str, set[str]] = {"implicit": set()}
    for opinion in (each for record in records for key in OPINION_LISTS for each in record.get(key, ())):
        categories.update(filter(None, [opinion.get("category")]))
        polarities.update(filter(None, [opinion.get("polarity")]))
        labels.update(["opinion"] if "opinion_span" in opinion else [])
        if "span" in opinion:
            labels.add(opinion.get("polarity", "term"))
        else:
            name, choice = choice_of(opinion)
            termless.setdefault(name, set()).add(choice)
    named = sorted(categories, key=lambda name: (name == OTHER, name))
    sides = [each for each in POLARITIES if each in polarities]
    choices = [choice_of({"category": c, "polarity": p})[1] for c in named or [""] for p in sides]
    view = Element("View")

    def control(tag: str, name: str, values: Iterable[str], **options: str) -> None:
        parent = SubElement(view, f"{tag}s", {"name": name, "toName": "text", **options})
        for value in filter(None, dict.fromkeys(values)):
            SubElement(parent, tag, value=value)

    control("Label", "label", [*sides, *sorted(labels)])
    SubElement(view, "Text", name="text", value="$text")
    if named:
        control("Choice", "category", named, perRegion="true", choice="multiple", showInline="true")
    for name, used in termless.items():
        SubElement(view, "Header", value=f"Opinions without a term ({name})")
        control("Choice", name, [*choices, *sorted(used)], choice="multiple", showInline="true")
    indent(view)
    out.write(tostring(view, "utf-8") + b"\n")
