import random
from collections import Counter

import pytest
from helpers import absacli, saved
from hypothesis import given
from hypothesis import strategies as st

import absacli as api


def corpus(lang, **counts):
    kinds = [category for category, count in counts.items() for _ in range(count)]
    random.Random(0).shuffle(kinds)
    return [
        {
            "id": f"{lang}{n}",
            "text": f"{lang} text {n}",
            "lang": lang,
            "labels": [{"category": c, "polarity": "positive"}],
        }
        for n, c in enumerate(kinds)
    ]


RECORDS = corpus("en", FOOD=80, SERVICE=20, PRICE=2) + corpus("es", food=30, service=60, price=10)


def mix(records, lang):
    return Counter(o["category"].lower() for r in records if r["lang"] == lang for o in r["labels"])


def test_groups_get_each_categorys_smallest_count():
    run = absacli("balance", "--by", "lang", input=RECORDS)
    assert mix(run.records, "en") == mix(run.records, "es") == {"food": 30, "service": 20, "price": 2}
    assert run.records == [record for record in RECORDS if record in run.records]
    assert "102 → 52" in run.err and "FOOD" in run.err


def test_size_and_seed():
    first, again, other = (
        absacli("balance", "--by", "lang", "--size", 26, "--seed", seed, input=RECORDS) for seed in (1, 1, 2)
    )
    assert mix(first.records, "en") == mix(first.records, "es") == {"food": 15, "service": 10, "price": 1}
    assert first.out == again.out != other.out
    assert (
        "'es' has only 100" in absacli("balance", "--by", "lang", "--size", 101, input=RECORDS, status=1).err
    )
    assert (
        "<stdin>:1: the record has no field 'shop'"
        in absacli("balance", "--by", "shop", input=RECORDS, status=1).err
    )


def test_take():
    assert (
        absacli("balance", "--take", 2, "--by", "lang", input=RECORDS).records
        == RECORDS[:2] + RECORDS[102:104]
    )
    drawn = absacli("balance", "--take", 5, "--seed", 1, input=RECORDS).records
    assert len(drawn) == 5 and drawn != RECORDS[:5]
    covering = absacli("balance", "--take", 3, "--how", "cover", input=RECORDS[:102]).records
    assert set(mix(covering, "en")) == {"food", "service", "price"}


def test_a_split_is_stratified_and_goes_to_its_files(tmp_path):
    absacli("balance", "--split", "80,10,10", "-o", tmp_path / "{split}.jsonl", input=RECORDS[102:])
    parts = {name: mix(api.read(tmp_path / f"{name}.jsonl"), "es") for name in ("train", "dev", "test")}
    assert parts["train"] == {"food": 24, "service": 48, "price": 8}
    assert parts["dev"] == parts["test"] == {"food": 3, "service": 6, "price": 1}


@pytest.mark.parametrize("shares", ["80", "80,0", "a,b", "1,1,1,1", "x=1,x=2"])
def test_bad_shares(shares):
    absacli("balance", "--split", shares, input=RECORDS, status=2)


@given(st.lists(st.integers(1, 4), min_size=16, max_size=40), st.booleans(), st.integers(0, 9))
def test_a_split_keeps_reviews_whole_and_loses_nothing(sizes, by_id, seed):
    records = [
        {"id": f"{review}:{n}" if by_id else f"s{review}-{n}", "text": f"Text {review} {n}", "of": review}
        | ({} if by_id else {"review_id": review})
        for review, size in enumerate(sizes)
        for n in range(size)
    ]
    out = list(api.balance(records, split="0.7/0.3", seed=seed))
    assert [record["id"] for record in out] == [record["id"] for record in records]
    assert len({(record["of"], record["split"]) for record in out}) == len(sizes)
    assert abs(sum(record["split"] == "dev" for record in out) - 0.3 * len(out)) <= 4


def test_exclude_sees_through_case_tokenisation_and_joined_sentences(tmp_path):
    test = saved(
        tmp_path / "test.txt", "it is n't cheap .\nthe terrace has a view of the harbour .\ngreat !\n"
    )
    texts = [
        "It isn’t cheap.",
        "We sat. The terrace has a view of the harbour!",
        "It is cheap.",
        "Great! Go there.",
    ]
    run = absacli("balance", "--exclude", test, input=[{"text": text} for text in texts])
    assert [record["text"] for record in run.records] == texts[2:]


def test_dedupe_keeps_what_differs_in_a_vowel_sign_or_an_emoji():
    texts = ["Good tea!", "good tea", "😀", "😡", "ดี", "ดู"]
    run = absacli("balance", "--dedupe", input=[{"text": text} for text in texts])
    assert [record["text"] for record in run.records] == [texts[0], *texts[2:]]


def test_stats_prints_the_table_alone():
    lines = absacli("balance", "--stats", "--by", "lang", input=RECORDS).out.splitlines()
    assert [line.split() for line in lines[:2]] == [["en", "es", "all"], ["records", "102", "100", "202"]]
    assert len(lines) == 7


def test_very_many_groups_are_reported_as_one():
    records = [{"text": "Good tea.", "id": number} for number in range(60)]
    lines = absacli("balance", "--by", "id", "--take", 1, input=records).err.splitlines()
    assert [line.split() for line in lines[:2]] == [["all", "60"], ["records", "60", "→", "60"]]
