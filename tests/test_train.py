import json
import shutil
import subprocess
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from helpers import ABSACLI, opinion, saved, toy_records, tuples
from warm import absacli

import absacli as api
from absacli.core.tasks import TASKS
from absacli.core.trims import Trims
from absacli.models.encoder_model import EncoderModel
from absacli.models.int8_base import Int8Base
from absacli.models.span_loss import SpanLoss
from absacli.models.targets import examples_of
from absacli.runtime.folder import read_card
from absacli.training.data import split
from absacli.training.habits import with_habits
from absacli.training.loop import Loop, Plan
from absacli.training.pace import pace_of
from absacli.training.settings import Settings

TOY = toy_records()
QUICK = {"epochs": 20, "batch_size": 8, "patience": 0, "dev": TOY[:40]}


def predictions(folder, text, **options):
    (record,) = api.Predictor(folder, precision="fp32").predict(text, **options)
    return record["predictions"]


def test_the_folder_describes_itself_without_a_pickle(model):
    assert {path.suffix for path in model.rglob("*.*")} == {".json", ".jsonl", ".safetensors"}
    log = [json.loads(line) for line in (model / "log.jsonl").read_text().splitlines()]
    (info,) = absacli("model", "info", model).records
    assert [line["epoch"] for line in log] == list(range(1, 31))
    assert (info["format_version"], info["task"], info["prepared"]) == (2, "tasd", True)
    kept, noise = log[info["training"]["best_epoch"] - 1], 0.25 / sum(len(r["labels"]) for r in TOY) ** 0.5
    assert kept["dev_f1"] > 0.95 and kept["dev_f1"] >= max(line["dev_f1"] for line in log) - noise
    assert not model.with_name("toy.partial").exists()


def test_a_folder_of_format_1_opens_as_it_is(model, tmp_path):
    folder = shutil.copytree(model, tmp_path / "old")
    card = json.loads((folder / "model.json").read_text())
    old = {key: card[key] for key in card.keys() - {"layers", "cut_scripts", "trims", "terms_vote"}}
    saved(folder / "model.json", json.dumps(old | {"format_version": 1}))
    assert api.score(api.Predictor(folder, device="cpu").predict(TOY), "tasd")["f1"] > 0.95


@pytest.mark.parametrize(
    ("scores", "from_start", "kept"),
    [([0.5, 0.7, 0.685, 0.67], False, 3), ([0.7, 0.69, 0.69], True, 0), ([0.7, 0.705, 0.695], True, 1)],
)
def test_a_later_epoch_is_kept_within_the_noise_but_never_below_the_start(scores, from_start, kept, tmp_path):
    network = torch.nn.Linear(1, 1)
    method = SimpleNamespace(
        network=network,
        optimizer=lambda: torch.optim.SGD(network.parameters(), 0.1),
        examples=lambda rng: ["x"],
        length=len,
        loss=lambda batch: network.bias.sum(),
        evaluate=iter(scores).__next__,
    )
    plan = Plan(len(scores) - from_start, 1, 0, 0, 0.1, "f1", 0, False, "", from_start, slack=0.02)
    assert Loop(method, plan, tmp_path, None).fit().best_epoch == kept


@pytest.mark.parametrize(
    ("size", "init", "trained", "scored"),
    [(29, None, 29, 29), (30, None, 27, 3), (499, "default", 499, 50), (500, "default", 450, 50)],
)
def test_a_small_set_holds_nothing_out(size, init, trained, scored):
    texts = [f"Pizza {number} was great." for number in range(size)]
    records = [{"text": text, "labels": [opinion(text, "Pizza", None, "positive")]} for text in texts]
    data = split(records, None, TASKS["e2e"], Settings(init=init))
    assert (len(data.groups), len(data.dev)) == (trained, scored)


def test_a_few_records_go_gently_on_a_trained_model(model, tmp_path):
    few, before = [record for record in TOY if record["labels"]][:10], read_card(model)
    card = api.train(few, tmp_path / "m", init=model)
    assert card.training["best_epoch"] > 0 and card.calibration == before.calibration
    assert card.dev["f1"]["tasd"] > 0.9
    # Adam moves a weight by about its rate a step, and ten steps at the full rate would be 0.005.
    old, new = (EncoderModel.load(m, torch.device("cpu")).network.heads for m in (model, tmp_path / "m"))
    assert 0 < (new.term.weight - old.term.weight).abs().max() < 0.001

    def rates(records, card=before):
        return pace_of(card, before, records, 16, 768, 0)[1:]

    assert rates(10) == pytest.approx((2e-5, 1e-4)) and rates(1000) == pytest.approx((4e-5, 1e-3))
    grown = before.schema.grown([{"labels": [{"category": "WEATHER"}]}], with_categories=True)
    assert rates(10, replace(before, schema=grown)) == pytest.approx((2e-5, 1e-3))


def test_training_learns_which_particles_a_term_leaves_out(model):
    loaded = EncoderModel.load(model, torch.device("cpu"))
    # The toy tokenizer makes one token of a Korean word.
    records = [
        {"text": f"{term}은 좋다", "labels": [opinion(f"{term}은 좋다", term)]} for term in ("음식", "가격")
    ]
    assert loaded.card.trims == Trims()
    assert with_habits(loaded.card, records, loaded.windower).trims == Trims(ends={"은": 1})


def test_layers_keeps_the_lowest(encoder, tmp_path):
    card = api.train(TOY, tmp_path / "m", backbone=encoder, layers=1, epochs=1)
    assert (
        card.layers
        == len(EncoderModel.load(tmp_path / "m", torch.device("cpu")).network.encoder.encoder.layer)
        == 1
    )
    with pytest.raises(api.AbsaError, match="only 2 layers"):
        api.train(TOY, tmp_path / "m", backbone=encoder, layers=3)


def test_layers_cuts_a_trained_model_down(model, tmp_path):
    assert api.train(TOY, tmp_path / "m", init=model, layers=1, epochs=1).layers == 1
    assert len(EncoderModel.load(tmp_path / "m", torch.device("cpu")).network.encoder.encoder.layer) == 1


@pytest.mark.parametrize(
    "task", ["acsa", "asc", *(pytest.param(t, marks=pytest.mark.slow) for t in ("acd", "ate", "e2e", "acte"))]
)
def test_each_task_is_learned(task, encoder, tmp_path):
    api.train(TOY, tmp_path / "m", task=task, backbone=encoder, **QUICK)
    out = list(api.Predictor(tmp_path / "m", precision="fp32").predict(TOY))
    assert api.score(out, task)["f1"] > 0.9
    keys = {key for record in out for each in record["predictions"] for key in each}
    assert keys - {"span", "confidence"} == set(TASKS[task].elements)


@pytest.mark.slow
def test_partly_annotated_records_teach_their_part(encoder, tmp_path):
    """Two records in three lack the category or the term. Read as negatives, they would win."""
    dropped = [("category",), ("term", "span"), ()]
    records = [
        r | {"labels": [{k: v for k, v in o.items() if k not in dropped[n % 3]} for o in r["labels"]]}
        for n, r in enumerate(TOY)
    ]
    card = api.train(records, tmp_path / "m", backbone=encoder, **QUICK | {"epochs": 30})
    assert card.task == "tasd" and card.dev["f1"]["tasd"] > 0.9


@pytest.mark.parametrize(
    ("task", "taught"),
    [("tasd", {"term", "mentioned"}), ("acsa", {"mentioned"}), ("acd", {"mentioned"}), ("asc", set())],
)
def test_a_detector_that_the_task_never_asks_is_not_taught(task, taught, model):
    loaded, task = EncoderModel.load(model, torch.device("cpu")), TASKS[task]
    schema, heads = loaded.card.schema, loaded.network.heads
    batch = [each for record in TOY[:20] for each in examples_of(record, task, schema, loaded.windower)]
    SpanLoss(loaded.network, schema, task)(batch).backward()
    gradients = {"term": heads.term.bias.grad, "mentioned": heads.sentence.mentioned.bias.grad}
    assert {name for name, gradient in gradients.items() if gradient is not None and gradient.any()} == taught


def test_valence_and_arousal_start_at_their_means(encoder, tmp_path):
    texts = {"Good pizza.": 8.5, "Fine pizza.": 7.5}
    records = [{"text": t, "labels": [opinion(t, "pizza", valence=v, arousal=2.0)]} for t, v in texts.items()]
    api.train(records, tmp_path / "m", backbone=encoder, epochs=1)
    (said,) = predictions(tmp_path / "m", "Good pizza.", aspects=["pizza"])
    assert (said["valence"], said["arousal"]) == pytest.approx((8, 2), abs=1)


def test_targets(model):
    loaded = EncoderModel.load(model, torch.device("cpu"))

    def example(text, *labels):
        (made,) = examples_of(
            {"text": text, "labels": list(labels)}, TASKS["e2e"], loaded.card.schema, loaded.windower
        )
        return made

    assert not example("The pizza was great.", {"term": "pasta", "polarity": "positive"}).knows_terms
    assert example("The pizza was great.", {"term": "Pizza", "polarity": "positive"}).terms == {
        (2, 2): [(0, 0)]
    }
    compound = "Die Akkulaufzeit ist kurz"
    assert list(example(compound, opinion(compound, "Akku", None, "negative")).terms) == [(4, 7)]


@pytest.mark.slow
def test_init_adds_a_label_and_keeps_the_old_ones(model, tmp_path):
    texts = [f"The day was {word}." for word in ("great", "lovely")]
    new = [{"text": text, "labels": [opinion(text, "day", "WEATHER", "positive")]} for text in texts] * 6
    folder = shutil.copytree(model, tmp_path / "m")
    saved(folder / "notes.txt", "mine")
    absacli(
        "train",
        "--init",
        folder,
        "--dev",
        saved(tmp_path / "dev.jsonl", TOY + new),
        "--epochs",
        15,
        "-o",
        folder,
        input=TOY + new,
    )
    assert tuples(predictions(folder, texts[0]), "term", "category") == [("day", "WEATHER")]
    assert tuples(predictions(folder, "The chef was poor."), "category") == [("SERVICE#GENERAL",)]
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.slow
def test_lora_on_a_local_encoder_leaves_a_folder_that_stands_alone(encoder, tmp_path):
    backbone = shutil.copytree(encoder, tmp_path / "encoder")
    card = api.train(TOY, tmp_path / "m", backbone=backbone, lora=4, learning_rate=3e-3, **QUICK)
    shutil.rmtree(backbone)
    out = api.Predictor(tmp_path / "m", precision="fp32").predict(QUICK["dev"])
    assert api.score(out)["f1"] == pytest.approx(card.dev["f1"]["tasd"], abs=0.03)
    assert card.dev["f1"]["tasd"] > 0.8


def test_frozen_int8_weights_pass_outputs_and_gradients_on():
    torch.manual_seed(0)
    layer, channels = torch.nn.Linear(64, 32), torch.tensor([100.0] + [1.0] * 63)
    layer.weight.data /= channels
    # One channel is far larger than the others, as in a real encoder, and one token far smaller.
    rows = (torch.randn(9, 64) * channels * torch.tensor([[1e-3]] + [[1.0]] * 8)).requires_grad_()
    gradient = torch.randn(9, 32)
    rough, exact = Int8Base(layer.weight.data, layer.bias.data, channels.sqrt())(rows), layer(rows)
    back = [torch.autograd.grad(each, rows, gradient)[0] for each in (rough, exact)]
    for ours, theirs in ((rough - layer.bias, exact - layer.bias), back):
        assert ((ours - theirs).norm(dim=1) < 0.08 * theirs.norm(dim=1)).all()


@pytest.mark.slow
def test_domains_hold_their_own_categories(encoder, tmp_path):
    records = [
        r | {"domain": domain, "labels": [o | {"category": f"{domain} {o['category']}"} for o in r["labels"]]}
        for r in TOY
        for domain in ("cafe", "hotel")
    ]
    api.train(records, tmp_path / "m", backbone=encoder, epochs=12, batch_size=8)
    text = "The pizza was great."
    assert tuples(predictions(tmp_path / "m", text, domain="Hotels"), "category") == [("hotel FOOD#QUALITY",)]
    assert tuples(predictions(tmp_path / "m", {"text": text, "domain": "cafe"}), "category") == [
        ("cafe FOOD#QUALITY",)
    ]
    assert tuples(predictions(tmp_path / "m", text), "term", "category") == [("pizza", None)]


def test_one_per_draws_one_record_of_each_group(encoder, tmp_path):
    records = [
        {"text": f"Day {n} {copy}", "labels": [{"term": "Day"}], "of": n} for n in range(40) for copy in "abc"
    ]
    card = api.train(records, tmp_path / "m", backbone=encoder, epochs=1, one_per=["of"])
    assert json.loads((tmp_path / "m" / "log.jsonl").read_text())["examples"] == 36
    assert (card.dev["records"], card.training["records"]) == (4, 108)


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_model(encoder, toy_file, tmp_path):
    def command(name):
        return [
            "train",
            toy_file,
            "--backbone",
            encoder,
            "--epochs",
            4,
            "--patience",
            0,
            "-o",
            tmp_path / name,
        ]

    with subprocess.Popen([ABSACLI, *map(str, command("killed"))], stderr=subprocess.DEVNULL) as process:
        while not (tmp_path / "killed.partial" / "checkpoint.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    assert not (tmp_path / "killed").exists()
    assert "resuming" in absacli(*command("killed")).err
    assert "left" in absacli(*command("whole")).err
    digests = {
        json.loads((tmp_path / name / "model.json").read_text())["digest"] for name in ("killed", "whole")
    }
    assert len(digests) == 1


@pytest.mark.slow
def test_refit_trains_on_dev_too_and_resumes(encoder, tmp_path):
    """Only dev has the weather, so only a refit can know of it."""
    texts = [f"The day was {word}." for word in ("great", "lovely")]
    dev = (
        TOY[:30]
        + [{"text": text, "labels": [opinion(text, "day", "WEATHER", "positive")]} for text in texts] * 4
    )
    options = QUICK | {"backbone": encoder, "dev": dev, "refit": True}
    rounds = []

    def stop_in_the_refit(done, _):
        rounds.append(done)
        if done < max(rounds):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        api.train(TOY, tmp_path / "m", progress=stop_in_the_refit, **options)
    rounds.clear()
    card = api.train(TOY, tmp_path / "m", progress=lambda done, _: rounds.append(done), **options)
    assert rounds == sorted(rounds)  # the first run was not repeated
    refitted = (tmp_path / "m" / "refit.jsonl").read_text().splitlines()
    assert (len(refitted), card.training["records"]) == (card.training["best_epoch"], len(TOY + dev))
    assert card.dev["f1"]["tasd"] < 0.9  # the score is of the model that had not seen dev
    assert tuples(predictions(tmp_path / "m", texts[0]), "term", "category") == [("day", "WEATHER")]


def test_a_nan_loss_leaves_nothing(encoder, toy_file, tmp_path):
    run = absacli(
        "train", toy_file, "--backbone", encoder, "--learning-rate", 1e30, "-o", tmp_path / "m", status=1
    )
    assert "NaN" in run.err and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("records", "options", "message", "status"),
    [
        ([], {}, "the training set is empty", 1),
        (
            [{"text": "No labels."}, {"text": "None.", "labels": []}],
            {},
            "none of its 2 records has an opinion",
            1,
        ),
        ([{"text": "Tea", "labels": [{"term": "Tea"}]}], {"task": "tasd"}, "These labels support: ate", 1),
        (TOY, {"task": "tasd", "method": "hier-gcn"}, "can't train tasd", 2),
        (TOY, {"method": "va"}, "These labels support: tasd", 1),
        (TOY, {"method": "magic"}, "unknown method", 2),
        (TOY, {"one_per": ["shop"]}, "no record has the field 'shop'", 2),
        (TOY, {"backbone": "./missing"}, "there is no model './missing'", 2),
        (TOY, {"device": "cuda:99"}, "no device", 2),
    ],
)
def test_what_cannot_be_trained(records, options, message, status, tmp_path):
    with pytest.raises(api.AbsaError, match=message) as caught:
        api.train(records, tmp_path / "m", **options)
    assert caught.value.exit_status == status and not list(tmp_path.iterdir())


def test_a_folder_of_other_files_is_not_replaced(tmp_path):
    saved(tmp_path / "thesis.txt", "years of work")
    with pytest.raises(api.AbsaError, match="not a model folder"):
        api.train(TOY, tmp_path)
    (tmp_path / "m.partial").mkdir()
    saved(tmp_path / "m.partial" / "thesis.txt", "years of work")
    with pytest.raises(api.AbsaError, match="not a run's"):
        api.train(TOY, tmp_path / "m")
