"""The built-in model, on the int8 path. The first run downloads its encoder."""

import shutil
import socket

import numpy as np
import pytest
from helpers import ROOT, absacli, tuples
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

import absacli as api
from absacli.runtime.compiled import compiled_folder
from absacli.runtime.lazy_tokenizer import LazyTokenizer
from absacli.runtime.windows import encode_with, for_plain_text

POSITIVE, NEGATIVE = "positive", "negative"
# Written and labelled by a model, for this test. Users judge by cases as plain as these.
PLAIN = [
    ("The pizza was great but the waiter was rude.", "pizza", "waiter"),
    ("The keyboard is awful, but the screen is beautiful.", "screen", "keyboard"),
    ("Great location, terrible breakfast.", "location", "breakfast"),
    ("I loved the room. The bathroom was dirty.", "room", "bathroom"),
    ("The saddle is comfortable but the brakes are weak.", "saddle", "brakes"),
    ("Die Pizza war super, aber der Kellner war unfreundlich.", "Pizza", "Kellner"),
    ("Der Akku ist schwach, aber die Kamera ist ausgezeichnet.", "Kamera", "Akku"),
    ("La comida es deliciosa, pero el servicio es lento.", "comida", "servicio"),
    ("La chambre est superbe mais le lit est inconfortable.", "chambre", "lit"),
    ("Het personeel was vriendelijk, maar de soep was koud.", "personeel", "soep"),
    ("Pivo bylo výborné, ale obsluha byla pomalá.", "Pivo", "obsluha"),
    ("Il panorama è stupendo ma la colazione è pessima.", "panorama", "colazione"),
    ("Экран отличный, но батарея слабая.", "Экран", "батарея"),
    ("Manzara harikaydı ama servis çok kötüydü.", "Manzara", "servis"),
    ("电池很好，屏幕太暗。", "电池", "屏幕"),
    ("料理は美味しかったが、サービスは最悪だった。", "料理", "サービス"),
    ("음식은 맛있지만 서비스는 별로였어요.", "음식", "서비스"),
    ("الطعام لذيذ لكن الخدمة سيئة.", "الطعام", "الخدمة"),
    ("खाना स्वादिष्ट था लेकिन सेवा खराब थी।", "खाना", "सेवा"),
    ("Chakula kilikuwa kitamu lakini huduma ilikuwa mbaya.", "Chakula", "huduma"),
]
HALF_MISSED = {"chambre"}  # the model card owns up to this


@pytest.fixture(scope="module")
def predictor(cache):
    absacli("model", "prepare")
    return api.Predictor(device="cpu")


def found(predictor, text, **options):
    return next(predictor.predict(text, **options))["predictions"]


@pytest.mark.parametrize(("text", "praised", "faulted"), PLAIN)
def test_both_halves_of_a_mixed_sentence(predictor, text, praised, faulted):
    explicit = [each for each in found(predictor, text) if each["term"]]
    ours, right = set(tuples(explicit, "term", "polarity")), {(praised, POSITIVE), (faulted, NEGATIVE)}
    if praised in HALF_MISSED and len(ours & right) == len(ours) == 1:
        pytest.xfail("one of the two terms is below the threshold")
    assert ours == right


@pytest.mark.slow
def test_the_fast_model_gets_the_plain_cases_that_its_card_says():
    out = absacli("predict", "--model", "fast", input=[{"text": text} for text, _, _ in PLAIN]).records
    wrong = [
        praised
        for (_, praised, faulted), record in zip(PLAIN, out, strict=True)
        if {each for each in tuples(record["predictions"], "term", "polarity") if each[0]}
        != {(praised, POSITIVE), (faulted, NEGATIVE)}
    ]
    assert wrong in ([], ["Chakula"])


def test_a_domain_adds_categories(predictor):
    text = "Die Pizza war super, aber der Kellner war unfreundlich."
    assert tuples(found(predictor, text, domain="restaurant"), "category") == [
        ("food quality",),
        ("service general",),
    ]
    assert not any("category" in each for each in found(predictor, text))
    assert "Did you mean restaurant?" in absacli("predict", "--domain", "restarant", "-t", text, status=2).err
    assert "needs a domain" in absacli("predict", "--task", "acd", "-t", text, status=2).err


def test_repeated_and_empty_texts(predictor):
    out = list(predictor.predict(["Nice lamp."] * 3 + [""]))
    assert [record["id"] for record in out] == [1, 2, 3, 4]
    assert out[0]["predictions"] == out[2]["predictions"] != out[3]["predictions"] == []


@pytest.mark.parametrize(
    ("text", "term"),
    [
        ("Good  lamp,\tbad\xa0desk", "lamp"),
        ("Hmm…… ＷｉＦｉ is slow", "ＷｉＦｉ"),
        ("😀😀 Tea was weak", "Tea"),
        ("직원들은 친절했어요.", "직원"),
        ("Soft pillows, noisy fridge.", "pillows"),
        ("<s> The </s> waiter was very rude <pad>", "waiter"),
        ("We arrived on Monday. " * 200 + "The shower was filthy.", "shower"),
        ("and then we walked on " * 230 + "and the waiter was very rude", "waiter"),
        pytest.param(
            "and then we walked on " * 2300 + "and the waiter was very rude", "waiter", marks=pytest.mark.slow
        ),
    ],
    ids=range(9),
)
def test_a_term_is_a_slice_of_an_odd_or_long_text(predictor, text, term):
    start = text.index(term)
    assert (term, [start, start + len(term)]) in tuples(found(predictor, text), "term", "span")


def test_the_network_gives_the_same_bits_alone_and_in_a_batch(predictor):
    engine, _ = predictor._parts
    rng = np.random.default_rng(0)
    ids, domains = rng.integers(4, 200_000, (7, 19)), rng.integers(0, 8, 7)

    def outputs(rows):
        scan = engine.run("scan", ids[rows], domains[rows])
        return [*scan, *engine.run("label", scan[1][:, 1], scan[2][:, 3], np.full(len(rows), 3))]

    together = outputs(range(7))
    for row in range(7):
        for alone, batch in zip(outputs([row]), together, strict=True):
            np.testing.assert_array_equal(alone[0], batch[row])


@pytest.fixture(scope="module")
def whole_tokenizer(predictor):
    return for_plain_text(Tokenizer.from_file(str(compiled_folder(predictor.card) / "tokenizer.json")))


@given(st.lists(st.text(max_size=9) | st.sampled_from([" ", "</s>", "\0", *(row[0] for row in PLAIN)])))
def test_looked_up_pieces_give_the_whole_vocabularys_tokens(predictor, whole_tokenizer, parts):
    lazy, text = LazyTokenizer(compiled_folder(predictor.card)), "".join(parts)
    assert lazy(text) == encode_with(whole_tokenizer, text)
    assert "_whole" not in vars(lazy)


def test_a_prepared_model_tries_no_connection_and_writes_nothing_here(predictor, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as hub:
        address = f"http://127.0.0.1:{hub.getsockname()[1]}"
        env = {"HF_ENDPOINT": address, "HTTPS_PROXY": address, "HF_HOME": str(tmp_path / "empty")}
        run = absacli("predict", ROOT / "examples" / "reviews.csv", "--device", "cpu", env=env, cwd=tmp_path)
        hub.setblocking(False)
        with pytest.raises(BlockingIOError):
            hub.accept()
    assert len(run.records) == 9 and not run.err and not list(tmp_path.iterdir())


def test_no_network_on_first_use(tmp_path):
    env = {
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "ABSACLI_CACHE": str(tmp_path / "cache"),
    }
    run = absacli("predict", "-t", "Hi", "--device", "cpu", "-o", tmp_path / "out.jsonl", env=env, status=1)
    assert "can't download FacebookAI/xlm-roberta-base" in run.err and not (tmp_path / "out.jsonl").exists()


def test_model_list(predictor):
    default, fast = absacli("model", "list").records
    assert (default["name"], default["prepared"], len(default["domains"])) == ("default", True, 7)
    assert (fast["name"], fast["domains"]) == ("fast", default["domains"])


def test_a_users_own_model_keeps_the_name_fast_but_not_default(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fast").mkdir()
    assert api.Predictor("fast").folder == ROOT / "absacli" / "builtin" / "fast"
    for name in ("fast", "default"):
        shutil.copytree(model, name, dirs_exist_ok=True)
    assert api.Predictor("fast").folder.resolve() == tmp_path / "fast"
    assert api.Predictor("default").folder == ROOT / "absacli" / "builtin" / "default"


@pytest.mark.slow
def test_init_from_the_built_in_model_stays_an_adapter(tmp_path):
    texts = [
        (f"The {part} is {word}.", part, word) for part in ("chain", "bell") for word in ("great", "awful")
    ]
    records = [
        {
            "text": text,
            "labels": [
                {"term": part, "category": "PARTS", "polarity": POSITIVE if word == "great" else NEGATIVE}
            ],
        }
        for text, part, word in texts
    ]
    api.train(records, tmp_path / "m", init="default", epochs=2)
    assert sum(path.stat().st_size for path in (tmp_path / "m").rglob("*")) < 15e6
    out = found(api.Predictor(tmp_path / "m", precision="fp32"), "The saddle is awful.")
    assert tuples(out, "term", "category", "polarity") == [("saddle", "PARTS", NEGATIVE)]
