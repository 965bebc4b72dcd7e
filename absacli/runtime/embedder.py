"""Vectors for short phrases, which lie close together if they mean the same, in any language."""

from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from absacli.runtime.cache import cache_folder, digest_of
from absacli.runtime.compiled import GRAPH_VERSION, ensure_built, opened
from absacli.runtime.engine import Floats, equal_batches
from absacli.runtime.names import EMBEDDER

BACKBONE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
CENTRE = "centre.npy"
MAX_TOKENS = 64
REMEMBERED = 8192
_BEFORE, _AFTER = 0, 2


def embedder_folder() -> Path:
    return cache_folder() / digest_of((GRAPH_VERSION, BACKBONE, REVISION))


def framed(ids: list[int]) -> list[int]:
    return [_BEFORE, *ids[:MAX_TOKENS], _AFTER]


def unit(vector: Floats) -> Floats:
    scaled: Floats = vector / np.sqrt(vector @ vector + 1e-12)
    return scaled


class Embedder:
    def __init__(self, threads: int | None = None) -> None:
        folder = ensure_built(embedder_folder(), EMBEDDER)
        self._engine, self._encode = opened(folder, threads, EMBEDDER)
        self._centre: Floats = np.load(folder / CENTRE)
        self._known: dict[str, Floats] = {}

    def either_case(self, terms: Collection[str]) -> dict[str, Floats]:
        """Two vectors for each. The model knows "Akku" and "bremsen", but not "Bremsen"."""
        vectors = self(form for term in terms for form in (term, term.lower()))
        return {term: np.stack([vectors[term], vectors[term.lower()]]) for term in terms}

    def __call__(self, phrases: Iterable[str]) -> dict[str, Floats]:
        """A unit vector for each phrase, which does not depend on the others."""
        vectors = {phrase: self._known.pop(phrase, None) for phrase in dict.fromkeys(phrases)}
        new = [phrase for phrase, vector in vectors.items() if vector is None]
        ids = [framed(self._encode(phrase.lower() if phrase.isupper() else phrase)[0]) for phrase in new]
        batches = equal_batches(list(map(len, ids)), self._engine.batch_tokens)
        inputs = (np.array([ids[at] for at in batch], np.int64) for batch in batches)
        found = {phrase: vector for phrase, vector in vectors.items() if vector is not None}
        with ThreadPoolExecutor(self._engine.threads) as pool:
            outputs = pool.map(partial(self._engine.run, "embed"), inputs)
            for batch, (rows,) in zip(batches, outputs, strict=True):
                found |= {
                    new[at]: unit(unit(row.sum(0)) - self._centre)
                    for at, row in zip(batch, rows, strict=True)
                }
        self._known |= found
        for phrase in list(self._known)[:-REMEMBERED]:
            self._known.pop(phrase, None)
        return found
