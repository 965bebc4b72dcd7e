"""Quads, valence and arousal, and the papers' encoders: each trained, then run on the int8 path."""

import json
import re

import numpy as np
import pytest
import torch
from helpers import opinion, saved, toy_quads, toy_records, tuples
from warm import absacli

import absacli as api
from absacli.core.tasks import TASKS
from absacli.models.encoder_model import EncoderModel
from absacli.models.targets import examples_of

QUADS, MEASURED, TOY = toy_quads(), toy_quads(dimensional=True), toy_records()
CPU = torch.device("cpu")


def trained(records, folder, encoder, epochs=30, **options):
    api.train(
        records,
        folder,
        dev=records[:40],
        backbone=encoder,
        epochs=epochs,
        batch_size=8,
        patience=0,
        **options,
    )
    return folder


def predicted(folder, records, precision="int8", **options):
    return list(api.Predictor(folder, device="cpu", precision=precision).predict(records, **options))


@pytest.fixture(scope="module")
def quads(encoder, tmp_path_factory):
    return trained(QUADS, tmp_path_factory.mktemp("quads"), encoder, epochs=45)


@pytest.fixture(scope="module")
def measured(encoder, tmp_path_factory):
    return trained(MEASURED, tmp_path_factory.mktemp("measured"), encoder)


def test_quads_pair_each_term_with_its_own_words(quads):
    out = absacli("predict", "--model", quads, "--device", "cpu", input=QUADS).records
    assert absacli("score", "--spans", input=out).records[0]["f1"] > 0.95
    found = {(bool(o["term"]), bool(o["opinion"])) for record in out for o in record["predictions"]}
    assert found >= {(True, True), (False, True), (True, False)}
    assert [predicted(quads, [record])[0]["predictions"] for record in QUADS[:9]] == [
        r["predictions"] for r in out[:9]
    ]


@pytest.mark.parametrize("task", ["aste", "tasd", "asc"])
def test_a_quad_model_does_the_smaller_tasks(quads, task):
    assert api.score(predicted(quads, QUADS, task=task), task)["f1"] > 0.9


def test_pairs_in_a_long_text_are_found_once_each(quads):
    text = "The pizza was great. " * 40
    (record,) = predicted(quads, [text, ""])[:1]
    assert tuples(record["predictions"], "span", "opinion_span") == [
        ([at + 4, at + 9], [at + 14, at + 19]) for at in range(0, len(text), 21)
    ]


@pytest.mark.parametrize(
    ("task", "name", "keys"),
    [
        ("dimasr", "Aspect_VA", ["Aspect", "VA"]),
        ("dimaste", "Triplet", ["Aspect", "Opinion", "VA"]),
        ("dimasqp", "Quadruplet", ["Aspect", "Category", "Opinion", "VA"]),
    ],
)
def test_each_dimensional_task_gives_a_submission(measured, task, name, keys, tmp_path):
    out = absacli("predict", "--model", measured, "--task", task, "--device", "cpu", input=MEASURED).records
    score = api.score(out, task)
    assert score["rmse"] < 0.8 if task == "dimasr" else score["f1"] > 0.88
    for row in absacli("convert", "--to", "dimabsa", input=out).records:
        assert all(
            list(each) == keys and re.fullmatch(r"\d\.\d\d#\d\.\d\d", each["VA"]) for each in row[name]
        )


def test_valence_is_brought_to_the_scale_of_dev(measured, tmp_path):
    milder = [r | {"labels": [o | {"valence": 3 + o["valence"] / 2} for o in r["labels"]]} for r in MEASURED]
    api.train(MEASURED[:8], tmp_path / "m", dev=milder, init=measured, epochs=1)
    before, after = (
        api.score(predicted(m, milder, "fp32", task="dimasr"), "dimasr") for m in (measured, tmp_path / "m")
    )
    assert after["rmse"] < 0.7 < 1.2 < before["rmse"]


def test_given_aspects_get_a_valence(measured):
    (record,) = predicted(measured, "The pizza was great, our chef is awful.", aspects=["chef", "pizza"])
    chef, pizza = record["predictions"]
    assert chef["valence"] < 3 and pizza["valence"] > 6.5 and "polarity" not in chef


@pytest.mark.slow
def test_init_turns_polarities_into_dimensions_and_pairs(model, tmp_path):
    card = api.train(MEASURED, tmp_path / "m", dev=MEASURED[:40], init=model, epochs=20, batch_size=8)
    assert card.task == "dimasqp" and card.dev["f1"]["dimasqp"] > 0.8


def test_an_opinion_term_that_is_not_annotated_is_not_taught_as_implicit(quads):
    loaded, text = EncoderModel.load(quads, CPU), "The pizza was great."

    def example(**more):
        record = {"text": text, "labels": [opinion(text, "pizza", None, "positive") | more]}
        (made,) = examples_of(record, TASKS["aste"], loaded.card.schema, loaded.windower)
        return made.knows_opinions, list(made.pairs)

    assert example() == example(opinion="superb") == (False, [])
    assert example(opinion=None) == (True, [((2, 2), None)])
    assert example(opinion="great") == (True, [((2, 2), (4, 4))])


@pytest.mark.parametrize(
    ("method", "task", "precision"),
    [
        ("classifier", "acd", "fp32"),
        pytest.param("classifier", "acsa", "int8", marks=pytest.mark.slow),
        ("hier-gcn", "acsa", "int8"),
    ],
)
def test_the_classifiers(method, task, precision, encoder, tmp_path):
    folder = trained(TOY, tmp_path / "m", encoder, method=method, task=task, learning_rate=3e-3)
    out = predicted(folder, [*TOY, ""], precision)
    assert api.score(out, task)["f1"] > 0.9 and out[-1]["predictions"] == []
    assert {key for record in out for each in record["predictions"] for key in each} == {
        *TASKS[task].elements,
        "confidence",
    }


def test_hier_gcn_counts_its_graphs(encoder, tmp_path):
    both = [{"category": "A", "polarity": "positive"}, {"category": "B", "polarity": "negative"}]
    records = [{"text": "one", "labels": both}, {"text": "two", "labels": both[:1]}]
    api.train(records, tmp_path / "m", method="hier-gcn", backbone=encoder, epochs=1)
    model = EncoderModel.load(tmp_path / "m", CPU)
    order = [model.card.schema.categories.index(name) for name in "AB"]
    graphs = model.network.nodes.graphs.numpy()[:, order][:, :, order]
    categories, positive, negative = [[1, 1 / 2], [1 / 3, 1]], [[1, 0], [1 / 3, 1]], [[1, 1 / 2], [0, 1]]
    np.testing.assert_allclose(graphs, [categories, positive, np.eye(2), negative], atol=1e-3)


@pytest.mark.slow
def test_the_regressor(encoder, tmp_path):
    file, folder = (
        saved(tmp_path / "train.jsonl", [r for r in MEASURED if len(r["labels"]) == 1]),
        tmp_path / "m",
    )
    options = ("--backbone", encoder, "--lr", 3e-3, "--epochs", 20, "--patience", 0, "--batch-size", 8)
    absacli("train", file, "--dev", file, "--method", "va", *options, "-o", folder)
    log = [json.loads(line)["dev_rmse"] for line in (folder / "log.jsonl").read_text().splitlines()]
    score = api.score(predicted(folder, api.read(file)), "dimasr")["rmse"]
    assert score < 0.7 and score == pytest.approx(min(log), abs=0.05)  # the lowest epoch is the best
    long = "We arrived on Monday. " * 30 + "The pizza was great."
    for record in predicted(folder, [long, ""], aspects=["pizza", "tea"]):
        assert tuples(record["predictions"], "term") == [("pizza",), ("tea",)]
        assert all(1 <= each["valence"] <= 9 for each in record["predictions"])
