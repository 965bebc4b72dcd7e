"""Groups of terms that mean the same. A wrong merge hides a complaint, so doubt keeps terms apart."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Prefix

from absacli.core.fields import value_key

type Embed = Callable[[Sequence[str]], Mapping[str, NDArray[np.float32]]]
"""Gives each term some rows of unit vectors, one for each way to read it."""

SAME_IF_INFLECTED, SAME, SAME_IF_LONGER = 0.75, 0.85, 0.94
"""The least similarity of two terms' vectors."""
MAX_GROUPS, MAX_TERMS = 2000, 20_000
"""Rarer terms start no group, and join none."""
STEM, ENDING = 4, 3
_WORD = re.compile(r"[^\s\-_/.,'’]+")


def leaders(terms: Sequence[str], embed: Embed) -> dict[str, str]:
    """For each term that joins a group, the group's first term. Give the commonest terms first.

    A member is compared with the first term alone, so no chain of near meanings can drift away from it.
    """
    vectors = embed(terms[:MAX_TERMS])
    firsts: list[str] = []
    found: dict[str, str] = {}
    ways, size = vectors[terms[0]].shape
    table = np.zeros((MAX_GROUPS, ways, size), np.float32)
    for term in terms[:MAX_TERMS]:
        scores = (table[: len(firsts)].reshape(-1, size) @ vectors[term].T).reshape(-1, ways**2).max(1)
        near = sorted(np.flatnonzero(scores >= SAME_IF_INFLECTED).tolist(), key=lambda at: -scores[at])
        if same := [firsts[at] for at in near if scores[at] >= _needed(term, firsts[at])]:
            found[term] = same[0]
        elif len(firsts) < MAX_GROUPS:
            table[len(firsts)] = vectors[term]
            firsts.append(term)
    return found


def _needed(one: str, other: str) -> float:
    """Vectors blur "front brake" with "rear brake", and "bed" with "bedroom". Spelling tells them apart."""
    if re.findall(r"\d+", one) != re.findall(r"\d+", other):
        return np.inf
    ours, theirs = (_WORD.findall(value_key(term)) for term in (one, other))
    if "".join(ours) == "".join(theirs):
        return SAME_IF_INFLECTED
    if len(ours) == len(theirs) and all(map(_inflected, ours, theirs, strict=True)):
        return SAME_IF_INFLECTED
    related = any(_stem(a, b) >= STEM or a in b or b in a for a, b in product(ours, theirs))
    return np.inf if related else SAME if len(ours) == len(theirs) else SAME_IF_LONGER


def _inflected(one: str, other: str) -> bool:
    stem, longest = _stem(one, other), max(len(one), len(other))
    return longest - stem <= min(ENDING, stem - 1)


def _stem(one: str, other: str) -> int:
    return Prefix.similarity(one, other)
