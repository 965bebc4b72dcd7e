"""Each research format's own traps, on files as their authors lay them out."""

import json

import pytest
from helpers import absacli, opinion, saved, tuples


def labels(content, *options):
    return [record.get("labels") for record in absacli("convert", *options, input=content).records]


def xml(*sentences):
    return '<?xml version="1.0"?>\n<Reviews><sentences>\n' + "\n".join(sentences) + "\n</sentences></Reviews>"


def sentence(text, *opinions):
    tags = "".join(f'<Opinion category="C" polarity="conflict" {each}/>' for each in opinions)
    return f"<sentence><text>{text}</text><Opinions>{tags}</Opinions></sentence>"


def test_semeval_targets():
    content = xml(
        '<sentence id="no text"/>',
        sentence("soup hot, soup cold", 'target="soup" from="10" to="14"', 'target="NULL" from="0" to="0"'),
        sentence("Eten goed, eten duur", 'target="eten" from="0" to="4"', 'target="" from="-1" to="-1"'),
        sentence("A fine tea", 'target="tea" from="6" to="9"', ""),
    )
    first, *rest = labels(content)
    assert first == []
    assert [tuples(each, "term", "span") for each in rest] == [
        [("soup", [10, 14]), (None, None)],
        [("eten", None), (None, None)],
        [("tea", [7, 10]), (None, None)],
    ]
    assert rest[2][1] == {"category": "C", "polarity": "conflict"}


def test_semeval_without_any_opinion_is_not_annotated():
    content = '<Reviews><Review rid="9"><sentences><sentence id="9:0"><text>Hi &amp; bye</text></sentence>'
    assert absacli("convert", input=content + "</sentences></Review></Reviews>").records == [
        {"id": "9:0", "review_id": "9", "text": "Hi & bye"}
    ]


def test_semeval14_keeps_terms_and_categories_apart():
    content = """<sentences><sentence id="1"><text>Nice tea.</text>
      <aspectTerms><aspectTerm term="tea" polarity="positive" from="5" to="8"/></aspectTerms>
      <aspectCategories><aspectCategory category="drinks" polarity="positive"/></aspectCategories>
    </sentence></sentences>"""
    term, category = (
        opinion("Nice tea.", "tea", None, "positive"),
        {"category": "drinks", "polarity": "positive"},
    )
    assert labels(content) == [[term, category]]
    assert labels(content, "--task", "acsa") == [[category]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<?xml version="1.0"?><!DOCTYPE r [<!ENTITY a "aaaa">]><Reviews>&a;</Reviews>', "entities"),
        ("<Reviews>" + "<a>" * 100_000, "levels deep"),
        (xml(sentence("Fish & chips")), "<stdin>:3: invalid XML"),
        (xml(sentence("Tea", 'target="Tea" from="x" to="3"')), "<stdin>:3: the offsets"),
        ('<?xml version="1.0"?><feed/>', "no sentence elements"),
    ],
    ids=range(5),
)
def test_bad_xml_is_refused(content, message):
    assert message in absacli("convert", input=content, status=1).err


def test_tuples():
    content = (
        "A bit dear , it is####[['it', 'price', 'NEU '], ['NULL', 'price', 'Neg'], ['lost', 'food', 'POS']]\n"
        "Rated #### here####[('Rated', 'food', 'positive', 'NULL')]\n"
    )
    first, second = absacli("convert", input=content).records
    assert tuples(first["labels"], "term", "span", "polarity") == [
        ("it", [13, 15], "neutral"),
        (None, None, "negative"),
        ("lost", None, "positive"),
    ]
    assert (second["text"], second["labels"][0]["opinion"]) == ("Rated #### here", None)


def test_a_broken_literal_is_never_run_and_shifts_no_id(tmp_path):
    lines = ["a####[]", f"b####[open({str(tmp_path / 'ran')!r}, 'w')]", "c####[['Bo's', 'x', 'POS']]"]
    content = "\n".join([*lines, "d####" + "[" * 5000, "e####[]"])
    assert "<stdin>:2: " in absacli("convert", input=content, status=1).err
    run = absacli("convert", "--rejects", tmp_path / "bad.jsonl", input=content)
    assert [record["id"] for record in run.records] == [1, 5]
    assert not (tmp_path / "ran").exists()


def test_an_escaped_emoji_is_joined_and_half_of_one_is_a_bad_line():
    line = r'Nice 🍕####[["\ud83c\udf55", "food", "positive"]]'
    assert labels(line) == [[opinion("Nice 🍕", "🍕", "food", "positive")]]
    assert (
        "<stdin>:1: a string holds half"
        in absacli("convert", input=line.replace(r"\udf55", ""), status=1).err
    )


def test_aste_and_acos_count_tokens():
    text = "Soft bed sheets , noisy fridge"
    first = opinion(text, "bed sheets", None, "positive", opinion="Soft")
    assert labels(f"{text}####[([1, 2], [0], 'POS')]") == [[first]]
    assert labels(f"{text}\t1,3 ROOM#BED 2 0,1\t-1,-1 ROOM#NOISE 0 -1,-1\n") == [
        [first | {"category": "ROOM#BED"}, opinion(text, None, "ROOM#NOISE", "negative", opinion=None)]
    ]
    assert "the text has 6" in absacli("convert", input=f"{text}####[([9], [0], 'POS')]", status=1).err


def test_aste_is_written_with_its_spans_on_token_edges():
    text = "Soft pillows, noisy fridge."
    pairs = [("pillows", "Soft", "positive"), ("fridge", "noisy", "negative")]
    record = {"text": text, "labels": [opinion(text, t, None, p, opinion=o) for t, o, p in pairs]}
    run = absacli("convert", "--to", "aste", input=[record])
    assert run.out == "Soft pillows , noisy fridge .####[([1], [0], 'POS'), ([4], [3], 'NEG')]\n"
    assert "spacing (1)" in run.err


def test_labels_as_lists(tmp_path):
    rows = [
        {"id": 0, "text": "Hi.", "labels": []},
        {"id": 1, "text": "Good tea.", "labels": [["drinks", "positive", "tea"]]},
    ]
    records = absacli("convert", saved(tmp_path / "train.json", rows)).records
    assert records[1]["labels"] == [opinion("Good tea.", "tea", "drinks", "positive")]
    assert absacli("convert", "--to", "labels", input=records).records == rows


def test_dimabsa_in_and_a_valid_submission_out():
    quad = {"Aspect": "tea", "Category": "DRINKS#QUALITY", "Opinion": "NULL", "VA": "7.12#6.50"}
    rows = [
        {"ID": "a", "Text": "Hi", "Quadruplet": []},
        {"ID": "b", "Text": "More tea", "Quadruplet": [quad]},
    ]
    records = absacli("convert", input=rows).records
    made = opinion("More tea", "tea", "DRINKS#QUALITY", opinion=None, valence=7.12, arousal=6.5)
    assert records[1] == {"id": "b", "text": "More tea", "labels": [made]}
    records[1]["labels"].append(made | {"valence": 3})
    run = absacli("convert", "--to", "dimabsa", input=records)
    assert run.records == rows and "repeated tuples (1)" in run.err
    assert labels([{"ID": "c", "Text": "tea, tea", "Aspect": ["tea", "tea"]}]) == [
        [{"term": "tea", "span": [0, 3]}, {"term": "tea", "span": [5, 8]}]
    ]


def test_pyabsa_joins_a_sentences_aspects():
    content = "The $T$ cost $5, the cake $$$.\ntea\nPositive\nThe tea cost $5, the $T$ $$$.\ncake\n-1\n"
    (record,) = absacli("convert", input=content).records
    text = "The tea cost $5, the cake $$$."
    assert record["text"] == text
    assert record["labels"] == [
        opinion(text, "tea", None, "positive"),
        opinion(text, "cake", None, "negative"),
    ]


def test_setfit_counts_occurrences_from_zero():
    row = {"text": "soup hot, soup cold", "span": "soup", "label": "negative", "ordinal": 1}
    expected = [[{"term": "soup", "span": [10, 14], "polarity": "negative"}]]
    assert (
        labels([row])
        == labels('text,span,label,ordinal\n"soup hot, soup cold",soup,negative,1\n')
        == expected
    )


def test_a_label_studio_export():
    def region(id, start, end, text, label):
        return {
            "id": id,
            "type": "labels",
            "value": {"start": start, "end": end, "text": text, "labels": [label]},
        }

    result = [
        region("a", 5, 8, "Tea", "Negative"),
        region("b", 13, 17, "weak", "Opinion"),
        {"type": "relation", "from_id": "b", "to_id": "a"},
    ]
    text, cancelled = "😀😀 Tea was weak", {"was_cancelled": True, "result": []}
    tasks = [
        {
            "id": 4,
            "annotations": [{"result": result}, cancelled],
            "predictions": [12],
            "data": {"said": text},
        },
        {"id": 5, "annotations": [cancelled], "data": {"said": "Skipped"}},
    ]
    assert absacli("convert", input=json.dumps(tasks, indent=1)).records == [
        {"id": 4, "text": text, "labels": [opinion(text, "Tea", None, "negative", opinion="weak")]},
        {"id": 5, "text": "Skipped"},
    ]


def test_one_broken_line_does_not_change_the_format(tmp_path):
    good = "Good tea.####[['tea', 'drinks', 'positive']]\n"
    source = saved(tmp_path / "in.txt", good + "Bad.####[[['NULL', 'drinks', 'negative']]\n" + good)
    assert [r["id"] for r in absacli("convert", source, "--rejects", tmp_path / "bad").records] == [1, 3]
