"""The grammar, and the tuned search against transformers' own, on untrained models of each architecture."""

import random
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from absacli.core.answers import Job
from absacli.core.grammar import Grammar
from absacli.core.labels import Schema
from absacli.core.linearizers import STYLES, Linearizer
from absacli.core.parsing import parse
from absacli.core.search import Written
from absacli.models.generator_files import open_writer
from absacli.runtime.decoding import Decoding
from absacli.runtime.folder import Card

CATEGORIES, POLARITIES = ("FOOD#QUALITY", "FOOD#PRICES", "food"), ("positive", "neutral", "negative")
TEXTS = [
    "",
    "🙂",
    "Nice lamp.",
    "The fish soup was great, the waiter awful!",
    "El baño {privado} olía [C] it",
]


def writer_of(folder, kind, **decoding):
    card = Card("llm" if kind in ("llama", "gpt2") else "seq2seq", "tasd", str(folder), Schema())
    return open_writer(card, None, "cpu", None, Decoding(**decoding))


def job(text, style="markers", orders=("ACP",), lang="en"):
    return Job(text, lang, tuple(Linearizer(style, order) for order in orders), CATEGORIES, POLARITIES)


def assert_valid(text, opinions):
    for found in opinions:
        assert found["category"] in CATEGORIES and found["polarity"] in POLARITIES
        for element, key in (("term", "span"), ("opinion", "opinion_span")):
            assert found.get(element) is None or text[slice(*found[key])] == found[element].strip() != ""


@pytest.mark.parametrize("constraint", ["exact", "bag", "free"])
@pytest.mark.parametrize("beams", [1, 4])
@pytest.mark.parametrize("kind", ["t5", "mt5", "mbart50", "mbart25", "llama"])
def test_the_tuned_search_is_transformers_own(backbone, kind, beams, constraint):
    writer = writer_of(backbone(kind, 4.0), kind, constraint=constraint)
    generator, style = writer.generator, "json" if kind == "llama" else "markers"
    jobs = [job(text, style, ("ACP", "PCA"), lang) for text in TEXTS for lang in ("de", "fr")]
    inputs = list(map(generator.input, jobs))
    # Past the first token, at which an untrained model would mostly say that there is no opinion.
    for at, each in enumerate(states := [writer.grammar.start(each) for each in jobs]):
        for token in generator.vocabulary.encode(jobs[at].linearizers[0].frame.first) if at % 3 else ():
            states[at] = each = each.after(token)
    limit = 12 if constraint == "free" else 60
    with torch.no_grad():
        ours = generator.tuned_search()(inputs, states, beams, limit)
        theirs = generator.plain_search(inputs, states, beams, limit)
    assert [each.tokens for each in ours] == [each.tokens for each in theirs]
    assert max(len(each.tokens) for each in ours) > 10


@pytest.mark.parametrize("kind", ["mt5", "umt5", "gpt2"])
def test_odd_texts_in_one_batch_of_four_beams_are_valid(backbone, kind):
    jobs = [job(text, "json" if kind == "gpt2" else "markers") for text in TEXTS]
    answers = writer_of(backbone(kind, 4.0), kind, beams=4, max_tokens=40).write(jobs)
    for text, answer in zip(TEXTS, answers, strict=True):
        assert_valid(text, answer.opinions)
        assert answer.status or parse(answer.generated).status is None


@pytest.fixture(scope="module", params=["t5", "llama"])
def vocabulary(request, backbone):
    return writer_of(backbone(request.param), request.param).generator.vocabulary


WORDS = st.sampled_from(
    ["soup", "it", "is", "[C]", "baño", '5"', "电池", "NULL", "(fish)", "</s>", "ＷｉＦｉ"]
)


@given(st.lists(WORDS, max_size=6), st.sampled_from(STYLES), st.integers(0, 999))
def test_every_walk_through_the_grammar_is_valid(vocabulary, words, style, seed):
    text, rng = " ".join(words), random.Random(seed)
    state = Grammar(vocabulary).start(job(text, style, ["ACOP"]))
    while state.allowed:
        state = state.after(rng.choice(sorted(state.allowed)))
        assert_valid(text, state.result()[1])


@given(st.lists(WORDS.filter("</s>".__ne__), min_size=1, max_size=6), st.sampled_from(STYLES), st.data())
def test_the_grammar_allows_every_target(vocabulary, words, style, data):
    start = data.draw(st.integers(0, len(words) - 1))
    term = " ".join(words[start : data.draw(st.integers(start + 1, len(words)))])
    labels = [{"term": each, "category": "food", "polarity": "neutral"} for each in (term, None)]
    asked = job(" ".join(words), style)
    form, state = asked.linearizers[0], Grammar(vocabulary).start(asked)
    for token in (target := vocabulary.answer(form.pieces(labels))):
        assert token in state.allowed
        state = state.after(token)
    assert not state.allowed and vocabulary.answer(form.pieces(state.result()[1])) == target


def walked(grammar, asked, answer):
    state = grammar.start(asked)
    for token in grammar.vocabulary.answer([f" {answer}"]):
        state = state.after(token) if token in state.allowed else None
        if state is None:
            break
    return state


def test_exact_bars_what_the_papers_bag_lets_through(vocabulary):
    asked = job("The fish soup was great")
    for answer in ("[A] fish great [C] food [P] ok", "[A] soup [C] quality food [P] ok"):
        assert walked(Grammar(vocabulary, "bag"), asked, answer)
        assert not walked(Grammar(vocabulary), asked, answer)
    assert not walked(Grammar(vocabulary, "bag"), asked, "[A] pizza [C] food [P] ok")


def test_an_answer_that_only_repeats_itself_must_end(backbone):
    writer, asked = writer_of(backbone("t5"), "t5"), job("The fish soup was great")
    fish, soup, great = (f"[A] {term} [C] food [P] ok" for term in ("fish", "soup", "great"))

    def written(*opinions, grammar=writer.grammar):
        return walked(grammar, asked, " [;] ".join(opinions))

    assert written(*[fish] * 5, soup, *[fish, soup] * 2, great)
    assert not written(*[fish] * 6, great) and not written(*[fish, soup] * 3, fish, great)
    assert written(*[fish] * 6, great, grammar=Grammar(writer.generator.vocabulary, "bag"))
    for count, status in ((5, None), (6, "truncated")):
        writer.search = lambda *_, count=count: [Written([], written(*[fish] * count))]
        assert writer.write([asked])[0].status == status


def test_a_term_is_the_texts_own_slice(vocabulary):
    asked = job("El steak, baño y tea")
    state = walked(Grammar(vocabulary), asked, "[A] baño [C] food [P] bad [;] [A] tea [C] food [P] ok")
    assert [(each["term"], each["span"]) for each in state.result()[1]] == [
        ("baño", [10, 14]),
        ("tea", [17, 20]),
    ]
    given = replace(asked, given={"term": "absent"})
    assert walked(Grammar(vocabulary), given, "[A] absent [C] food [P] ok")
    assert not walked(Grammar(vocabulary), given, "none")


@pytest.mark.parametrize(("kind", "at", "start"), [("mbart50", 0, ["</s>"]), ("mbart25", -1, [])])
def test_each_row_of_mbart_gets_its_own_language(backbone, kind, at, start):
    generator = writer_of(backbone(kind), kind).generator
    for lang, code in (("de", "de_DE"), ("French", "fr_XX")):
        source, prompt = map(generator.tokenizer.convert_ids_to_tokens, generator.input(job("Hi", lang=lang)))
        assert (source[at], prompt) == (code, [*start, code])
