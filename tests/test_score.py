import json

import numpy as np
import pytest
import scipy.stats
import sklearn.metrics
from helpers import absacli, on_terminal, saved
from hypothesis import given
from hypothesis import strategies as st

import absacli as api
from absacli.evaluation.significance import holm, over_runs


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


def close(**figures):
    return {name: pytest.approx(value) for name, value in figures.items()}


def picked(row, *names):
    return {name: row[name] for name in names}


@given(st.lists(st.builds(record, labels, labels)))
def test_categories_agree_with_scikit_learn(records):
    records = [*records, record([label("tea", "A")], [label("tea", "B")])]
    *groups, total = api.scores(records, task="acd", by="category")
    gold, predicted = (
        [[any(o["category"] == name for o in each[side]) for name in "AB"] for each in records]
        for side in ("labels", "predictions")
    )
    table = sklearn.metrics.precision_recall_fscore_support(gold, predicted, average=None, zero_division=0)
    for row, (precision, recall, f1, _) in zip(groups, zip(*table, strict=True), strict=True):
        assert picked(row, "precision", "recall", "f1") == close(precision=precision, recall=recall, f1=f1)
    for name, average in (("f1", "micro"), ("macro_f1", "macro")):
        assert total[name] == pytest.approx(sklearn.metrics.f1_score(gold, predicted, average=average))


@given(st.lists(st.tuples(*[st.sampled_from(["positive", "neutral", "negative"])] * 2), min_size=1))
def test_polarities_agree_with_scikit_learn(answers):
    gold, predicted = zip(*answers, strict=True)
    records = [record(*([label("tea", polarity=each) for each in side] for side in (gold, predicted)))]
    total = api.scores(records, task="asc", by="polarity")[-1]
    assert total["f1"] == pytest.approx(sklearn.metrics.accuracy_score(gold, predicted))
    assert total["macro_f1"] == pytest.approx(sklearn.metrics.f1_score(gold, predicted, average="macro"))


def rated(valence, arousal, **more):
    return {"term": "tea", "valence": valence, "arousal": arousal} | more


def test_rmse_and_pearson_agree_with_scikit_learn_and_scipy():
    gold = np.random.default_rng(0).uniform(2, 8, (60, 2))
    predicted = gold + np.random.default_rng(1).uniform(-1, 1, (60, 2))
    sides = ([rated(*each) for each in side.tolist()] for side in (gold, predicted))
    pairs = list(zip(*sides, strict=True))
    records = [record(*map(list, zip(*pairs[at : at + 3], strict=True))) for at in range(0, 60, 3)]
    (row,) = absacli("score", input=records).records
    assert picked(row, "task", "terms") == {"task": "dimasr", "terms": 60}
    assert picked(row, "rmse", "pearson_valence", "pearson_arousal") == close(
        rmse=(2 * sklearn.metrics.mean_squared_error(gold, predicted)) ** 0.5,
        pearson_valence=scipy.stats.pearsonr(gold[:, 0], predicted[:, 0]).statistic,
        pearson_arousal=scipy.stats.pearsonr(gold[:, 1], predicted[:, 1]).statistic,
    )
    assert row["ci"][0] < row["rmse"] < row["ci"][1]
    assert api.score([record([rated(6, 6), rated(7, 7)], [rated(5.1, 5.1)] * 2)])["pearson_valence"] is None
    assert "needs an F1" in absacli("score", "--fail-under", 0.5, input=records, status=2).err


def test_continuous_f1():
    gold = [rated(8, 8, opinion="hot"), rated(2, 2, opinion="weak")]
    predicted = [rated(5, 4, opinion="Hot"), *[gold[1]] * 2]  # a tuple given twice earns nothing
    row, credit = api.score([record(gold, predicted)]), 1 - 5 / 128**0.5
    assert picked(row, "task", "tp", "fp", "fn") == {"task": "dimaste", "tp": 1, "fp": 2, "fn": 1}
    assert picked(row, "precision", "recall", "f1") == close(
        precision=credit / 3, recall=credit / 2, f1=2 * credit / 5
    )


def test_spans():
    first, second = ({"term": "tea", "span": [at, at + 3]} for at in (0, 8))
    records = [{"text": "tea and tea", "labels": [first], "predictions": [first, second]}]
    assert (counts(records), counts(records, "--spans")) == (("ate", 1, 0, 0), ("ate", 1, 1, 0))
    with pytest.raises(api.AbsaError, match="'steak' has no span"):
        api.score([record([label("steak")], [])], spans=True)


def test_by_a_field():
    right, wrong = record([label("tea")], [label("tea")]), record([label("tea")], [])
    records = [right | {"Store": 12}, wrong | {"Store": 3}, right, record([], []) | {"Store": "empty"}]
    *groups, total = absacli("score", "--by", "store", input=records).records
    assert [(row["group"], row["f1"]) for row in groups] == [(3, 0), (12, 1), ("empty", None), (None, 1)]
    assert picked(total, "f1", "macro_f1") == close(f1=0.8, macro_f1=2 / 3)
    assert "no record has a value for 'shop'" in absacli("score", "--by", "shop", input=records, status=2).err


GOLD = "id,text,lang,term,polarity\n1,Good tea.,en,tea,positive\n2,Bad steak.,en,steak,negative\n"
ANSWERS = [
    {"id": 2, "text": "bad  steak .", "predictions": [label("steak")]},
    {"id": 1, "text": "Good tea.", "predictions": [label("tea")]},
]


def test_gold_is_joined_by_id(tmp_path):
    gold = saved(tmp_path / "gold.csv", GOLD)
    by_lang, _ = absacli("score", "--gold", gold, "--by", "lang", input=ANSWERS).records
    assert picked(by_lang, "task", "group", "tp", "fp") == {"task": "e2e", "group": "en", "tp": 1, "fp": 1}
    parts = [saved(tmp_path / f"{at}.jsonl", [each]) for at, each in enumerate(ANSWERS)]
    assert counts([], *parts, "--gold", gold) == ("e2e", 1, 1, 1)


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        (ANSWERS[:1], "the gold id '1' is missing from the predictions"),
        (ANSWERS * 2, "record 3: the id 2 is repeated"),
        ([ANSWERS[0] | {"id": 3}], "the gold file has no id 3"),
        ([ANSWERS[0] | {"id": 1}], "has another text in the gold file"),
    ],
)
def test_gold_that_does_not_line_up(answers, message, tmp_path):
    with pytest.raises(api.AbsaError, match=message):
        api.score(answers, gold=api.read(saved(tmp_path / "gold.csv", GOLD)))


def run_with(right, size=20):
    """Its F1 is `right / size`."""
    return [
        record([label("tea")], [label("tea" if at < right else "steak")]) | {"text": f"Visit {at}"}
        for at in range(size)
    ]


def test_runs_give_a_mean_and_are_compared(tmp_path):
    rights = {"a": [16, 18, 17], "b": [10, 13, 9]}
    for name, each in rights.items():
        for seed, right in enumerate(each):
            saved(tmp_path / f"{name}{seed}.jsonl", run_with(right)[:: -1 if name == "b" else 1])
    args = ("score", *sorted(tmp_path.glob("a*")), "--against", tmp_path / "b*.jsonl")
    ours, theirs = absacli(*args).records
    assert picked(ours, "f1", "runs", "ci") == close(f1=0.85, runs=[0.8, 0.9, 0.85], ci=[0.7258, 0.9742])
    assert picked(theirs, "difference", "p_runs") == close(
        difference=19 / 60, p_runs=scipy.stats.ttest_rel(*rights.values()).pvalue
    )
    assert "p records" in on_terminal(*args)


def test_the_test_on_records_is_a_sign_test_where_each_record_has_one_answer():
    _, near, same = api.scores(run_with(14), against={"near": [run_with(10)], "same": [run_with(14)]})
    assert near["p_records"] == pytest.approx(2 * (2 / 2**4), abs=0.02)  # doubled by Holm's correction
    assert same["p_records"] == 1
    with pytest.raises(api.AbsaError, match="not those of the input"):
        api.scores(run_with(14), against={"short": [run_with(10, size=19)]})


def test_tests_over_runs():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    table = np.array([[5.0, 7, 6, 9, 8], [4, 5, 6, 6, 5], [3, 4, 2, 5, 6]])
    overall, pairs = over_runs(table)
    # The systems' sum of squares is 22.8 on 2 degrees of freedom, and the residuals' 118/15 on 8.
    assert overall == ("repeated-measures ANOVA", pytest.approx(scipy.stats.f.sf(11.4 / (118 / 120), 2, 8)))
    assert [each.test for each in pairs] == ["paired t"] * 2
    skewed = np.array([np.arange(9.0), np.arange(9.0) + 0.5, [90, *np.arange(2.0, 10)]])
    overall, pairs = over_runs(skewed)
    assert (overall, pairs[0]) == (("Friedman", pytest.approx(np.exp(-9))), ("Wilcoxon", 2 * 2 / 2**9))
