"""Holding terms to whole words, in the scripts where labellers do.

A model that learned from English has seldom seen a word of several tokens, and ends its terms inside them.
"""

from collections import Counter
from collections.abc import Collection, Iterable

from absacli.core.record import Record, lang_of
from absacli.core.spans import Span, inside_word, script_of
from absacli.core.tasks import SPAN_KEYS

CUT_SCRIPTS = ("ARABIC", "HANGUL", "HEBREW")
"""They join particles to a word, and a term leaves those out."""
CUT_SHARE = 0.05
LONGEST_REST = 30
"""A longer run of letters is no word."""


def cut_scripts(records: Iterable[Record]) -> set[str]:
    """The scripts in which a term may be part of a word, as those of some language in `records` often are."""
    seen, cut = Counter[tuple[object, str]](), Counter[tuple[object, str]]()
    for record in records:
        text = record["text"]
        for start, end in (o[key] for o in record["labels"] for key in SPAN_KEYS.values() if key in o):
            kind = lang_of(record), script_of(text[end - 1 : end] or " ")
            seen[kind] += 1
            cut[kind] += whole_words(text, (start, end), CUT_SCRIPTS) != (start, end)
    often = {kind[1] for kind in seen if cut[kind] > 1 + CUT_SHARE * seen[kind]}
    return {*CUT_SCRIPTS, *often} - {""}


def whole_words(text: str, span: Span, may_cut: Collection[str]) -> Span:
    def edge(start: int, step: int) -> int:
        for at in range(start, start + step * LONGEST_REST, step):
            if not inside_word(text, at) or any(script_of(each) in may_cut for each in text[at - 1 : at + 1]):
                return at
        return start

    return edge(span[0], -1), edge(span[1], 1)
