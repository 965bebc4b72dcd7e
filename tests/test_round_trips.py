"""A format gives back all that it can hold, and says what it can't."""

import pytest
from helpers import absacli, opinion, tuples
from hypothesis import given
from hypothesis import strategies as st

import absacli as api
from absacli.formats.registry import FORMATS

WORDS = [
    "soup",
    "it",
    "Akku",
    "电池",
    "น้ำ",
    "😀",
    "=1",
    "'x",
    '"q"',
    "a,b;c",
    "<b>&",
    "$5",
    "####",
    "\\n",
    "_x000D_",
]
TABLES = ["csv", "tsv", "xlsx", "parquet"]
QUAD = ["term", "category", "polarity", "opinion"]
SPANS = ["span", "opinion_span"]
HOLDS = {
    **dict.fromkeys(["jsonl", *TABLES], (*QUAD, *SPANS, "valence", "arousal")),
    "semeval": ("term", "span", "category", "polarity"),
    "semeval14": ("term", "span", "polarity"),
    "tuples": QUAD,
    "labels": QUAD,
    "aste": ("term", "opinion", "polarity", *SPANS),
    "acos": (*QUAD, *SPANS),
    "pyabsa": ("term", "span", "polarity"),
    "setfit": ("term", "span", "polarity"),
    "label-studio": (*QUAD, *SPANS),
    "dimabsa": ("term", "valence", "arousal"),
    "text": (),
}


@st.composite
def records(draw):
    made = []
    for number in range(draw(st.integers(1, 3))):
        words = [*draw(st.lists(st.sampled_from(WORDS), min_size=1, max_size=5)), f"no{number}"]

        def piece(element, key, words=words):
            at = draw(st.integers(0, len(words) - 1))
            start = sum(len(word) + 1 for word in words[:at])
            return {element: words[at], key: [start, start + len(words[at])]}

        labels = [
            piece("term", "span")
            | piece("opinion", "opinion_span")
            | {"category": draw(st.sampled_from(["FOOD#QUALITY", "food prices"]))}
            | {"polarity": draw(st.sampled_from(["positive", "neutral", "negative"]))}
            | {"valence": draw(st.sampled_from([1, 7.25])), "arousal": 5.5}
            for _ in range(draw(st.integers(1, 3)))
        ]
        made.append({"id": f"00{number}", "text": " ".join(words), "labels": labels})
    return made


def test_every_format_is_covered():
    assert {*HOLDS, "pairs", "label-studio-config"} == set(FORMATS)  # those two have tests of their own


@pytest.mark.parametrize("name", HOLDS)
@given(records())
def test_round_trip(name, tmp_path, made):
    keys = HOLDS[name]
    made = [record | {"labels": [{key: o[key] for key in keys} for o in record["labels"]]} for record in made]
    api.write(made, tmp_path / "out", format=name)
    # Without its name: each format must be told from its content.
    back = list(api.read(tmp_path / "out", format="text" if name == "text" else None))
    assert [record["text"] for record in back] == [record["text"] for record in made]
    if keys:
        assert [tuples(r["labels"], *keys) for r in back] == [tuples(r["labels"], *keys) for r in made]


@pytest.mark.parametrize("name", TABLES)
def test_a_table_holds_every_kind_of_record(name, tmp_path):
    text = "NULL soup hot,\r\nsoup cold "
    labels = [
        {"term": "soup", "span": [16, 20], "polarity": "conflict", "note": "second"},
        opinion(text, "NULL", "FOOD"),
        opinion(text, None, "PRICE", "negative"),
        {"category": "SERVICE", "polarity": "neutral"},
        {"term": "absent", "polarity": "positive"},
    ]
    made = [
        {"id": "a", "text": text, "category": "Soups", "labels": labels},
        {"id": "b", "text": "Same.", "category": "Teas", "labels": []},
        {"id": "c", "text": "Same.", "category": "Teas"},
    ]
    absacli("convert", "-o", tmp_path / f"out.{name}", input=made)
    assert absacli("convert", tmp_path / f"out.{name}").records == made


def test_label_studio_holds_predictions_beside_labels():
    text = "Good tea, too dear."
    labels = [opinion(text, "tea", "DRINKS", "positive"), opinion(text, None, "PRICE", "negative")]
    made = [
        {
            "id": "a",
            "text": text,
            "shop": 3,
            "labels": labels,
            "predictions": [labels[0] | {"confidence": 0.5}],
        }
    ]
    run = absacli("convert", "--to", "label-studio", input=made)
    assert absacli("convert", input=run.out).records == made and not run.err


def test_what_a_format_cannot_hold_is_said():
    labels = [{"term": "soup", "span": [10, 14], "category": "FOOD", "polarity": "negative", "valence": 2}]
    record = {"id": "a", "text": "soup hot,\nsoup cold", "shop": 3, "labels": labels}
    err = absacli("convert", "--to", "tuples", input=[record]).err
    for lost in ("the field 'id'", "the field 'shop'", "the key 'span'", "the key 'valence'", "line breaks"):
        assert f"{lost} (1)" in err
    assert "needs 'opinion'" in absacli("convert", "--to", "aste", input=[record], status=1).err
