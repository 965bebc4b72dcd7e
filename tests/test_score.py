import json

import pytest
from helpers import absacli, on_terminal, saved
from hypothesis import given
from hypothesis import strategies as st

import absacli as api


def label(term, category="FOOD#QUALITY", polarity="positive"):
    return {"term": term, "category": category, "polarity": polarity}


def record(labels, predictions):
    return {"text": "Tea and steak.", "labels": labels, "predictions": predictions}


def counts(records, *options):
    (result,) = absacli("score", *options, input=records).records
    return result["task"], result["tp"], result["fp"], result["fn"]


def test_a_repeated_prediction_counts_once_unless_multiset():
    records = [record([label("tea"), label("steak")], [label("tea"), label("tea")])]
    (result,) = absacli("score", input=records).records
    assert (result["tp"], result["precision"], result["recall"]) == (1, 1.0, 0.5)
    assert result["f1"] == pytest.approx(2 / 3)
    assert counts(records, "--multiset") == ("tasd", 1, 1, 1)


def test_the_two_protocols():
    records = [record([label("Tea")], [label("tea", "food quality")]), record([], [label(None)])]
    assert counts(records) == ("tasd", 1, 1, 0)
    assert counts(records, "--skip-empty") == ("tasd", 1, 0, 0)
    assert counts(records, "--skip-empty", "--case-sensitive") == ("tasd", 0, 1, 1)


def test_the_task_is_the_first_that_all_of_the_input_supports():
    full, plain = record([label("tea")], [label("tea", "DRINKS")]), {"term": "tea", "polarity": "positive"}
    assert counts([full] * 600 + [record([label("tea")], [plain])]) == ("e2e", 601, 0, 0)


def test_asc_compares_in_order():
    gold = [label("tea"), label("tea", polarity="negative")]
    assert counts([record(gold, gold[::-1]), record(gold, gold)], "--task", "asc") == ("asc", 2, 2, 2)
    assert (
        "one prediction for each" in absacli("score", "--task", "asc", input=[record(gold, [])], status=1).err
    )


def test_fail_under():
    records = [record([label("tea"), label("steak")], [label("tea")])]
    absacli("score", "--fail-under", 0.6, input=records)
    assert absacli("score", "--fail-under", 0.7, input=records, status=1).records[0]["tp"] == 1


@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        ([], [], "nothing to score"),
        ([record([], [])], [], "nothing to score"),
        ([{"text": "a", "predictions": [label("a")]}], [], "nothing to score"),
        ([{"text": "a", "labels": []}], [], '<stdin>:1: the record has no "predictions"'),
        ([record([label("tea")], [{"term": "tea"}])], ["--task", "tasd"], "this record supports ate"),
    ],
)
def test_what_cannot_be_scored_is_an_error(records, options, message):
    assert message in absacli("score", *options, input=records, status=1).err


def test_a_terminal_gets_a_table(tmp_path):
    shown = on_terminal("score", saved(tmp_path / "run.jsonl", [record([label("tea")], [label("tea")])]))
    assert "precision" in shown and "{" not in shown


def test_the_interval_narrows_with_more_records():
    pair = [record([label("tea")], [label("tea")]), record([label("tea")], [label("steak")])]
    (low, high), (near_low, near_high) = (api.score(pair * n)["ci"] for n in (10, 1000))
    assert low < near_low < 0.5 < near_high < high
    assert near_high - near_low == pytest.approx(2 * 1.96 * (0.25 / 2000) ** 0.5, rel=0.15)


labels = st.lists(
    st.builds(
        label,
        st.sampled_from(["tea", "steak", None]),
        st.sampled_from("AB"),
        st.sampled_from(["positive", "negative"]),
    ),
    max_size=4,
)
ELEMENTS = {
    "acd": ["category"],
    "acsa": ["category", "polarity"],
    "ate": ["term"],
    "e2e": ["term", "polarity"],
    "acte": ["term", "category"],
    "tasd": ["term", "category", "polarity"],
}


@given(st.lists(st.builds(record, labels, labels)), st.sampled_from(list(ELEMENTS)), st.booleans())
def test_counts_agree_with_crossing_off_one_by_one(records, task, multiset):
    records = [*records, record([label("tea")], [])]
    tp = fp = fn = 0
    for each in records:
        gold, predicted = (
            [json.dumps([o[key] for key in ELEMENTS[task]]) for o in each[side]]
            for side in ("labels", "predictions")
        )
        if not multiset:
            gold, predicted = list(set(gold)), list(set(predicted))
        for item in predicted:
            if item in gold:
                gold.remove(item)
                tp += 1
            else:
                fp += 1
        fn += len(gold)
    result = api.score(records, task, multiset=multiset)
    assert (result["tp"], result["fp"], result["fn"]) == (tp, fp, fn)
