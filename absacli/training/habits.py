"""What a span model's decoding needs to know of how its records were labelled."""

from collections.abc import Sequence
from dataclasses import replace

from absacli.core.record import Record
from absacli.core.tasks import SPAN_KEYS, TASKS
from absacli.core.words import cut_scripts, whole_words
from absacli.data.variation import closed_up
from absacli.runtime.folder import Card
from absacli.runtime.windows import Windower


def with_habits(card: Card, records: Sequence[Record], windower: Windower) -> Card:
    opinions = [opinion for record in records for opinion in record["labels"] if opinion.get("category")]
    with_terms = sum("term" in opinion for opinion in opinions) * ("term" in TASKS[card.task].elements)
    scripts = sorted(cut_scripts(records).union(card.cut_scripts or ()))

    def terms(record: Record) -> list[tuple[int, int]]:
        spans = (o[key] for o in record["labels"] for key in SPAN_KEYS.values() if key in o)
        return [whole_words(record["text"], span, scripts) for span in spans]

    texts = ((r["text"], windower.encode(r["text"])[1], terms(r)) for r in map(closed_up, records))
    return replace(
        card,
        calibration={},
        cut_scripts=scripts,
        trims=card.trims.taught(texts),
        terms_vote=2 * with_terms > len(opinions),
    )
