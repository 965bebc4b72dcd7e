"""Ready translations, and code-switching."""

import pytest
from helpers import absacli, opinion, saved, tuples
from hypothesis import given
from hypothesis import strategies as st

from absacli.core.errors import DataError
from absacli.core.translation import Proposal, translated
from absacli.data.code_switch import switched


def record(id, text, *labels):
    return {"id": id, "text": text, "labels": [opinion(text, *label) for label in labels]}


ENGLISH = [
    record(
        "a",
        "Great wine list, rude waiter.",
        ("wine list", "DRINKS", "positive"),
        ("waiter", "SERVICE", "negative"),
    ),
    record("b", "Too dear.", (None, "PRICE", "negative")),
]
SPANISH = [
    record(
        "a",
        "Camarero grosero, gran carta de vinos.",
        ("Camarero", "service", "negative"),
        ("carta de vinos", "drinks", "positive"),
    ),
    record("b", "Muy caro.", (None, "price", "negative")),
]


def augment(command, others, tmp_path, *options, status=0):
    parallel = saved(tmp_path / "es.jsonl", others)
    return absacli("augment", command, "--parallel", parallel, *options, input=ENGLISH, status=status)


def test_the_four_variants(tmp_path):
    out = augment("code-switch", SPANISH, tmp_path).records
    assert [each["text"] for each in out] == [
        "Great wine list, rude waiter.",
        "Camarero grosero, gran carta de vinos.",
        "Great carta de vinos, rude Camarero.",
        "waiter grosero, gran wine list.",
        *["Too dear.", "Muy caro."] * 2,
    ]
    assert out[2]["labels"] == [
        opinion(out[2]["text"], "carta de vinos", "DRINKS", "positive"),
        opinion(out[2]["text"], "Camarero", "SERVICE", "negative"),
    ]
    assert len({each["id"] for each in out}) == 8


def test_pairing_by_id_or_by_row(tmp_path):
    by_id = augment("translate", SPANISH[::-1], tmp_path, "--lang", "es").records
    by_row = augment(
        "translate", [each | {"id": n} for n, each in enumerate(SPANISH)], tmp_path, "--lang", "es"
    ).records
    assert by_id == by_row
    assert tuples(by_id, "id", "text", "lang") == [(each["id"], each["text"], "es") for each in SPANISH]


@pytest.mark.parametrize(
    ("others", "message"),
    [
        (SPANISH[:1], "1 ids have none, the first 'b'"),
        ([SPANISH[0] | {"id": 0}], "there are 1 for 2 records"),
        ([each | {"id": n} for n, each in enumerate(SPANISH[::-1])], "don't line up by row"),
        ([*SPANISH, SPANISH[0]], "2 translations have the id 'a'"),
    ],
)
def test_translations_that_do_not_line_up(others, message, tmp_path):
    run = augment("translate", others, tmp_path, status=1)
    assert message in run.err and not run.out


def test_a_term_that_is_not_in_its_translation_is_set_aside(tmp_path):
    lost = SPANISH[0] | {
        "labels": [
            SPANISH[0]["labels"][0],
            {"term": "vino tinto", "category": "drinks", "polarity": "positive"},
        ]
    }
    run = augment("translate", [lost, SPANISH[1]], tmp_path, "--rejects", tmp_path / "bad.jsonl")
    assert [each["id"] for each in run.records] == ["b"] and "set aside 1 of 2" in run.err
    assert "vino tinto" in (tmp_path / "bad.jsonl").read_text()


def test_repeated_and_nested_terms_switch():
    english = {
        "text": "soup hot, soup cold, wine list",
        "labels": [
            {"term": t, "span": s}
            for t, s in [("soup", [10, 14]), ("wine list", [21, 30]), ("wine", [21, 25])]
        ],
    }
    german = {
        "text": "Suppe heiß, Suppe kalt, Weinkarte",
        "labels": [
            {"term": t, "span": s}
            for t, s in [("Suppe", [12, 17]), ("Weinkarte", [24, 33]), ("Wein", [24, 28])]
        ],
    }
    made = switched(english, german)
    assert made["text"] == "soup hot, Suppe cold, Weinkarte"
    assert tuples(made["labels"], "term", "span") == [
        ("Suppe", [10, 15]),
        ("Weinkarte", [22, 31]),
        ("Wein", [22, 26]),
    ]


spans = st.tuples(st.integers(0, 11), st.integers(1, 5)).map(lambda pair: [pair[0], pair[0] + pair[1]])


@given(st.lists(st.tuples(spans, spans), max_size=4))
def test_spans_are_right_after_any_switch(pairs):
    frame, lender = (
        {"text": text, "labels": [{"term": text[slice(*pair[side])], "span": pair[side]} for pair in pairs]}
        for side, text in enumerate(["abcdefghijklmnop", "ABCDEFGHIJKLMNOP"])
    )
    made = switched(frame, lender)
    for new, ours, theirs in zip(made["labels"], frame["labels"], lender["labels"], strict=True):
        assert made["text"][slice(*new["span"])] == new["term"] in (ours["term"], theirs["term"])


def test_a_translated_term_is_placed_as_whole_words():
    source = {
        "text": "tea hot, tea cold, good wine",
        "labels": [{"term": "tea", "span": [9, 12]}, {"term": "wine"}],
    }
    terms = {"tea": ["tee"], "wine": ["Wein"]}
    made = translated(source, Proposal("Teenager: Tee heiß, Tee kalt, gute Weine", terms))
    assert tuples(made["labels"], "term", "span") == [("Tee", [20, 23]), ("Weine", [35, 40])]
    with pytest.raises(DataError, match="no translation of 'wine'"):
        translated(source, Proposal("Tee heiß, gutes Schwein", terms))
