"""JSONL and plain text, and what is checked of every record."""

import gzip
import json

import pytest
from helpers import absacli, jsonl, opinion, saved
from hypothesis import given
from hypothesis import strategies as st

import absacli as api
from absacli.formats import source

RECORDS = [
    {"id": 1, "text": "Le café était très bon, mais le gâteau trop sucré."},
    {"id": 2, "text": "Good  lamp,\tbad\xa0desk"},
]
LINES = [json.dumps(record, ensure_ascii=False) for record in RECORDS]


@pytest.mark.parametrize(
    "content",
    [
        ("\ufeff" + "\r\n\r\n".join(LINES)).encode(),
        "\r".join(LINES).encode(),
        "\n".join(LINES).encode("utf-16"),
        "\n".join(LINES).encode("cp1252"),
        json.dumps(RECORDS).encode(),
        f"```json\n{jsonl(RECORDS)}```".encode(),
        json.dumps(RECORDS, indent=2).encode(),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS).encode(),
        jsonl({"Id": r["id"], "Review Text": r["text"]} for r in RECORDS).encode(),
    ],
)
def test_json_as_people_save_it(content):
    assert absacli("convert", input=content).records == RECORDS


def test_text_lines_may_look_like_other_things():
    lines = ["{sic} the tea was weak", "<3 this place", "Good\u2028view", "Nice text, good review"]
    assert absacli("convert", input="\n\n".join(lines)).records == [
        {"id": id, "text": text} for id, text in enumerate(lines, 1)
    ]


def test_row_numbers_go_on_across_files(tmp_path):
    first, second = saved(tmp_path / "a.txt", "One.\nTwo.\n"), saved(tmp_path / "b.txt", "Three.\n")
    assert [record["id"] for record in absacli("convert", first, second).records] == [1, 2, 3]


def test_pandas_missing_values():
    assert absacli("convert", input='{"text": NaN, "stars": NaN}').records == [
        {"id": 1, "text": "", "stars": None}
    ]


def test_utf16_offsets_become_code_points():
    record = {"text": "😀😀 Tea was weak", "labels": [{"term": "Tea", "span": [5, 8], "polarity": "NEG"}]}
    assert absacli("convert", input=[record]).records[0]["labels"] == [
        {"term": "Tea", "span": [3, 6], "polarity": "negative"}
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"title": "a"}', 'no "text" field'),
        (b'{"text": 5}', "not a string"),
        (b'["a"]', "not a JSON object"),
        (b'{"text": "a", "labels": "good"}', "not a list"),
        (b'{"text": "a", "labels": [{"polarity": "meh"}]}', "not a polarity"),
        (b'{"text": "a", "labels": [{"polarity": ["positive"]}]}', "not a polarity"),
        (b'{"text": "a b", "labels": [{"term": "b", "span": [0, 1]}]}', "holds 'a', not the term 'b'"),
        (b'{"text": "a", "labels": [{"valence": 12}]}', "from 1 to 9"),
        (b'{"text": "a \\ud83d"}', "surrogate"),
        (b'{"text": "a", "x": ' + b"[" * 200 + b"]" * 200 + b"}", "nested over 100"),
        (b'{"text": "a", "x": ' + b"[" * 100_000, "nested over 100"),
        (b'{"text": "' + b"a" * 1_000_001 + b'"}', "the limit is 1,000,000"),
        (b'{"text": "' + b"a" * 17_000_000, "over 16,000,000"),
        ('{"text": "très très très très très très bon '.encode() + b'\xff"}', "not valid utf-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_with_its_cause(line, message):
    err = absacli("convert", input=b'{"text": "fine"}\n' + line, status=1).err
    assert "<stdin>:2: " in err and message in err


def test_a_cut_off_array_or_gzip_is_an_error():
    assert "<stdin>:" in absacli("convert", input=json.dumps(RECORDS)[:-1], status=1).err
    assert "gzip" in absacli("convert", input=gzip.compress(jsonl(RECORDS).encode())[:-9], status=1).err


def test_the_encoding_is_decided_by_the_first_letter_that_tells(tmp_path):
    late = RECORDS[0]["text"]
    path = saved(tmp_path / "late.txt", ("Plain words.\n" * 30_000 + late).encode("cp1252"))
    assert absacli("convert", path).records[-1]["text"] == late


def test_a_letter_cut_by_a_blocks_end_does_not_mislead(tmp_path):
    text = "a" * (source.BLOCK - 1) + "é"
    assert absacli("convert", saved(tmp_path / "cut.txt", text)).records[0]["text"] == text


def test_set_and_task():
    text = "Great pizza."
    record = {"text": text, "labels": [opinion(text, "pizza", "FOOD", "positive", opinion="Great")]}
    assert absacli(
        "convert", "--task", "acsa", "--set", "shop=a=b", "--lang", "en", input=[record]
    ).records == [
        {
            "id": 1,
            "text": text,
            "labels": [{"category": "FOOD", "polarity": "positive"}],
            "shop": "a=b",
            "lang": "en",
        }
    ]
    assert "Did you mean tasd?" in absacli("convert", "--task", "tsad", input=[record], status=2).err


def test_sentences_keep_the_way_back():
    text = "We came at noon.  The soup was cold. 电池很好。"
    review = {"id": "r", "text": text, "labels": [opinion(text, "soup", polarity="negative")]}
    run = absacli("convert", "--sentences", input=[review, review | {"labels": [{"term": None}]}])
    *parts, whole = run.records
    assert [(part["id"], part["review_id"], len(part["labels"])) for part in parts] == [
        ("r#1", "r", 0),
        ("r#2", "r", 1),
        ("r#3", "r", 0),
    ]
    assert all(text.startswith(part["text"], part["offset"]) for part in parts)
    assert parts[1]["labels"][0]["span"] == [4, 8]
    assert whole["text"] == text and "kept 1 records whole" in run.err


@given(
    st.lists(st.text(min_size=1), max_size=5),
    st.sampled_from(["\n", "\r\n", "\r", "array"]),
    st.sampled_from(["utf-8", "utf-16"]),
    st.integers(3, 40),
)
def test_block_boundaries_change_nothing(tmp_path, monkeypatch, texts, end, encoding, block):
    monkeypatch.setattr(source, "BLOCK", block)
    records = [{"id": id, "text": text} for id, text in enumerate(texts)]
    lines = [json.dumps(record, ensure_ascii=False) for record in records]
    content = f"[\n{','.join(lines)}]" if end == "array" else end.join(lines)
    assert list(api.read(saved(tmp_path / "x.jsonl", content.encode(encoding)), encoding=encoding)) == records
