import shutil

import pytest
from helpers import absacli, on_terminal, opinion, saved, tuples
from playwright.sync_api import sync_playwright

import absacli as api

SCRIPT = "😀 </script><img src=x onerror=alert(1)> Cold pizza."
ARABIC = "الخدمة سيئة."


def review(text, store, date, *said):
    predictions = [opinion(text, *each[:3], confidence=each[3]) for each in said]
    return {"text": text, "store": store, "date": date, "predictions": predictions}


REVIEWS = [
    review("We came early. Fine pizza.", "North", "2024-01-05", ("pizza", "FOOD", "positive", 0.6)),
    review(
        "Pizza and wine were great.",
        "South",
        "2024-01-20",
        ("Pizza", "food", "positive", 0.9),
        ("wine", "FOOD", "positive", 0.8),
    ),
    review(SCRIPT, "South", "2024-03-28", ("pizza", "FOOD", "negative", 0.7)),
    review(ARABIC, "<b>East</b>", "2024-03-29", ("الخدمة", "SERVICE", "negative", 0.9)),
    review("Never again.", "ＮＯＲＴＨ ", None, (None, "SERVICE", "negative", 0.5)),
    review("We parked outside.", "North", "2024-03-02"),
]


def test_reviews_are_counted_once_for_each_topic():
    rows = absacli("summarize", input=REVIEWS).records
    assert tuples(rows, "kind", "name", "reviews", "positive", "negative") == [
        ("total", None, 6, 2, 3),
        ("category", "FOOD", 3, 2, 1),
        ("category", "SERVICE", 2, 0, 2),
        ("term", "pizza", 3, 2, 1),
        ("term", "wine", 1, 1, 0),
        ("term", "الخدمة", 1, 0, 1),
        ("period", "2024-01", 2, 2, 0),
        ("period", "2024-02", 0, 0, 0),
        ("period", "2024-03", 3, 0, 2),
    ]
    assert rows[3]["positive_quotes"] == [
        {"id": 2, "text": REVIEWS[1]["text"]},
        {"id": 1, "text": "Fine pizza."},
    ]
    assert rows[-1]["most_faulted"] == ["FOOD", "SERVICE"]
    assert rows == api.summarize(REVIEWS)


def test_by_and_top():
    rows = api.summarize(REVIEWS, by="Store", top=1)
    totals = [row for row in rows if row["kind"] == "total"]
    assert tuples(totals, "group", "reviews") == [("<b>East</b>", 1), ("North", 3), ("South", 2), (None, 6)]
    overall = [row for row in rows if row["kind"] == "category" and "group" not in row]
    assert tuples(overall, "name", "praised_rank", "faulted_rank") == [
        ("FOOD", 1, None),
        ("SERVICE", None, 1),
    ]


def days(*dates, **options):
    rows = api.summarize([{"text": "", "Review Date": each, "labels": []} for each in dates], **options)
    return [row["name"] for row in rows if row["kind"] == "period" and row["reviews"]]


@pytest.mark.parametrize(
    "dates",
    [
        ("2024-02-01T23:30:00-05:00", "2024/2/13"),
        ("01/02/2024", "13/02/2024 10:00"),
        ("2/1/24", "2/13/24"),
        ("01.02.2024", "13. 2. 2024"),
        ("February 1, 2024 9:05 PM", "13-Feb-24"),
        ("1. Februar 2024", "2024年2月13日"),
        (1706788800, "1707825600000"),
        (45323, "20240213"),
    ],
)
def test_dates_however_they_are_spelt(dates):
    assert days(*dates) == ["2024-02-01", "2024-02-13"]


def test_a_date_is_never_guessed(caplog):
    assert days("01/02/2024", "03/02/2024") == [] and "--date-order" in caplog.text
    assert days("01/02/2024", date_order="mdy") == ["2024-01-02"]
    assert days("2024-02-01", "2 weeks ago", "March 2024", "2024-02-31") == ["2024-02-01"]
    assert "3 dates, such as '2 weeks ago'" in caplog.text


def test_raw_reviews_are_predicted_first(model):
    rows = absacli(
        "summarize", "--model", model, input="The pizza was great.\nThe pizza was awful.\n"
    ).records
    assert tuples(rows[1:], "name", "positive", "negative") == [("FOOD#QUALITY", 1, 1), ("pizza", 1, 1)]


def test_what_cannot_be_summarized(tmp_path):
    bare = [{"text": "Tea", "labels": [{"term": "Tea"}]}]
    assert "<stdin>:1: an opinion has no polarity" in absacli("summarize", input=bare, status=1).err
    assert "nothing to summarize" in absacli("summarize", status=1).err
    assert "as xlsx" in absacli("summarize", "-o", tmp_path / "a.xlsx", input=REVIEWS, status=2).err


def test_a_terminal_gets_bars_and_quotes(tmp_path):
    source = saved(
        tmp_path / "run.jsonl", [*REVIEWS, review("[red]Tea\x1b[2J", "", "", ("Tea", "", "negative", 1))]
    )
    shown = on_terminal("summarize", source)
    assert all(part in shown for part in ("Most faulted categories", "▇", "2024-03", "[red]Tea"))
    assert "\x1b[2J" not in shown


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_page_in_a_browser(tmp_path):
    absacli("summarize", "--by", "store", "-o", tmp_path / "report.html", input=REVIEWS)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        events = []
        for kind in ("request", "pageerror", "console", "dialog"):
            page.on(kind, lambda event: events.append(event))
        page.goto((tmp_path / "report.html").as_uri())

        page.get_by_label("pizza, complaints: 1").click()
        assert page.locator("li p").all_inner_texts() == [SCRIPT]
        assert page.locator("mark").all_inner_texts() == ["pizza"] and not page.locator("img").count()
        page.get_by_label("2024-03, complaints: 2").click()
        directions = page.locator("li p").evaluate_all("all => all.map(p => getComputedStyle(p).direction)")
        assert directions == ["rtl", "ltr"]
        widths = [
            page.get_by_label(f"FOOD, {side}").locator("i").bounding_box()["width"]
            for side in ("praise", "complaints")
        ]
        assert widths[0] == pytest.approx(2 * widths[1], abs=1)

        page.get_by_role("combobox").select_option(label="<b>East</b>")
        assert page.locator("#category .topic > bdi").all_inner_texts() == ["", "SERVICE"]
    assert len(events) == 1  # the request for the page itself
