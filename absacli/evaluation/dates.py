"""The day that a date field means, however it is spelt."""

import logging
import re
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

from absacli.core.errors import shown, unknown

log = logging.getLogger(__name__)

DATE_NAMES = (
    *("date", "reviewdate", "reviewsdate", "datetime", "createdat", "created", "createddate", "datecreated"),
    *("publishedat", "publisheddate", "datepublished", "postedat", "submittedat", "timestamp", "time", "at"),
    *("unixreviewtime", "reviewtime", "datum", "fecha", "tarih", "дата", "日期", "日付"),
)
ORDERS = ("dmy", "mdy")

_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]| ) ?(\d\d?)(?:\2|,) ?(\d{4}|\d\d)(?!\d)")
_TIME = re.compile(r"\d\d?:\d\d(:\d\d(\.\d+)?)?(\s*[AaPp][Mm]\b)?")
_EXCEL_EPOCH = date(1899, 12, 30)
_LONGEST = 80
_MOST_PERIODS = 62


class Dates:
    """Whether 01/02/2024 is in January is told from the column's other values: `see` them all first."""

    def __init__(self, order: str | None) -> None:
        if order and order not in ORDERS:
            raise unknown("date order", order, ORDERS)
        self._order, self.seen = order, 0
        self._days: dict[str, set[date]] = {order: set() for order in ORDERS}
        self._evidence: set[str] = set()
        self._ambiguous: str | None = None
        self._unread, self._first_unread = 0, ""
        self._letters = 0

    def see(self, value: object) -> None:
        if not (text := _text(value)):
            return
        self.seen += 1
        if not (day := _day(text, "dmy")):
            self._unread, self._first_unread = self._unread + 1, self._first_unread or text
            return
        match = _YEAR_LAST.match(text)
        other = _day(text, "mdy") or day if match else day
        self._days["dmy"].add(day)
        self._days["mdy"].add(other)
        if match and day.day > 12:
            self._evidence.add("dmy" if int(match[1]) > 12 else "mdy")
        elif (
            match and other != day and match[2] != "."
        ):  # dots put the day first, unless others show otherwise
            self._ambiguous = self._ambiguous or text

    def periods(self) -> list[str]:
        """Days, months or years: the finest that a chart can show. None if the dates are ambiguous."""
        if self._unread:
            log.warning(
                "%s dates, such as %s, name no day, and are left out of the periods",
                f"{self._unread:,}",
                shown(self._first_unread),
            )
        if self._ambiguous and not self._order and len(self._evidence) != 1:
            log.warning(
                "the date %s may have its day or its month first, so there is no view over time."
                " Give --date-order dmy or mdy.",
                shown(self._ambiguous),
            )
            return []
        self._order = self._order or ("mdy" if self._evidence == {"mdy"} else "dmy")
        if not (days := self._days[self._order]):
            return []
        first, span = min(days), (max(days) - min(days)).days
        few_months = len({day.isoformat()[:7] for day in days}) <= _MOST_PERIODS
        self._letters = 10 if span < _MOST_PERIODS else 7 if few_months else 4
        # Periods without reviews show as gaps, unless a stray date such as 1970-01-01 would make hundreds.
        every = {(first + timedelta(n)).isoformat()[: self._letters] for n in range(min(span + 1, 20_000))}
        used = {day.isoformat()[: self._letters] for day in days}
        return sorted(used | every if len(every) <= _MOST_PERIODS else used)

    def period(self, value: object) -> str | None:
        day = _day(_text(value), self._order or "dmy")
        return day.isoformat()[: self._letters] if day else None


def _text(value: object) -> str:
    return "" if value is None else str(value).strip()


def _day(text: str, order: str) -> date | None:
    try:
        if match := _YEAR_FIRST.match(text):
            return date(*map(int, match.groups()))
        if match := _YEAR_LAST.match(text):
            day, month = int(match[1]), int(match[3])
            if month > 12 or (order == "mdy" and day <= 12):
                day, month = month, day
            return date(int(match[4]) if match[4][2:] else datetime.strptime(match[4], "%y").year, month, day)
        if re.fullmatch(r"\d+([.,]\d+)?", text):
            return _counted(float(text.replace(",", ".")))
        # One time of day for all, so that the cache serves.
        return _in_words(_TIME.sub("00:00", text)) if len(text) <= _LONGEST else None
    except ValueError, OverflowError, OSError:
        return None


def _counted(number: float) -> date | None:
    """A spreadsheet's day number, 20240131, or Unix time in seconds or milliseconds."""
    if 20_000 < number < 80_000:
        return _EXCEL_EPOCH + timedelta(int(number))
    if 19_000_000 < number < 22_000_000:
        return date.fromisoformat(str(int(number)))
    if number > 1e8:
        return datetime.fromtimestamp(number / 1000 if number > 1e11 else number, UTC).date()
    return None


@lru_cache(maxsize=20_000)
def _in_words(text: str) -> date | None:
    if not re.search(r"\d.*[^\W\d]|[^\W\d].*\d", text):  # no digits and letters
        return None
    import dateparser

    found = dateparser.parse(text, settings={"STRICT_PARSING": True, "PARSERS": ["absolute-time"]})
    return found.date() if found else None
