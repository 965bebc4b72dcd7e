"""Linearizing, parsing, and the commands that expose them."""

import pytest
from helpers import absacli, opinion, tuples
from hypothesis import given, settings
from hypothesis import strategies as st

from absacli.core.labels import POLARITIES, category_key
from absacli.core.linearizers import CATEGORICAL, STYLES, Linearizer, all_orders, linearizer_for
from absacli.core.parsing import parse

TRAPS = [
    *("it", "null", "NULL", "\\NULL", "none", "[A]", "[P]", "[;]", "[SSEP]", "is", "because", "about", "It"),
    *(
        "great",
        "discussed",
        '"',
        '5"',
        "\\",
        " ",
        "\n",
        "{",
        "}",
        '{"',
        "</s>",
        "<think>",
        "|",
        "电池",
        "İ",
        "#",
    ),
]
VALUES = (
    st.none()
    | st.text(max_size=6)
    | st.builds(
        str.join, st.sampled_from(["", " "]), st.lists(st.sampled_from(TRAPS), min_size=1, max_size=3)
    )
)
OPINIONS = st.fixed_dictionaries(
    {"term": VALUES, "category": VALUES, "opinion": VALUES, "polarity": st.sampled_from(POLARITIES)}
)
TEXT = "Rude staff, but I love it. Dear!"
RECORD = {
    "text": TEXT,
    "labels": [
        opinion(TEXT, None, "RESTAURANT#PRICES", "conflict"),
        opinion(TEXT, "it", "RESTAURANT#GENERAL", "positive"),
        opinion(TEXT, "staff", "SERVICE#GENERAL", "negative"),
    ],
}


def keyed(opinions, elements):
    return {
        tuple(o[e] and category_key(o[e]) if e == "category" else o[e] for e in elements) for o in opinions
    }


@settings(max_examples=400)
@given(st.lists(OPINIONS, max_size=3), st.sampled_from(CATEGORICAL), st.sampled_from(STYLES), st.data())
def test_parsing_undoes_linearizing(opinions, task, style, data):
    order = None if style == "paraphrase" else data.draw(st.sampled_from(all_orders(task)))
    written = linearizer_for(task, style, order).linearize("some text", opinions)
    found, status = parse(written, task.elements)
    assert (keyed(found, task.elements), status) == (keyed(opinions, task.elements), None)
    if style != "paraphrase":  # the others name their own elements
        assert parse(written) == (found, None)


@given(st.lists(OPINIONS, min_size=1, max_size=3), st.sampled_from(STYLES), st.data())
def test_a_cut_answer_gives_no_half_opinion(opinions, style, data):
    form = Linearizer(style, "ACOP")
    written = form.linearize("", opinions)
    found, status = parse(written[: data.draw(st.integers(0, len(written)))], form.elements, cut_off=True)
    assert status == "truncated" and keyed(found, form.elements) <= keyed(opinions, form.elements)


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*TRAPS, "[C]", '"term":', "[", "]", ",", "\\ud800", "5"]), max_size=12))
def test_any_text_is_whole_opinions_or_says_that_it_is_not(words):
    written = " ".join(words)
    found, status = parse(written, ("term", "polarity"))
    assert all(set(each) == {"term", "polarity"} for each in found)
    assert found or status or "none" in written or "[ ]" in written


def test_pairs_are_the_papers():
    records = [{"text": "We came.", "labels": []}, RECORD]
    empty, full = absacli("convert", "--to", "pairs", input=records).records
    assert empty == {"input": "We came. | [A] [C] [P]", "target": "none"}
    assert full["target"] == (
        '[A] staff [C] service general [P] bad [;] [A] "it" [C] restaurant general [P] great'
        " [;] [A] it [C] restaurant prices [P] mixed"
    )


@pytest.mark.parametrize(
    ("options", "start"),
    [
        (["--linearizer", "paraphrase"], "service general is bad because staff is bad [SSEP] "),
        (
            ["--linearizer", "json", "--task", "e2e"],
            '{"opinions": [{"term": "staff", "polarity": "negative"}, ',
        ),
        (["--order", "p,a,c"], "[P] bad [A] staff [C] service general [;] "),
    ],
)
def test_pairs_in_other_forms_are_read_back(options, start):
    run = absacli("convert", "--to", "pairs", *options, input=[RECORD])
    assert run.records[0]["target"].startswith(start)
    (back,) = absacli("convert", input=run.out).records
    keys = ("term", "span", "polarity")
    assert (back["text"], tuples(back["labels"], *keys)) == (TEXT, tuples(RECORD["labels"][::-1], *keys))


def test_reorder_feeds_pairs():
    copies = absacli("augment", "reorder", input=[{"text": "Hi", "labels": []}, RECORD]).records
    assert len({copy["id"] for copy in copies}) == 12
    chosen = absacli("augment", "reorder", "--order", "CP", "--order", "PC", "--task", "acsa", input=[RECORD])
    pairs = absacli("convert", "--to", "pairs", input=chosen.out).records
    assert [(pair["input"][-7:], pair["target"][:7]) for pair in pairs] == [
        ("[C] [P]", "[C] res"),
        ("[P] [C]", "[P] mix"),
    ]


def test_mistakes_are_named():
    assert (
        "not an order of tasd" in absacli("augment", "reorder", "--order", "AC", input=[RECORD], status=2).err
    )
    assert "for --to pairs" in absacli("convert", "--order", "ACP", input=[RECORD], status=2).err
    broken = [{"input": "Hi | [A] [P]", "target": "[A] Hi"}]
    assert "<stdin>:1: the target '[A] Hi' is truncated" in absacli("convert", input=broken, status=1).err
