"""Telling a source's format from its name and its first line."""

import re

from absacli.formats import columns
from absacli.formats.registry import FORMATS, Format, by_suffix
from absacli.formats.source import Source

# A review may start with a bracket, but not with a bracket, a quoted name and a colon.
_JSON = re.compile(r'(\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*\]\s*$|(\[\s*)?[\[{]\s*$')
_XML = re.compile(r"<(\?xml|!DOCTYPE|!--|Reviews?\b|sentences?\b)")


def detect(source: Source, default: str) -> Format:
    """`default` is for a source that shows no sign of any format."""
    named = by_suffix(source.name)
    if named and named.name != "text":
        return named
    head = source.head
    line = re.split(r"[\r\n]", head, maxsplit=1)[0]
    if _JSON.match(head):
        return FORMATS["jsonl"]
    if _XML.match(head):
        return FORMATS["semeval"]
    if re.search(r"####\s*\[", line):
        return FORMATS["tuples"]
    if _is_header(line, source):
        return FORMATS["csv"]
    return named or FORMATS[default]


def _is_header(line: str, source: Source) -> bool:
    if source.options.text_column or source.options.id_column:
        return True
    cells = re.split(r"[,;\t|]", line[:10_000])
    # Names are short, and unlike a sentence's commas, a header's have no space after them.
    tidy = len(cells) > 1 and all(len(cell) < 60 and not cell.startswith(" ") for cell in cells)
    return columns.find(cells, columns.TEXT_NAMES if tidy else ["text"]) is not None
