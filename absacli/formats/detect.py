"""Telling a source's format from its first bytes, its name and its first lines."""

import csv
import re
from itertools import islice

from absacli.core.fields import find
from absacli.formats import columns
from absacli.formats.registry import FORMATS, Format, by_suffix
from absacli.formats.source import Source

# A review may start with a bracket, but not with a bracket, a quoted name and a colon.
_JSON = re.compile(r'(\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*\]\s*$|(\[\s*)?[\[{]\s*$')
_XML = re.compile(r"<(\?xml|!DOCTYPE|!--|Reviews?\b|sentences?\b)")
_JSON_KEY = re.compile(r'"(?:[^"\\]|\\.)*"\s*:?|[\[\]{}]')


def detect(source: Source, default: str) -> Format:
    """`default` is for a source that shows no sign of any format."""
    if container := detect_container(source):
        return container
    named = by_suffix(source.name)
    if named and named.binary:  # not what its name says; its reader tells the user so
        return named
    head = re.sub(r"\A```\w*\s+", "", source.head)  # copied from Markdown
    line = re.split(r"[\r\n]", head, maxsplit=1)[0]
    if re.search(r"\t-?\d+,-?\d+ [^\t]+ [012] -?\d+,-?\d+\s*$", line[-300:]):
        return FORMATS["acos"]
    if named and named.name in ("csv", "tsv", "semeval"):
        return named
    if _JSON.match(head) or named == FORMATS["jsonl"]:
        return FORMATS[_json_dialect(head)]
    if _XML.match(head):
        return FORMATS["semeval"]
    if re.search(r"####\s*\[", line):
        # By most lines, so that one with a bracket too many can't change the format.
        starts = re.findall(r"""####\s*+\[[\s(\[]*+(['"\d])""", head)
        return FORMATS["aste" if 2 * sum(map(str.isdigit, starts)) > len(starts) else "tuples"]
    if "$T$" in line and re.match(r"(.+[\r\n]+){2}\s*(pos|neg|neu|con|-?[01]\s)", head + "\n", re.IGNORECASE):
        return FORMATS["pyabsa"]
    if _is_table(head, source):
        return FORMATS["csv"]
    return named or FORMATS[default]


def detect_container(source: Source) -> Format | None:
    if source.start.startswith(b"PK\x03\x04"):
        return FORMATS["xlsx"]
    if source.start.startswith(b"\xd0\xcf\x11\xe0"):
        raise source.error(None, "it is an old .xls file, or has a password", "Save it as .xlsx or CSV.")
    return FORMATS["parquet"] if source.start.startswith(b"PAR1\x15") else None


def _json_dialect(head: str) -> str:
    """By the keys of the first object, which may be longer than `head`, and so is not parsed."""
    keys, depth = set(), 0
    for match in _JSON_KEY.finditer(head, max(head.find("{"), 0), 200_000):
        token = match[0]
        depth += (token in "[{") - (token in "]}")
        if depth <= 0:
            break
        if depth == 1 and token.endswith(":"):
            keys.add(token.rstrip(": \t\r\n")[1:-1])
    if {"ID", "Text"} <= keys and keys <= {"ID", "Text", "Aspect", "Aspect_VA", "Triplet", "Quadruplet"}:
        return "dimabsa"
    if {"input", "target"} <= keys and "text" not in keys and re.search(r"\|\s?\[[ACOP]\]", head):
        return "pairs"
    if {"text", "span", "ordinal"} <= keys:
        return "setfit"
    if "text" not in keys and (
        "annotations" in keys or ("data" in keys and not find(keys, columns.TEXT_NAMES))
    ):
        return "label-studio"
    return "jsonl"


def _is_table(head: str, source: Source) -> bool:
    lines = [line for line in head[:20_000].splitlines() if line.strip()][:12]
    if source.options.text_column or source.options.id_column or re.match(r'(sep=.|"?text"?)[\r\n]', head):
        return True
    for at, line in enumerate(lines):  # there may be a title above the header
        for separator in ",;\t|":
            names = line.split(separator)
            # Names are short, and unlike a sentence's commas, a header's have no space after them.
            if len(names) < 2 or not all(
                re.fullmatch(r'"?(\w[^!?]{0,40}(?<!\.))?"?', name) for name in names
            ):
                continue
            widths = [len(row) for row in islice(csv.reader(lines[at + 1 :], delimiter=separator), 3)]
            regular = set(widths) == {len(names)}
            named = find(names, columns.TEXT_NAMES) is not None
            if (named or regular) if at == 0 else (named and regular):
                return True
    return False
