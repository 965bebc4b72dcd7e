"""A user's own categories, groups of terms, and the loop of corrections. All labels here are a model's."""

import gzip
import json
import random
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pytest
from helpers import ROOT, absacli, on_terminal, opinion, saved, tuples

import absacli as api
from absacli.core.categories import Category
from absacli.formats.categories import load_categories
from absacli.runtime.embedder import Embedder

NAMES = "delivery,price,assembly,brakes"
REVIEWS = ROOT / "examples" / "bikes.csv"


@pytest.fixture(scope="module")
def predictor(cache):
    absacli("model", "prepare", "embedder")  # first, as another worker may be compiling the model
    absacli("model", "prepare")
    return api.Predictor(categories=NAMES, device="cpu")


def found(predictor, text, **options):
    return next(predictor.predict(text, **options))["predictions"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fast delivery, but the brakes are terrible.", [("delivery", "delivery"), ("brakes", "brakes")]),
        (
            "Der Versand war super, die Bremsen sind schlecht.",
            [("Versand", "delivery"), ("Bremsen", "brakes")],
        ),
        ("The colour is beautiful.", [("colour", "other")]),
        ("It is far too expensive. I love it!", [(None, "price"), (None, "other")]),
        ("", []),
    ],
)
def test_each_opinion_gets_the_name_that_fits(predictor, text, expected):
    assert set(tuples(found(predictor, text), "term", "category")) == set(expected)


def test_names_in_another_language_and_examples(predictor):
    categories = ["Preis", {"name": "K7", "examples": "saddle, grips"}, "Other"]
    ours = found(api.Predictor(categories=categories), "Great price, awful saddle, lovely colour.")
    assert tuples(ours[:3], "category") == [("Preis",), ("K7",), ("Other",)]


def test_other_tasks(predictor):
    text = "The brakes are great. The brake pads are great too."
    assert [set(each) for each in found(predictor, text, task="acsa")] == [
        {"category", "polarity", "confidence"}
    ]
    assert tuples(found(predictor, text, aspects=["brakes", "cost"]), "category") == [("brakes",), ("price",)]
    with pytest.raises(api.AbsaError, match="e2e has no categories"):
        found(predictor, text, task="e2e")


def test_the_opinions_are_those_found_without_categories_whatever_the_neighbours(predictor):
    together = list(predictor.predict(api.read(REVIEWS)))
    plain = api.Predictor(device="cpu").predict(api.read(REVIEWS))
    for ours, theirs in zip(together, plain, strict=True):
        assert {*tuples(ours["predictions"], "term", "polarity")} == {
            *tuples(theirs["predictions"], "term", "polarity")
        }
    embed, phrases = Embedder(), ["red chain", "blue bell", "old frame"]
    alone = Embedder()(phrases[1:2])
    np.testing.assert_array_equal(embed(phrases)["blue bell"], alone["blue bell"])


def test_the_command_needs_no_torch(predictor):
    file = ROOT / "examples" / "categories.txt"
    command = [sys.executable, "-X", "importtime", "-m", "absacli", "predict", "--categories", file]
    run = subprocess.run([*command, "--device", "cpu", "-t", "The manual is awful."], capture_output=True)
    assert tuples(json.loads(run.stdout)["predictions"], "category") == [("assembly",)]
    assert b" onnxruntime\n" in run.stderr and b" torch\n" not in run.stderr


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "```\n# mine\n\n- Größe: the fit | frame, reach\r\n2. price\n"),
        ("a.csv", 'name,description,examples\nGröße,the fit,"frame, reach"\nprice,,\n'),
        ("b.csv", "Our list;;\n\nExamples;CATEGORY ;Description\nframe|reach;Größe;the fit\n;;\n;price;\n"),
        ("c.csv", "name,description,examples\nGröße,the fit,frame,reach\nprice\n".encode("utf-16")),
        ("a.json", '{"Größe": {"description": "the fit", "examples": ["frame", "reach"]}, "price": null}'),
        ("b.json", '[{"name": "Größe", "description": "the fit", "examples": "frame; reach"}, "price"]'),
    ],
)
def test_a_file_of_categories_however_it_is_saved(name, content, tmp_path):
    expected = [Category("Größe", "the fit", ("frame", "reach")), Category("price")]
    assert load_categories(str(saved(tmp_path / name, content))) == expected


@pytest.mark.parametrize(
    ("given", "content", "message"),
    [
        ("price,,brakes", None, "'' is empty"),
        ("", None, "is empty"),
        ("price; Price", None, "is repeated"),
        ("other", None, "none but other"),
        ("missing.csv", None, "missing.csv: can't read it"),
        ("a.txt", "\n", "names no category"),
        ("a.json", '{"price": "cost", "price": "value"}', "a.json: the category 'price' is repeated"),
        ("a.json", '{"price": 3}', "must be text"),
        ("a.json", "[" * 100_000, "not valid JSON"),
        ("a.csv", "name,description\n,cost\n", "is empty"),
        ("a.csv", "price,cost\nbrakes,pads\n", "Name the columns"),
        ("a.yaml", "price: cost\n", "Save them as"),
        ("a.txt", "# none\n" * 300_000, "over 2,000,000 bytes"),
        ("a.txt.gz", gzip.compress(b"# none\n" * 300_000), "over 2,000,000 bytes"),
        ("a.xlsx", b"PK\3\4" * 600_000, "over 2,000,000 bytes"),
    ],
    ids=range(15),
)
def test_categories_that_cannot_be_used(given, content, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if content:
        saved(tmp_path / given, content)
    with pytest.raises(api.AbsaError, match=message) as caught:
        api.Predictor(categories=given).predict([])
    assert caught.value.exit_status == 2


def said(*terms):
    text = " ".join(terms)
    return {"text": text, "labels": [opinion(text, term, polarity="negative") for term in terms]}


def test_summarize_groups_terms_that_mean_the_same(predictor, tmp_path):
    apart = ["front brake", "rear brake", "bed", "bedroom", "iPhone 12", "iPhone 13", "charger"]
    records = [said("battery"), said("Battery", "batteries"), said("Akku"), *map(said, apart)]
    _, first, *rest = absacli("summarize", input=records).records
    assert tuples([first], "name", "reviews", "members") == [("battery", 3, ["battery", "batteries", "Akku"])]
    assert sorted(row["name"] for row in rest) == sorted(apart)
    assert "also: batteries, Akku" in on_terminal("summarize", saved(tmp_path / "a.jsonl", records))
    assert api.summarize(records, group_terms=False)[1]["reviews"] == 2


def guess(number, category, confidence, term=None):
    text = f"{term} number {number}"
    return {"id": number, "text": text, "predictions": [opinion(text, term, category, confidence=confidence)]}


def test_uncertain_takes_the_least_confident_and_varies_them():
    records = [guess(n, "price", 0.2 + n / 100, "cost") for n in range(20)]
    records += [guess(20, "brakes", 0.4, "pads"), guess(21, "delivery", 0.99), records[0] | {"id": 22}]
    assert tuples(absacli("balance", "--uncertain", 3, input=records).records, "id") == [(0,), (1,), (20,)]
    assert "no predictions" in absacli("balance", "--uncertain", 3, input=[{"text": "a"}], status=1).err


@pytest.mark.parametrize("seed", range(5))
def test_uncertain_gives_each_group_as_many_as_it_can_in_order(seed):
    rng = random.Random(seed)
    records = [guess(n, rng.choice("abc"), rng.random()) | {"shop": n % 7 == 0} for n in range(70)]
    size = rng.randint(1, 15)
    ids = [record["id"] for record in api.balance(records, by="shop", uncertain=size)]
    assert ids == sorted(set(ids))
    assert (sum(n % 7 == 0 for n in ids), sum(n % 7 > 0 for n in ids)) == (min(size, 10), size)


def test_a_corrected_spreadsheet_comes_back_as_labels(tmp_path):
    text = "Good bell, slow courier, weak pads."
    guessed = [opinion(text, term, "other", "positive", confidence=0.4) for term in ("bell", "slow")]
    records = [{"text": text, "predictions": guessed, "category": "bikes"}, {"text": "Hi", "predictions": []}]
    absacli("balance", "--uncertain", 5, "-o", sheet := tmp_path / "check.xlsx", input=records)
    book = openpyxl.load_workbook(sheet)
    columns = {cell.value: cell.column for cell in book.active[1]}
    book.active.insert_rows(4)
    for row, cells in ((3, ("courier", "delivery", "Negative")), (4, ("pads", "brakes", "neg"))):
        for name, value in zip(("term", "category", "polarity"), cells, strict=True):
            book.active.cell(row, columns[name], value)
    book.save(sheet)
    first, second = api.read(sheet)
    assert tuples(first["labels"], "term", "span", "category", "polarity") == [
        ("bell", [5, 9], "other", "positive"),
        ("courier", [16, 23], "delivery", "negative"),
        ("pads", [30, 34], "brakes", "negative"),
    ]
    assert (first["category"], second["labels"]) == ("bikes", [])


def test_label_studios_configuration_offers_all_that_its_tasks_hold():
    guessed = [
        opinion("Bad pads", "pads", "R&D <brakes>", "negative"),
        opinion("", None, "price", "conflict"),
    ]
    records = [{"text": "Bad pads", "predictions": guessed}]
    view = ElementTree.fromstring(absacli("convert", "--to", "label-studio-config", input=records).out)
    offered = {(control.get("name"), each.get("value")) for control in view for each in control}
    (task,) = json.loads(absacli("convert", "--to", "label-studio", input=records).out)
    used = {(r["from_name"], tag) for r in task["predictions"][0]["result"] for tag in r["value"][r["type"]]}
    assert len(used) == 3 and used < offered and ("implicit", "price | positive") in offered
