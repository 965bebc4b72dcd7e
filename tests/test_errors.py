import re

import pytest
from helpers import absacli, on_terminal, opinion, saved
from hypothesis import given
from hypothesis import strategies as st

import absacli as api
from absacli.core.tasks import TASKS

TEXT = "The fish soup was cold, but the waiter was kind."
SOUP = opinion(TEXT, "fish soup", "FOOD#QUALITY", "negative", opinion="cold")
WAITER = opinion(TEXT, "waiter", "SERVICE#GENERAL", "positive", opinion="kind")


def soup(**changes):
    changed = {key: value for key, value in SOUP.items() if "span" not in key}
    return changed | changes


def record(predictions, labels=(SOUP, WAITER), **more):
    return {"text": TEXT, "labels": list(labels), "predictions": predictions} | more


@pytest.mark.parametrize(
    ("predicted", "cause", "elements"),
    [
        (soup(term="soup"), "term boundary", ["term"]),
        (soup(term="soup", polarity="neutral"), "term boundary", ["term", "polarity"]),
        (soup(term="Fischsuppe"), "term not in the text", ["term"]),
        (soup(term="Fish soup"), "letter case", ["term"]),
        (soup(term=None), "implicit against explicit", ["term"]),
        (soup(category="FOOD#PRICES"), "category", ["category"]),
        (soup(polarity="positive"), "polarity", ["polarity"]),
        (soup(opinion="was cold"), "opinion term", ["opinion"]),
    ],
)
def test_a_near_miss_is_paired_with_its_gold(predicted, cause, elements):
    near, missed = api.errors([record([predicted])], case_sensitive=True)
    assert (near["cause"], near["elements"], near["gold"]) == (cause, elements, SOUP)
    assert (missed["cause"], missed["gold"], missed["prediction"]) == ("missed", WAITER, None)


def test_the_nearest_of_several_is_paired():
    far, near = soup(term="soup", category="DRINKS#QUALITY"), soup(polarity="neutral")
    found = api.errors([record([far, near], [SOUP])])
    assert [(each["cause"], each["prediction"]) for each in found] == [("polarity", near), ("spurious", far)]


opinions = st.fixed_dictionaries(
    {
        "term": st.sampled_from(["fish soup", "soup", "Soup", "waiter", "chef", None]),
        "category": st.sampled_from(["A", "a", "B"]),
        "opinion": st.sampled_from(["cold", None]),
        "polarity": st.sampled_from(["positive", "negative"]),
        "valence": st.sampled_from([2, 7.5]),
        "arousal": st.just(5),
    }
)
records = st.builds(record, *[st.lists(opinions, max_size=5)] * 2)


@pytest.mark.parametrize("task", [name for name, task in TASKS.items() if not task.given_terms])
@given(st.lists(records, max_size=3), st.booleans(), st.booleans(), st.booleans())
def test_the_counts_add_up_to_the_score(task, records, multiset, skip_empty, case_sensitive):
    records = [*records, record([], [SOUP | {"valence": 2, "arousal": 2}])]
    protocol = {"multiset": multiset, "skip_empty": skip_empty, "case_sensitive": case_sensitive}
    score, analysis = api.score(records, task, **protocol), api.errors(records, task, **protocol)
    lines = list(analysis)
    (total,) = analysis.summary()
    assert [sum(line[name] for line in lines) for name in ("fp", "fn")] == [score["fp"], score["fn"]]
    assert (total["tp"], total["errors"], sum(total["causes"].values())) == (score["tp"], *[len(lines)] * 2)


def test_given_terms_are_paired_in_order():
    rated = [SOUP | {"valence": 2, "arousal": 6}, WAITER | {"valence": 7, "arousal": 5}]
    answers = [rated[0] | {"valence": 2.5}, rated[1] | {"valence": 5.5, "arousal": 8, "polarity": "neutral"}]
    for task, cause, elements in (
        ("dimasr", "arousal", ["valence", "arousal"]),
        ("asc", "polarity", ["polarity"]),
    ):
        (line,) = api.errors([record(answers, rated)], task)
        assert (line["cause"], line["elements"], line["gold"]) == (cause, elements, rated[1])


RUN = [
    record([], lang="de"),
    record([soup(category="$x^$ <b>", polarity="positive"), WAITER], lang="en"),
    record([soup(category="food quality"), WAITER], lang="en"),
]


def test_lines_and_summary():
    run = absacli("errors", input=RUN)
    assert "comparing on asqp" in run.err
    assert [(line["id"], line["lang"], line["cause"]) for line in run.records] == [
        (1, "de", "missed"),
        (1, "de", "missed"),
        (2, "en", "category"),
    ]
    german, english, total = absacli("errors", "--by", "lang", input=RUN).records
    assert (german["group"], german["causes"], english["causes"]) == ("de", {"missed": 2}, {"category": 1})
    assert total["elements"] == {"category": 1, "polarity": 1}
    assert {"gold": "negative", "predicted": "positive", "count": 1} in total["confusions"]["polarity"]
    assert {"gold": "FOOD#QUALITY", "predicted": "FOOD#QUALITY", "count": 1} in total["confusions"][
        "category"
    ]
    assert "nothing to score" in absacli("errors", input=[record([], [])], status=1).err


def test_a_terminal_gets_marked_sentences_and_tables(tmp_path):
    source = saved(tmp_path / "run.jsonl", [record([soup(term="soup")], id="\x1b[2J"), *RUN])
    shown = on_terminal("errors", source)
    assert re.search("\x1b\\[4mfish \x1b\\[0m\x1b\\[1;4;31msoup", shown) and "\x1b[2J" not in shown
    assert "FOOD#QUALITY → $x^$ <b>" in on_terminal("errors", source, "--by", "lang")


def test_plots(tmp_path, model):
    rated = [
        each
        | {
            side: [o | {"valence": v, "arousal": 5} for o in each[side]]
            for side, v in (("labels", 3), ("predictions", 5))
        }
        for each in RUN
    ]
    absacli("errors", "--plot", tmp_path / "errors.svg", input=rated)
    drawn = (tmp_path / "errors.svg").read_text()
    assert all(f">{text}<" in drawn for text in ("$x^$ &lt;b&gt;", "2.00", "n=3", "Gold values"))
    absacli("model", "info", model, "--plot", tmp_path / "curve.png")
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert ".png, .svg or .pdf" in absacli("errors", "--plot", tmp_path / "a.txt", input=RUN, status=2).err
