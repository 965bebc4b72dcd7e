"""A summary as one HTML file. Reviews go in as JSON, and the page's script shows them only as text."""

import base64
import hashlib
import json
from importlib.resources import files
from string import Template
from typing import Any

from absacli.core.record import Record
from absacli.evaluation.runs import ALL
from absacli.evaluation.summary import SIDES, Summary, Topic

REVIEWS_A_BAR = 500


def page(summary: Summary) -> str:
    places: dict[int, int] = {}
    reviews: list[list[Any]] = []

    def place_of(record: Record) -> int:
        """A review is stored once, however many bars show it."""
        if id(record) not in places:
            places[id(record)] = len(reviews)
            about = (record["id"], record["group"], record["date"])
            reviews.append([record["text"], " · ".join(str(each) for each in about if each is not None)])
        return places[id(record)]

    def described(topic: Topic) -> dict[str, Any]:
        shown = {
            side: [
                (place_of(quote.record), quote.spans()) for quote in sorted(topic.quotes[side], reverse=True)
            ]
            for side in SIDES
        }
        return topic.row(0) | {"shown": shown}

    *groups, whole = summary.groups()
    views = [
        {"name": "All" if group == ALL else "(none)" if group is None else str(group)}
        | {"topics": list(map(described, topics))}
        for group, topics in (whole, *groups)
    ]
    data = json.dumps(
        {"by": summary.by, "views": views, "reviews": reviews}, ensure_ascii=False, separators=(",", ":")
    )
    frame, style, script = (
        files(__package__).joinpath("page", f"report.{ending}").read_text("utf-8")
        for ending in ("html", "css", "js")
    )
    return Template(frame).substitute(
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=data.replace("<", "\\u003c"),  # so that no review can close the element
    )
