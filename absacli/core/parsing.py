"""From a generator's text, in any of our linearizations, back to opinions.

Values come back as they were written: `snapping.py` holds them to the text and the schema.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import msgspec

from absacli.core.linearizers import (
    ELEMENT_OF,
    IMPLICIT_WORDS,
    JSON_NULL,
    LETTERS,
    NO_OPINION,
    PARAPHRASES,
    POLARITY_WORDS,
    Frame,
    Linearizer,
    letters,
)
from absacli.core.record import TRUNCATED, UNPARSABLE, Opinion
from absacli.core.tasks import DIMENSIONS

_POLARITIES = {word: polarity for polarity, word in POLARITY_WORDS.items()}
_JSON_KEYS = {element: element for element in LETTERS} | {
    **dict.fromkeys(("aspect", "aspectterm", "target"), "term"),
    **dict.fromkeys(("sentiment", "sentimentpolarity"), "polarity"),
    **{"aspectcategory": "category", "opinionterm": "opinion"},
}
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+("?)')
_STRING_APART = re.compile(r'"(?<![^\W_]")(?:[^"\\\n]|\\.)*+("?)')
_MARKER = re.compile(r"\[ *+([ACOP;]|SSEP) *+\]", re.IGNORECASE)
_ELEMENT_MARKER = re.compile(r"\[ *+[ACOP] *+\]", re.IGNORECASE)
_CLAUSE = re.compile(r"(?:^|(?<=\[SSEP\]))(?:(?!\[SSEP\]).)++", re.MULTILINE)
_JSON = re.compile(r'\{\s*+"|\[\s*+[\]{]|\A\s*+[\[{]\s*+\Z')
_THINKING = re.compile(r"\A\s*+<think>.*?(</think>|\Z)", re.DOTALL)
# What a server leaves in when it is asked not to skip special tokens.
_DEBRIS = re.compile(r"</?s>|<pad>|<\|\w{1,30}\|>")


class Parsed(NamedTuple):
    opinions: list[Opinion]
    """Whole ones only."""
    status: str | None


def parse(generated: str, elements: Collection[str] = (), cut_off: bool = False) -> Parsed:
    """Each line may be an answer of its own. Without `elements`, the answer's own are taken."""
    text, masked = _cleaned(generated)
    lines = masked.lower().split()
    if lines and all(line.rstrip(".") == NO_OPINION for line in lines) and not cut_off:
        return Parsed([], None)
    marker, brace = _ELEMENT_MARKER.search(masked), _JSON.search(masked)
    if brace and not (marker and marker.start() < brace.start()):
        found, open_ended = _from_json(text[brace.start() :])
    else:
        found = list(_from_markers(text, masked) if marker else _from_paraphrase(text, masked, elements))
        if cut_off:  # its last value may be half a word
            return Parsed(_whole(found[:-1], elements), TRUNCATED)
        open_ended = bool(marker and not _whole(found[-1:], elements or set().union(*found)))
        found = found or [{}]
    whole = _whole(found, elements)
    if cut_off or open_ended:
        return Parsed(whole, TRUNCATED)
    return Parsed(whole, UNPARSABLE if len(whole) < len(found) else None)


def _whole(found: list[Opinion], elements: Collection[str]) -> list[Opinion]:
    needed = [element for element in LETTERS if element in (elements or set().union(*found))]
    return [{e: each[e] for e in needed} for each in found if needed and all(e in each for e in needed)]


def _cleaned(text: str) -> tuple[str, str]:
    """The text without debris, and a copy in which quoted values can't be taken for anything else."""
    text, kept, done = _THINKING.sub("", text), [], 0
    for match in _DEBRIS.finditer(_masked(text)) if _DEBRIS.search(text) else ():
        kept.append(text[done : match.start()])
        done = match.end()
    text = "".join([*kept, text[done:]])
    return text, _masked(text)


def _masked(text: str, inch_marks: bool = True) -> str:
    """With `inch_marks`, a quote that is not closed, or that follows a letter or digit, opens nothing."""
    strings = _STRING_APART if inch_marks else _STRING
    return strings.sub(lambda found: '"' * len(found[0]) if found[1] or not inch_marks else found[0], text)


def _from_markers(text: str, masked: str) -> Iterator[Opinion]:
    opinion: Opinion = {}
    seen: set[str] = set()
    markers = list(_MARKER.finditer(masked))
    for marker, end in zip(markers, [*(each.start() for each in markers[1:]), len(text)], strict=True):
        element = ELEMENT_OF.get(marker[1].upper())
        if seen and (element is None or element in seen):
            yield opinion
            opinion, seen = {}, set()
        if element:
            seen.add(element)
            opinion |= _read(element, text[marker.end() : end].strip().partition("\n")[0])
    if seen:
        yield opinion


def _from_paraphrase(text: str, masked: str, elements: Collection[str]) -> Iterator[Opinion]:
    orders = sorted(PARAPHRASES, key=lambda order: order != letters(elements))
    frames = [Linearizer("paraphrase", order).frame for order in orders]
    for line in _CLAUSE.finditer(masked):
        clause, hidden = text[line.start() : line.end()], line[0]
        if clause.strip().lower() not in ("", NO_OPINION):
            fits = (_fitted(f" {clause.strip()}", f" {hidden.strip()}", frame) for frame in frames)
            yield next(filter(None, fits), {})


def _fitted(clause: str, masked: str, frame: Frame) -> Opinion | None:
    if not (masked.startswith(f"{frame.first} ") and masked.endswith(frame.last)):
        return None
    opinion: Opinion = {}
    start = len(frame.first)
    for slot, joint in zip(frame.slots, (*frame.joints, None), strict=True):
        end = masked.find(f"{joint} ", start + 1) if joint else len(masked) - len(frame.last)
        if end < 0 or not (value := _read(slot, clause[start:end])):
            return None
        if slot == "polarity" and (" " in value[slot] or opinion.get(slot, value[slot]) != value[slot]):
            return None
        opinion, start = opinion | value, end + len(joint or "")
    return opinion


def _read(element: str, written: str) -> Opinion:
    """The element with its value, or nothing if there is none."""
    if not (written := written.strip()):
        return {}
    if element == "polarity":
        return {element: _POLARITIES.get(written, written)}
    if written in IMPLICIT_WORDS:
        return {element: None}
    quoted = _decoded(written) if written[0] == '"' else None
    return {element: quoted if isinstance(quoted, str) else written}


def _from_json(text: str) -> tuple[list[Opinion], bool]:
    """The innermost objects, so that prose around them or a cut after them loses none; and if it is cut."""
    masked = _masked(text, inch_marks=False)
    found, empty = list[Opinion](), bool(re.match(r"\[\s*+\]", masked))
    for match in re.finditer(r"\{[^{}]*+\}", masked):
        item = _decoded(text[match.start() : match.end()])
        if isinstance(item, dict) and list(item.values()) == [[]]:
            empty = True
        else:
            found.append(dict(_json_values(item)) if isinstance(item, dict) else {})
    is_open = masked.count("{") + masked.count("[") > masked.count("}") + masked.count("]")
    return found or ([] if empty else [{}]), is_open


def _json_values(item: dict[str, object]) -> Iterator[tuple[str, str | float | None]]:
    for key, value in item.items():
        if not (element := _JSON_KEYS.get(key) or _JSON_KEYS.get(re.sub(r"[\s_-]", "", key).lower())):
            continue
        if element in DIMENSIONS:
            number = _decoded(value) if isinstance(value, str) else value
            if isinstance(number, int | float) and not isinstance(number, bool) and 1 <= number <= 9:
                yield element, float(number)
        elif value in (None, "NULL") and element != "polarity":
            yield element, None
        elif isinstance(value, str):
            yield element, value.removeprefix("\\") if JSON_NULL.fullmatch(value) else value


def _decoded(written: str) -> object:
    try:
        return msgspec.json.decode(written)
    except msgspec.DecodeError, RecursionError, UnicodeError:
        return None
