"""The int8 path, on a tiny model that the tests train."""

import json
import random
import shutil
import subprocess

import pytest
from helpers import ABSACLI, absacli, on_terminal, saved, toy_records, tuples
from hypothesis import given
from hypothesis import strategies as st

import absacli as api
from absacli.runtime import onnx_engine
from absacli.runtime.compiled import compiled_folder

TOY = toy_records()


@pytest.fixture(scope="module")
def predictor(model):
    return api.Predictor(model, device="cpu")


def test_predict_then_score(model, toy_file):
    run = absacli(
        "predict", toy_file, "--model", model, "--device", "cpu", env={"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert " onnxruntime\n" in run.err and " torch\n" not in run.err and " transformers\n" not in run.err
    absacli("score", "--task", "tasd", "--fail-under", 0.95, input=run.out)


def test_int8_agrees_with_fp32(model, predictor):
    exact = api.Predictor(model, precision="fp32").predict(TOY)
    for ours, theirs in zip(predictor.predict(TOY), exact, strict=True):
        for one, other in zip(ours["predictions"], theirs["predictions"], strict=True):
            assert one == other | {"confidence": pytest.approx(other["confidence"], abs=0.03)}


@given(st.lists(st.text(max_size=60) | st.sampled_from([r["text"] for r in TOY]), max_size=12))
def test_any_text_gives_true_spans_whatever_its_neighbours(predictor, texts):
    for text, record in zip(texts, predictor.predict(texts), strict=True):
        assert record["text"] == text
        assert record["predictions"] == next(predictor.predict(text))["predictions"]
        for each in record["predictions"]:
            assert 0 <= each["confidence"] <= 1
            assert each["term"] is None or text[slice(*each["span"])] == each["term"] == each["term"].strip()


def test_signed_weights_never_overflow_and_unsigned_ones_give_the_same_result(model, predictor, monkeypatch):
    usual = list(predictor.predict(TOY))
    assert not any(onnx_engine.saturates(compiled_folder(predictor.card), each) for each in (False, True))
    monkeypatch.setattr(onnx_engine, "saturates", lambda compiled: True)
    assert list(api.Predictor(model, device="cpu").predict(TOY)) == usual


def test_order_is_kept_across_chunks(predictor):
    texts = random.Random(0).choices([record["text"] for record in TOY], k=3000)
    alone = {record["text"]: record["predictions"] for record in predictor.predict(set(texts))}
    assert [(r["text"], r["predictions"]) for r in predictor.predict(texts, live=True)] == [
        (t, alone[t]) for t in texts
    ]


def test_a_repeated_sentence_is_read_once_and_keeps_its_own_spans(predictor, monkeypatch):
    (engine, _), rows, run = predictor._parts, [], predictor._parts[0].run
    first, second = "The pizza was great.", "Our chef is awful."
    (alone,) = predictor.predict(first)
    (term,) = alone["predictions"]

    def counted(step, *inputs):
        rows.append(len(inputs[0]) * (step == "scan"))
        return run(step, *inputs)

    monkeypatch.setattr(engine, "run", counted)
    for record in predictor.predict([f"{second} {first}", first, f"  {first}"] * 300):
        start = record["text"].index("pizza")
        assert record["predictions"][-1] == term | {"span": [start, start + 5]}
    assert sum(rows) == 2


@given(st.integers(0, 400), st.data())
def test_every_token_is_owned_by_one_window_that_can_see_a_whole_term(predictor, length, data):
    _, windower = predictor._parts
    text = "a " * length
    windows = windower.windows(text, [(0, len(text))])
    assert [window.offsets[at][0] for window in windows for at in window.own] == list(range(0, len(text), 2))
    assert all(len(window.ids) <= 64 for window in windows)
    first = data.draw(st.integers(0, max(length - 14, 0)))
    found = [tokens for window in windows if (tokens := window.tokens_of((2 * first, 2 * first + 27)))]
    assert [last - start + 1 for start, last in found] == [min(length, 14)] * bool(length)


def test_given_terms_get_one_polarity_each_in_order(model):
    text = "The pizza was great. The waiter was awful."
    run = absacli("predict", "-m", model, "-t", text, "-t", "", "--aspect", "Waiter", "--aspect", "pizza")
    first, empty = (record["predictions"] for record in run.records)
    assert tuples(first, "term", "polarity") == [("Waiter", "negative"), ("pizza", "positive")]
    assert tuples(empty, "term", "confidence") == [("Waiter", 0), ("pizza", 0)]
    run = absacli("predict", "-m", model, "--task", "asc", input=TOY)
    absacli("score", "--task", "asc", "--fail-under", 0.95, input=run.out)
    assert (
        "<stdin>:1: asc needs terms"
        in absacli("predict", "-m", model, "--task", "asc", input="Hi", status=1).err
    )


def test_a_terminal_colours_terms_by_polarity(model):
    shown = on_terminal("predict", "-m", model, "-t", "The pizza was great. The waiter was awful.")
    assert "32mpizza\x1b" in shown and "31mwaiter\x1b" in shown


def test_a_table_gets_a_row_for_each_opinion(model, tmp_path):
    reviews = "The pizza was great. The waiter was awful.\nWe arrived on Monday.\n"
    absacli("predict", "-m", model, "-o", tmp_path / "out.csv", input=reviews)
    assert [line.split(",")[2] for line in (tmp_path / "out.csv").read_text().splitlines()] == [
        "term",
        "pizza",
        "waiter",
        "",
    ]


def test_a_model_without_domains_takes_any_and_a_txt_file_keeps_the_opinions(model, tmp_path):
    absacli(
        "predict",
        "-m",
        model,
        "--domain",
        "restaurant",
        "-t",
        "The chef was poor.",
        "-o",
        tmp_path / "out.txt",
    )
    assert json.loads((tmp_path / "out.txt").read_text())["predictions"][0]["category"] == "SERVICE#GENERAL"


def test_records_before_a_bad_line_are_answered(model):
    run = absacli("predict", "-m", model, input='{"text": "The chef was poor."}\n{"text": 1}\n', status=1)
    assert tuples(run.records[0]["predictions"], "term") == [("chef",)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--task", "aste"], "can't do aste"),
        (["--task", "tasd", "--aspect", "tea"], "Use --task asc"),
        (["--precision", "int4"], "unknown precision"),
        (["--model", "nowhere"], "there is no model 'nowhere'"),
        (["--model", "."], "not an absacli model folder"),
    ],
)
def test_bad_options(options, message, model, tmp_path):
    assert message in absacli("predict", "-m", model, "-t", "Hi", *options, status=2, cwd=tmp_path).err


def test_a_newer_or_damaged_folder_is_named(model, tmp_path):
    folder = shutil.copytree(model, tmp_path / "m")
    saved(folder / "weights.safetensors", b"cut off")
    assert "weights are damaged" in absacli("model", "prepare", folder, "--force", status=1).err
    saved(folder / "model.json", json.dumps({"format_version": 99}))
    assert "Upgrade absacli" in absacli("predict", "-m", folder, "-t", "Hi", status=2).err


@pytest.mark.slow
def test_concurrent_first_runs_compile_once(make_encoder, tmp_path, monkeypatch):
    """On another architecture, which must export too."""
    api.train(
        TOY,
        tmp_path / "m",
        backbone=make_encoder("deberta-v2", relative_attention=True),
        epochs=15,
        batch_size=8,
    )
    monkeypatch.setenv("ABSACLI_CACHE", str(tmp_path / "cache"))
    command = [ABSACLI, "predict", "-m", tmp_path / "m", "--device", "cpu", "-t", "The fish soup was awful."]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in range(2)]
    outs, errs = zip(*(process.communicate() for process in processes), strict=True)
    assert b"".join(errs).count(b"compiling") == 1, errs
    assert outs[0] == outs[1]
    assert tuples(json.loads(outs[0])["predictions"], "term", "polarity") == [("fish soup", "negative")]
