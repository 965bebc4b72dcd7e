"""A summary's passes over the records, with the model that groups their terms."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

from absacli.core.errors import AbsaError
from absacli.core.record import Record, as_records
from absacli.evaluation.summary import SPARE_QUOTES, Summary, check_polarities
from absacli.formats.spool import spooled

log = logging.getLogger(__name__)


def summarize(
    records: Iterable[Mapping[str, Any]],
    *,
    by: str | None = None,
    top: int = 10,
    quotes: int = 3,
    date_column: str | None = None,
    date_order: str | None = None,
    group_terms: bool | None = None,
) -> list[dict[str, Any]]:
    """The command's rows, for records that have predictions or labels."""
    summary = Summary(by, top, date_column, date_order)
    fill(summary, as_records(records, check_polarities), SPARE_QUOTES * quotes, group_terms)
    return summary.rows(quotes)


def fill(
    summary: Summary,
    records: Iterable[Record],
    keep: int,
    group_terms: bool | None,
    threads: int | None = None,
) -> None:
    counted = spooled(summary.count(records))
    if summary.wants_groups(group_terms):
        from absacli.runtime.embedder import Embedder

        try:
            embed = Embedder(threads)
        except AbsaError as error:
            if group_terms:
                raise
            # The counts are right without it, so a job that has no network still gets them.
            log.warning("terms are not grouped: %s --no-group-terms skips this step.", error)
        else:
            counted = spooled(summary.grouped(counted, embed.either_case))
    summary.quote(counted, keep)
