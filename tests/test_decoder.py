"""The span decoder, and the variations that training makes."""

import itertools
import random

import pytest
from helpers import opinion, toy_records, tuples
from hypothesis import given
from hypothesis import strategies as st

from absacli.core.labels import Schema
from absacli.core.readings import Cutoffs, Label, Pair, Piece, Reading, Term, decode, voted
from absacli.core.tasks import TASKS
from absacli.core.trims import Trims
from absacli.core.words import cut_scripts, whole_words
from absacli.data.variation import closed_up, vary, with_swapped_terms

TEXT = "abcdefghijklmnopqrstuvwxyz"
chances = st.floats(0, 1)
labels = st.builds(Label, st.integers(0, 2), chances, st.integers(0, 3), chances, cue=st.none())
terms = st.builds(
    lambda start, width, chance, found: Term(start, start + width, chance, Label(None, 1.0, 0, 1.0), found),
    st.integers(0, 20),
    st.integers(1, 5),
    chances,
    st.lists(labels, min_size=1, max_size=3, unique_by=lambda label: label.category),
)


@given(st.lists(terms, max_size=8), st.lists(labels, max_size=6))
def test_terms_never_overlap_and_none_is_lost_without_a_better_rival(found, implicit):
    out = decode(Reading(found, implicit=implicit), TEXT, TASKS["tasd"], Cutoffs(), "ABC")
    spans = sorted({tuple(each["span"]) for each in out if each["term"]})
    assert all(first[1] <= second[0] for first, second in itertools.pairwise(spans))
    assert len(set(tuples(out, "term", "category", "polarity"))) == len(out)
    for term in found:
        rivals = [t for t in found if (t.start, t.end) in spans and t.start < term.end and term.start < t.end]
        sureness = term.chance * (1 + term.labels[0].chance * term.labels[0].polarity_chance) / 2
        assert sureness < Cutoffs().term or any(rival.chance >= term.chance for rival in rivals)


def test_a_doubtful_category_counts_against_a_term_only_where_the_task_asks_for_one():
    reading = Reading(
        [
            Term(0, 3, 0.6, Label(None, 1.0), [Label(0, 0.2)]),
            Term(4, 6, 0.6, Label(None, 1.0), [Label(0, 0.9)]),
        ]
    )
    for task, found in (("tasd", ["ef"]), ("e2e", ["abc", "ef"])):
        assert [each["term"] for each in decode(reading, TEXT, TASKS[task], Cutoffs(), "A")] == found


pieces = st.none() | st.builds(
    lambda start, width, chance: Piece(start, start + width, chance),
    st.integers(0, 6),
    st.integers(1, 2),
    chances,
)
measured = st.builds(
    Label, st.integers(0, 1), chances, dimensions=st.tuples(st.floats(1, 9), st.floats(1, 9)), cue=st.none()
)


@given(
    st.lists(st.builds(Pair, pieces, pieces, chances, measured, st.lists(measured, min_size=1)), max_size=9)
)
def test_pairs_are_slices_and_no_dimensional_tuple_comes_twice(pairs):
    text = "abABabAB"
    out = decode(Reading(pairs=pairs), text, TASKS["dimasqp"], Cutoffs(), "XY")
    for each in out:
        for element, key in (("term", "span"), ("opinion", "opinion_span")):
            assert each[element] == (text[slice(*each[key])] if key in each else None)
    keys = [str(key).lower() for key in tuples(out, "term", "opinion", "category")]
    assert len(set(keys)) == len(keys)
    assert bool(out) == any(pair.chance >= Cutoffs().pair for pair in pairs)


def test_a_schema_only_appends_and_keeps_the_commonest_spelling():
    def records(*categories):
        return [{"domain": "Cafe", "labels": [{"category": category} for category in categories]}]

    schema = Schema().grown(records("food quality", "FOOD#QUALITY", "FOOD#QUALITY"), True)
    assert schema == Schema(["FOOD#QUALITY"], {"": [], "cafe": [0]})
    assert schema.grown(records("price", "food quality"), True) == Schema(
        ["food quality", "price"], {"": [], "cafe": [0, 1]}
    )


@given(st.integers())
def test_variations_keep_spans_true_and_add_contrasts(seed):
    varied = vary(toy_records(), random.Random(seed))
    for record in varied:
        assert all(record["text"][slice(*o["span"])] == o["term"] for o in record["labels"] if o["term"])
    assert any(len({o["polarity"] for o in record["labels"]}) == 2 for record in varied)


def test_spaces_around_a_chinese_term_are_closed():
    text = "这个 电池 很好 ok"
    made = closed_up({"text": text, "labels": [opinion(text, "电池")]})
    assert made == {"text": "这个电池很好 ok", "labels": [{"term": "电池", "span": [2, 4]}]}


@pytest.mark.parametrize(
    ("text", "piece", "whole"),
    [
        ("Die Kellnerin lachte.", "Kellner", "Kellnerin"),
        ("Отличная пиццерия!", "ная пицц", "Отличная пиццерия"),
        ("सेवाएं खराब", "सेव", "सेवाएं"),
        ("l'ambiance", "ambiance", "ambiance"),
        ("❤️pizza_", "pizza", "pizza"),
        ("음식은 맛있다", "음식", "음식"),
        ("GPU가 빠르다", "GPU", "GPU"),
        ("电池很好", "电池", "电池"),
        ("x" * 99 + "tea" + "x" * 99, "tea", "tea"),
    ],
)
def test_a_term_grows_to_whole_words_where_the_script_has_them(text, piece, whole):
    span = text.index(piece), text.index(piece) + len(piece)
    assert text[slice(*whole_words(text, span, cut_scripts([])))] == whole


def test_a_script_may_be_cut_if_one_languages_labellers_cut_it():
    def labelled(lang, text, term, count):
        return [{"text": text, "lang": lang, "labels": [opinion(text, term, None, "positive")]}] * count

    records = labelled("en", "Good soup", "soup", 500) + labelled("ko", "GPU가 좋다", "GPU", 9)
    assert "LATIN" not in cut_scripts(records + labelled("en", "Good soups", "soup", 9))
    assert "LATIN" in cut_scripts(records + labelled("fi", "Keitossa on makua", "Keito", 9))


def one_token(word, term):
    return word, [(0, len(word))], [(word.index(term), word.index(term) + len(term))]


@pytest.mark.parametrize(
    ("word", "term"),
    [
        ("배터리가", "배터리"),  # an ending carries over to new words
        ("평가", "평가"),  # but not to one that was labelled whole
        ("가", "가"),
        ("的屏幕", "屏幕"),
        ("的食物가", "食物"),
        ("호텔은", "호텔은"),  # one case is no habit
    ],
)
def test_a_term_is_cut_out_of_its_edge_tokens_as_the_labels_show(word, term):
    cut = [("커피가", "커피"), ("위치가", "위치"), ("的位置", "位置"), ("的味道", "味道"), ("방은", "방")]
    trims = Trims().taught(one_token(*each) for each in cut + cut[:2] + [("평가", "평가")] * 2)
    assert word[slice(*trims.span(word, (0, len(word)), (0, len(word))))] == term
    assert trims.taught([]) == trims


@given(st.lists(st.tuples(st.text("ab ", max_size=2), st.text("ab", min_size=1), st.text("ab ", max_size=2))))
def test_a_trimmed_term_is_never_empty_and_stays_inside_its_tokens(parts):
    words = ["".join(each) for each in parts]
    trims = Trims().taught(one_token(word, each[1]) for word, each in zip(words * 2, parts * 2, strict=True))
    for word in words:
        start, end = trims.span(f"x{word}x", (1, 1 + len(word)), (1, 1 + len(word)))
        assert 1 <= start < end <= 1 + len(word)


def test_terms_and_the_sentence_vote_on_its_categories():
    plain, good, bad = Label(None, 1.0), Label(0, 1.0, 0), Label(0, 1.0, 2)
    terms = [Term(0, 3, 0.9, plain, [good]), Term(1, 3, 0.5, plain, [good]), Term(5, 8, 0.9, plain, [bad])]
    reading = Reading(terms, implicit=[Label(0, 0.5, 0)], mentioned=[Label(0, 0.85, 0), Label(1, 0.6)])
    chances = {(label.category, label.polarity): label.chance for label in voted(reading)}
    assert chances == pytest.approx({(0, 0): 0.9, (0, 2): 0.45, (1, 0): 0.3})


@given(st.integers())
def test_a_swapped_term_keeps_its_label_and_spares_an_opinion_term_inside_it(seed):
    def record(text, term, words, category):
        place = [text.index(words), text.index(words) + len(words)]
        label = opinion(text, term, category, "positive") | {"opinion": words, "opinion_span": place}
        return {"text": text, "labels": [label]}

    rows = [("Tea was hot", "Tea", "hot", "A"), ("Fresh juice", "Fresh juice", "Fresh", "A")]
    records = [record(*row) for row in (*rows, ("Kind staff", "staff", "Kind", "B"))]
    swapped = with_swapped_terms(records * 200, random.Random(seed))
    assert {(r["text"], o["term"], o["opinion"]) for r in swapped for o in r["labels"]} == {
        ("Tea was hot", "Tea", "hot"),
        ("Fresh juice was hot", "Fresh juice", "hot"),
        ("Fresh juice", "Fresh juice", "Fresh"),
        ("Kind staff", "staff", "Kind"),
    }
