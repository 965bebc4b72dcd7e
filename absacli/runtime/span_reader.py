"""Reading the span network's logits."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

import numpy as np

from absacli.core.readings import Label, Pair, Piece, Reading, Term, apart, log_odds, voted
from absacli.core.spans import Span, stripped
from absacli.core.trims import Trims
from absacli.core.words import whole_words
from absacli.runtime.cues import cue_of
from absacli.runtime.engine import IMPLICIT, MENTIONED, NO_TOKEN, Floats, Ints, Scan
from absacli.runtime.reader import Part, Reader, label_of, sigmoid
from absacli.runtime.windows import Window

MAX_CATEGORIES = 3
"""For one term."""
PAIRED_FROM = 0.1
"""The least chance of a term or opinion term that is tried in pairs."""
POOLED_FROM = 0.03

type Tokens = tuple[int, int, int]
"""A window's row in its batch, and a span's first and last token."""


class SpanReader(Reader):
    def read(self, ids: Ints, domains: Ints, parts: list[Part], readings: list[Reading]) -> None:
        scan = Scan(*self.engine.run("scan", ids, domains))
        if parts[0][0].given is not None:
            self._answer(scan, parts, readings)
        elif parts[0][0].paired:
            self._find_pairs(scan, domains, parts, readings)
        else:
            self._find_terms(scan, domains, parts, readings)
            self._find_topics(scan, self.ruled_out[domains], parts, readings)
            for reading in readings if self.card.terms_vote else ():
                reading.mentioned = voted(reading)

    def _find_terms(self, scan: Scan, domains: Ints, parts: list[Part], readings: list[Reading]) -> None:
        found = self._pieces(scan.terms, self.floor, parts)
        if owned := [(span, piece) for span, piece in found if span[1] in parts[span[0]][1].own]:
            spans = [span for span, _ in owned]
            slots, sentiments = self._label(scan, spans)
            labels = self._labels(slots, sentiments, domains[[row for row, _, _ in spans]])
            for (span, piece), logits, (plain, categories) in zip(owned, slots, labels, strict=True):
                plain = self._cued(plain, parts[span[0]], logits, piece[:2])
                readings[span[0]].terms.append(Term(*piece, plain, categories))

    def _find_pairs(self, scan: Scan, domains: Ints, parts: list[Part], readings: list[Reading]) -> None:
        assert scan.opinions is not None
        pairs, tokens = [], []
        sides = (self._candidates(logits, parts) for logits in (scan.terms, scan.opinions))
        for row, (terms, opinions) in enumerate(zip(*sides, strict=True)):
            for term, opinion in product(terms, opinions):
                # A pair belongs to the window that owns its term, or else its opinion term.
                first = (terms[term] if term else opinions[opinion])[0]
                if first == NO_TOKEN or first in parts[row][1].own:
                    pairs.append((row, term, opinion))
                    tokens.append((row, *terms[term], *opinions[opinion]))
        links, slots, sentiments = self.engine.run(
            "pair", scan.firsts, scan.lasts, np.array(tokens, np.int64)
        )
        chances = [pair_chance(link, *pair[1:]) for link, pair in zip(links.tolist(), pairs, strict=True)]
        kept = [at for at, chance in enumerate(chances) if chance >= self.floor]
        labels = self._labels(slots[kept], sentiments[kept], domains[[pairs[at][0] for at in kept]])
        for at, (plain, categories) in zip(kept, labels, strict=True):
            row, term, opinion = pairs[at]
            plain = self._cued(plain, parts[row], slots[at], term and term[:2], opinion and opinion[:2])
            readings[row].pairs.append(Pair(term, opinion, chances[at], plain, categories))

    def _find_topics(self, scan: Scan, ruled_out: Floats, parts: list[Part], readings: list[Reading]) -> None:
        likely = scan.topics + ruled_out[:, :, None] >= log_odds(self.floor)
        for row, slot, kind in np.argwhere(likely).tolist():
            found = readings[row].implicit if kind == IMPLICIT else readings[row].mentioned
            found.append(self._topic(scan, parts, row, slot, kind))

    def _answer(self, scan: Scan, parts: list[Part], readings: list[Reading]) -> None:
        spans, places = [], []
        for row, (job, window) in enumerate(parts):
            low, high = window.offsets[window.own[0]][0], window.offsets[window.own[-1]][1]
            for place, (span, slot, kind) in enumerate(job.given or ()):
                if span is None:
                    readings[row].given[place] = self._topic(scan, parts, row, slot, kind)
                elif span[0] < high and low < span[1]:
                    if tokens := window.tokens_of(span):
                        spans.append((row, *tokens))
                        places.append((place, slot, span))
                    else:  # the tokenizer dropped it, or a neighbour has its start and will outrank this
                        readings[row].given[place] = self._topic(scan, parts, row, slot, MENTIONED)
        if spans:
            slots, sentiments = self._label(scan, spans)
            for at, (place, slot, span) in enumerate(places):
                row, label = spans[at][0], label_of(slot, 1.0, sentiments[at, slot])
                readings[row].given[place] = self._cued(label, parts[row], slots[at], span)

    def _topic(self, scan: Scan, parts: list[Part], row: int, slot: int, kind: int) -> Label:
        label = label_of(slot, sigmoid(scan.topics[row, slot, kind]), scan.topic_sentiments[row, slot, kind])
        return label if slot else self._cued(label, parts[row], scan.topics[row, :, kind])

    def _cued(
        self, label: Label, part: Part, slots: Floats, term: Span | None = None, words: Span | None = None
    ) -> Label:
        job, window = part
        if not job.cued:
            return label
        slots = slots + self.ruled_out[job.domain]
        return label._replace(cue=cue_of(job.text, window, term or words, bool(term), slots))

    def _pieces(self, logits: Floats, floor: float, parts: list[Part]) -> list[tuple[Tokens, Piece]]:
        """Spans that come to the same words pool their chances, and the likeliest one stands for them."""
        rivals: dict[tuple[int, Span], list[tuple[float, Tokens]]] = defaultdict(list)
        may_cut = self.card.cut_scripts
        for row, first, extra in np.argwhere(logits >= log_odds(min(floor, POOLED_FROM))).tolist():
            job, window = parts[row]
            if place := _place(job.text, window, first, first + extra, self.card.trims):
                place = place if may_cut is None else whole_words(job.text, place, may_cut)
                rivals[row, place].append((sigmoid(logits[row, first, extra]), (row, first, first + extra)))
        return [
            (max(spans)[1], Piece(*place, min(pooled, 1.0)))
            for (_, place), spans in rivals.items()
            if (pooled := sum(chance for chance, _ in spans)) >= floor
        ]

    def _candidates(self, logits: Floats, parts: list[Part]) -> list[dict[Piece | None, Span]]:
        """For each window, the implicit side and the likely pieces, with their tokens."""
        found: list[dict[Piece, Span]] = [{} for _ in parts]
        for (row, first, last), piece in self._pieces(logits, PAIRED_FROM, parts):
            found[row][piece] = first, last
        implicit = NO_TOKEN, logits.shape[1] - 1
        return [
            {piece: tokens[piece] if piece else implicit for piece in (None, *apart(tokens))}
            for tokens in found
        ]

    def _label(self, scan: Scan, spans: list[Tokens]) -> tuple[Floats, Floats]:
        rows, firsts, lasts = np.array(spans, np.int64).T
        ends = scan.firsts[rows, firsts], scan.lasts[rows, lasts]
        slots, sentiments = self.engine.run("label", *ends, lasts - firsts + 1)
        return slots, sentiments

    def _labels(
        self, slots: Floats, sentiments: Floats, domains: Ints
    ) -> Iterator[tuple[Label, list[Label]]]:
        """Each finding's label whatever its category, and its likeliest categories."""
        slots = slots + self.ruled_out[domains]
        ranks = 1 + np.argsort(-slots[:, 1:], axis=1, kind="stable")[:, :MAX_CATEGORIES]
        for at, best in enumerate(ranks.tolist()):
            allowed = (slot for slot in best if slots[at, slot] > -np.inf)
            labels = [label_of(slot, sigmoid(slots[at, slot]), sentiments[at, slot]) for slot in allowed]
            yield label_of(0, 1.0, sentiments[at, 0]), labels


def pair_chance(link: float, term: Piece | None, opinion: Piece | None) -> float:
    """The link is trained on false spans too, so it holds part of the doubt about each side already."""
    return float(sigmoid(link) * ((term.chance if term else 1) * (opinion.chance if opinion else 1)) ** 0.5)


def _place(text: str, window: Window, first: int, last: int, trims: Trims) -> Span | None:
    """A token may bring a space, a comma or a particle with it, which is no part of a term."""
    if window.offsets[first] == (0, 0):  # a framing token
        return None
    start, end = stripped(text, *trims.span(text, window.offsets[first], window.offsets[last]))
    start, end = stripped(text, start, end, " ,;:!?，、；：！？。")
    return (start, end) if start < end else None
