"""Cutting a term out of its edge tokens.

A span is made of tokens, but a common word and its particle are often one token, such as 가격은 or 的位置.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from absacli.core.spans import Span, stripped

LEAD = 2
"""By how many training terms a rule must beat what would hold without it."""

type Edge = tuple[str, int]
"""A token, read from its outer letter inwards, and how many of its letters are no part of the term."""


@dataclass(frozen=True)
class Trims:
    """For each side, letters from the outside in, and how many of them to cut. The longest match decides."""

    starts: dict[str, int] = field(default_factory=dict)
    ends: dict[str, int] = field(default_factory=dict)

    def span(self, text: str, first: Span, last: Span) -> Span:
        """From the places of a span's first and last token."""
        first, last = stripped(text, *first), stripped(text, *last)
        start = first[0] + _cut(self.starts, text[slice(*first)])
        end = last[1] - _cut(self.ends, text[slice(*last)][::-1])
        return (start, end) if start < end else (first[0], last[1])

    def taught(self, texts: Iterable[tuple[str, Sequence[Span], Iterable[Span]]]) -> Trims:
        """With what `texts` show. Each comes with the places of its tokens, and those of its gold terms."""
        starts, ends = Counter[Edge](), Counter[Edge]()
        for text, tokens, terms in texts:
            for start, end in terms:
                low = bisect_right(tokens, start, key=lambda token: token[1])
                high = bisect_left(tokens, end, key=lambda token: token[0])
                if low < high:
                    first, last = stripped(text, *tokens[low]), stripped(text, *tokens[high - 1])
                    starts[text[slice(*first)], max(start - first[0], 0)] += 1
                    ends[text[slice(*last)][::-1], max(last[1] - end, 0)] += 1
        return Trims(_rules(self.starts, starts), _rules(self.ends, ends))


def _cut(rules: Mapping[str, int], token: str) -> int:
    cut = next((rules[token[:size]] for size in range(len(token), 0, -1) if token[:size] in rules), 0)
    return cut if 0 < cut < len(token) else 0


def _rules(known: Mapping[str, int], edges: Counter[Edge]) -> dict[str, int]:
    votes: dict[str, Counter[int]] = defaultdict(Counter)
    for (token, cut), count in edges.items():
        for size in range(1, len(token) + 1) if len(token) > 1 else ():
            votes[token[:size]][cut] += count
    rules = dict(known)
    for letters in sorted(votes, key=lambda letters: (len(letters), letters)):
        ((cut, count),) = votes[letters].most_common(1)
        otherwise = _cut(rules, f"{letters} ")  # in a token that goes on
        if cut <= len(letters) and count >= votes[letters][otherwise] + LEAD:
            rules[letters] = cut
    return rules
