"""Giving each opinion one of a user's own categories, by what its words and the names mean."""

from collections.abc import Sequence

import numpy as np

from absacli.core.categories import OTHER, Category
from absacli.core.labels import category_key
from absacli.core.readings import CUE, Cue, likeliest
from absacli.core.record import Opinion
from absacli.core.tasks import DIMENSIONS
from absacli.runtime.embedder import Embedder, unit
from absacli.runtime.engine import Floats

FITS = 0.32
"""The least similarity at which a category beats `other`."""
SURE = 0.45
"""From this similarity on, a term settles its category alone, and the words around it are not read."""
CONTEXT_WEIGHT = 0.75
SHARPNESS = 15
"""Turns differences in similarity into log odds."""
_SPACES = str.maketrans("#_/&", "    ")


class Categorizer:
    """`known` are the model's own categories. Those that it would choose lend their names' meaning."""

    def __init__(self, categories: Sequence[Category], known: Sequence[str], embed: Embedder) -> None:
        self.embed, self.known = embed, [_words(name).lower() for name in known]
        other = next((each.name for each in categories if category_key(each.name) == OTHER), OTHER)
        categories = [each for each in categories if each.name != other]
        self.names = [*(each.name for each in categories), other]
        terms = [[_words(each.name), *each.examples] for each in categories]
        about = [[each.description] if each.description else [] for each in categories]
        vectors = embed.either_case([phrase for phrases in (*terms, *about) for phrase in phrases])
        self.terms = np.concatenate([vectors[term] for each in terms for term in each])
        self.starts = 2 * np.cumsum([0, *map(len, terms[:-1])])

        def meaning(*parts: list[str]) -> Floats:
            return unit(_sum([unit(_sum([vectors[p].sum(0) for p in part])) for part in parts if part]))

        self.meanings = np.stack(
            [meaning(each[:1], each[1:], more) for each, more in zip(terms, about, strict=True)]
        )

    def categorize(self, records: Sequence[list[Opinion]], elements: Sequence[str] | None) -> None:
        """Trade each opinion's cue for a category. With `elements`, only those stay, and no repeat."""
        cues: list[Cue] = list(dict.fromkeys(opinion[CUE] for opinions in records for opinion in opinions))
        terms = self.embed.either_case([cue.term for cue in cues if cue.term])
        known = self.embed(self.known[at] for cue in cues for at, _ in cue.votes)

        def scored(cue: Cue, context: Floats | None = None) -> Floats:
            votes = [share * known[self.known[at]] for at, share in cue.votes]
            return self._scores(terms.get(cue.term), context, votes)

        scores = {cue: scored(cue) for cue in cues if cue.term}
        unsure = [cue for cue in cues if cue not in scores or scores[cue].max() < SURE]
        contexts = self.embed(cue.context for cue in unsure)
        scores |= {cue: scored(cue, contexts[cue.context]) for cue in unsure}
        for opinions in records:
            named = [self._named(opinion, scores[opinion[CUE]]) for opinion in opinions]
            opinions[:] = named if elements is None else _once(named, elements)

    def _scores(self, term: Floats | None, context: Floats | None, votes: list[Floats]) -> Floats:
        words = [] if term is None else [unit(term.sum(0))]
        words += [] if context is None else [CONTEXT_WEIGHT * context]
        scores: Floats = self.meanings @ unit(_sum([unit(_sum(words)), *votes]))
        if term is not None:  # one that is a name or an example, or nearly, needs no more evidence
            nearest = np.maximum.reduceat((self.terms @ term.T).max(1), self.starts)
            scores = np.maximum(scores, 2 * nearest - 1)
        return np.append(scores, np.float32(FITS))

    def _named(self, opinion: Opinion, scores: Floats) -> Opinion:
        best = int(scores.argmax())
        pieces = {k: v for k, v in opinion.items() if k not in (CUE, "polarity", *DIMENSIONS, "confidence")}
        named: Opinion = (
            pieces | {"category": self.names[best]} | {k: v for k, v in opinion.items() if k != CUE}
        )
        if "confidence" in named:
            odds = float(np.exp(SHARPNESS * (scores - scores[best])).sum())
            named["confidence"] = round(named["confidence"] / odds, 3)
        return named


def _once(opinions: list[Opinion], elements: Sequence[str]) -> list[Opinion]:
    """Without a span, nothing tells two sentences' repeats apart, so the likeliest stays."""
    if "term" not in elements:
        opinions = [{k: v for k, v in each.items() if k in (*elements, "confidence")} for each in opinions]
    return likeliest(opinions, lambda o: repr([o[k] for k in o if k not in (*DIMENSIONS, "confidence")]))


def _sum(vectors: list[Floats]) -> Floats:
    return sum(vectors[1:], vectors[0])


def _words(name: str) -> str:
    words = name.translate(_SPACES).split()
    return " ".join([word for word in words if word.lower() not in ("general", "miscellaneous")] or words)
