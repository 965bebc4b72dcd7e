"""Any generator's text in, valid predictions out."""

import json

import jsonschema
import pytest
from helpers import absacli, opinion, saved, tuples
from hypothesis import given
from hypothesis import strategies as st

import absacli as api
from absacli.core.answers import Answer, voted

TEXT = "The Crème brûlée was good, the steak too; WiFi and servicio were slow. 电池很好"
SCHEMA = [
    {
        "text": "",
        "labels": [
            opinion("", None, c, "positive") for c in ("FOOD#QUALITY", "FOOD#PRICES", "SERVICE#GENERAL")
        ],
    }
]
STEAK = [opinion(TEXT, "steak", "FOOD#QUALITY", "positive")]
STEAK_JSON = '{"term": "steak", "category": "FOOD#QUALITY", "polarity": "positive"}'


def constrained(generated, text=TEXT, **fields):
    return next(api.Constrainer(SCHEMA).constrain([{"text": text, "generated": generated, **fields}]))


@pytest.mark.parametrize(
    "generated",
    [
        "[A] steak [C] food quality [P] great",
        "<pad> [P]great [C]food quality [A]steak [;]</s>",
        "food quality is great because steak is great",
        f'{{"opinions": [{STEAK_JSON}]}}',
        f'<think>[A] hmm {{"</think>Sure, "here":\n```json\n[{STEAK_JSON}]\n```',
        [{"Aspect Term": "steak", "aspect_category": "food quality", "sentiment": "positive"}],
    ],
)
def test_every_linearization_is_read(generated):
    assert constrained(generated) == {"id": 1, "text": TEXT, "generated": generated, "predictions": STEAK}


@pytest.mark.parametrize(
    ("written", "valence"),
    [("7.25", 7.25), (7, 7.0), ("12", None), ("NaN", None), (True, None), (None, None)],
)
def test_a_valence_is_a_number_on_its_scale(written, valence):
    constrainer = api.Constrainer(task="dimaste")
    generated = {"opinions": [{"term": "steak", "opinion": "good", "valence": written, "arousal": "5.00"}]}
    (record,) = constrainer.constrain([{"text": TEXT, "generated": generated}])
    assert tuples(record["predictions"], "valence", "arousal") == ([(valence, 5.0)] if valence else [])
    assert record.get("status") == (None if valence else "unparsable")
    assert jsonschema.Draft202012Validator(constrainer.json_schema()).is_valid(generated) == (
        written == "7.25"
    )


@pytest.mark.parametrize(
    ("written", "term"),
    [
        ("creme brulee", "Crème brûlée"),
        ("wi fi", "WiFi"),
        ("ＷｉＦｉ", "WiFi"),
        ("电 池", "电池"),
        ("'steak'.", "steak"),
        ("staek", "steak"),
        ("service", "servicio"),
        ("It", None),
    ],
)
def test_a_near_miss_term_is_snapped(written, term):
    record = constrained(f"[A] {written} [C] food quality [P] great")
    assert record["predictions"] == [opinion(TEXT, term, "FOOD#QUALITY", "positive")]
    assert record["repairs"] == [{"element": "term", "from": written, "to": term}]


def test_a_near_miss_label_is_snapped():
    record = constrained("[A] steak [C] food qualty [P] Positve [;] [A] it [C] service [P] NEG")
    assert record["predictions"] == [*STEAK, opinion(TEXT, None, "SERVICE#GENERAL", "negative")]
    assert [repair["from"] for repair in record["repairs"]] == ["food qualty", "Positve", "service", "NEG"]


@pytest.mark.parametrize(
    ("written", "element"),
    [
        ("[A] food [C] food quality [P] great", "term"),
        ("[A] tea [C] food quality [P] great", "term"),
        ("[A] steak [C] food [P] great", "category"),
        ("[A] steak [C] food quality [P] mixed", "polarity"),
    ],
)
def test_what_cannot_be_saved_is_dropped_and_noted(written, element):
    record = constrained(f"{written} [;] [A] steak [C] food quality [P] great")
    assert record["predictions"] == STEAK
    assert record["repairs"][0]["cause"].startswith(f"the {element} is not in")


@pytest.mark.parametrize(
    ("generated", "status", "saved_opinions"),
    [
        ("none", None, []),
        ('{"opinions": []}', None, []),
        ("<extra_id_0>.", "unparsable", []),
        ("", "unparsable", []),
        ("{}", "unparsable", []),
        ("[A] WiFi [;] [A] steak [C] food quality [P] great", "unparsable", STEAK),
        ("[A] steak [C] food quality [P] great [;] [A] WiFi [C] serv", "truncated", STEAK),
        (f'{{"opinions": [{STEAK_JSON}, {{"term": "Wi', "truncated", STEAK),
        ("[" * 100_000, "unparsable", []),
    ],
    ids=range(9),
)
def test_a_failure_is_never_no_opinion(generated, status, saved_opinions):
    record = constrained(generated)
    assert (record.get("status"), record["predictions"]) == (status, saved_opinions)


def test_a_users_own_fields_survive():
    failed = constrained("what?", status="published", repairs=2)
    assert (failed["status"], failed["own_status"], failed["repairs"]) == ("unparsable", "published", 2)
    mended = constrained("none", **{key: failed[key] for key in ("status", "own_status")})
    assert mended["status"] == "published" and "own_status" not in mended


@given(st.text("abéE ß电̈ﬁ.😀", max_size=14), st.text("abeéE ßs电fi.😀", max_size=7))
def test_whatever_is_kept_is_a_slice(text, term):
    record = constrained([{"term": term, "category": "service", "polarity": "ok"}], text)
    assert record["predictions"] or record["repairs"]
    for found in record["predictions"]:
        assert found["term"] is None or text[slice(*found["span"])] == found["term"] != ""


def test_views_vote():
    a, b, c = ({"category": name} for name in "abc")

    def winners(*views):
        return voted([Answer("", list(view)) for view in views]).opinions

    assert winners([a, b], [a], [c, b], [a, c], [b]) == [a, b]
    assert winners([a], [b], [b], [a]) == [a, b]
    assert winners([c], [b], [a]) == [c]


def test_the_command_feeds_score(tmp_path):
    answers = ["[A] Steak [C] food quality [P] great", "<extra_id_0>.", "[A] steak [C] food"]
    records = [{"text": TEXT, "labels": STEAK, "generated": answer} for answer in answers]
    run = absacli("constrain", "--schema", saved(tmp_path / "s.jsonl", SCHEMA), input=records)
    assert "repaired elements: 1; unparsable answers: 1; truncated answers: 1" in run.err
    assert tuples(absacli("score", input=run.out).records, "tp", "fn", "unparsable", "truncated") == [
        (1, 2, 1, 1)
    ]
    assert '<stdin>:1: the record has no "generated"' in absacli("constrain", input=SCHEMA, status=1).err


def test_the_emitted_schema_takes_only_valid_answers(model):
    (schema,) = absacli("constrain", "--emit", "--schema", model).records
    validator, good = jsonschema.Draft202012Validator(schema), json.loads(STEAK_JSON)
    assert validator.is_valid({"opinions": [good]})
    for bad in (good | {"category": "FOOD"}, good | {"polarity": "great"}, good | {"x": 1}, {"term": "a"}):
        assert not validator.is_valid({"opinions": [bad]})
