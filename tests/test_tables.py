import csv
import datetime
import io
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from helpers import absacli, opinion, saved

ROWS = [
    ["id", "text", "stars"],
    ["007", 'Le café était très bon, mais "tiède"; dommage.\nÀ revoir.', "4"],
    ["008", "", "1"],
    ["009", "La crème brûlée était délicieuse.", "5"],
]
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]


def table(rows, separator=",", **options):
    csv.writer(out := io.StringIO(), delimiter=separator, **options).writerows(rows)
    return out.getvalue()


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "content",
    [
        table(ROWS).encode("utf-8-sig"),
        table(ROWS, ";").encode("cp1252"),
        table(ROWS, "|", quoting=csv.QUOTE_ALL),
        table([["ID", " Review Text ", "stars"], *ROWS[1:]], "\t").encode("utf-16"),
        "sep=;\r\n" + table(ROWS, ";"),
        "Reviews\nExported on Monday, by hand\n\n" + table(ROWS, ";"),
        table([["Reviews", "", ""], ["", "", ""], *ROWS[:2], [], ["", "", ""], *ROWS[2:]]),
        table([[*row, ""] for row in ROWS]),
        table([*ROWS, ["Total", "", "10"]]),
        f"```csv\n{table(ROWS)}```\n",
    ],
    ids=range(10),
)
def test_csv_as_people_save_it(content, tmp_path):
    assert absacli("convert", saved(tmp_path / "Reviews.CSV", content)).records == RECORDS


def test_a_piped_table_is_recognised():
    assert absacli("convert", input=table(ROWS)).records == RECORDS
    assert absacli("convert", input="Our reviews\n" + table(ROWS, ";")).records == RECORDS
    assert absacli("convert", input="who,said\nAda,The tea was far too weak\n").records[0]["who"] == "Ada"


def test_one_column_keeps_its_commas(tmp_path):
    path = saved(tmp_path / "a.csv", 'review\nGood food, bad text\n"Quoted, too"\nCheap, quick; fine\n')
    assert [r["text"] for r in absacli("convert", path).records] == [
        "Good food, bad text",
        "Quoted, too",
        "Cheap, quick; fine",
    ]


def test_unquoted_tsv_keeps_its_quotes(tmp_path):
    path = saved(tmp_path / "a.tsv", 'text\tstars\n"Fresh" fish, they said\t1\n')
    assert absacli("convert", path).records[0]["text"] == '"Fresh" fish, they said'


def test_the_text_column_is_found_only_when_it_is_plain(tmp_path):
    plain = saved(tmp_path / "a.csv", "who,said\nAda,The tea was far too weak\n")
    assert absacli("convert", plain).records == [{"id": 1, "who": "Ada", "text": "The tea was far too weak"}]
    two = saved(tmp_path / "b.csv", "key,pros,cons\nk1,The view is very fine,The bed is too hard\n")
    assert "--text-column one of ['key', 'pros', 'cons']" in absacli("convert", two, status=1).err
    (record,) = absacli("convert", two, "--text-column", "Cons", "--id-column", "key").records
    assert record == {"id": "k1", "pros": "The view is very fine", "text": "The bed is too hard"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,text\n1,fine\n2,good, but dear\n", "a.csv:3: the row has 3 cells"),
        ('id,text\n1,"never closed\n2,lost\n', "a.csv:2: a cell opens a double quote"),
        ("text,term,polarity\nNice tea,tea,meh\n", "a.csv:2: 'meh' is not a polarity"),
        ("The tea was far too weak.\nThe cake was very good.\n", "seems to have no header"),
    ],
)
def test_a_bad_table_is_named(content, message, tmp_path):
    assert message in absacli("convert", saved(tmp_path / "a.csv", content), status=1).err


def test_labelled_rows_make_one_record_wherever_they_lie():
    text = "Great pizza, rude waiter."
    rows = [
        ["Text", "Aspect", "Category", "Sentiment"],
        [text, "pizza", "FOOD", "Positive"],
        ["We came at noon.", "", "", ""],
        [text, "waiter", "SERVICE", "NEG"],
        ["Too dear.", "", "PRICE", "negative"],
    ]
    assert [record["labels"] for record in absacli("convert", input=table(rows)).records] == [
        [opinion(text, "pizza", "FOOD", "positive"), opinion(text, "waiter", "SERVICE", "negative")],
        [],
        [opinion("", None, "PRICE", "negative")],
    ]


def test_a_products_category_is_not_a_label():
    content = "text,category,sentiment\nGood lamp,Lighting,positive\n"
    assert absacli("convert", input=content).records[0]["category"] == "Lighting"
    assert absacli("convert", "--task", "acsa", input=content).records[0]["labels"] == [
        {"category": "Lighting", "polarity": "positive"}
    ]


def test_formulas_stay_text(tmp_path):
    texts = ["=1+1", "+great", "-- meh", "@staff", "'=kept", "<r>tags</r>"]
    records = [{"id": str(id), "text": text} for id, text in enumerate(texts)]
    for name in ("out.csv", "out.xlsx"):
        absacli("convert", "-o", tmp_path / name, input=records)
        assert absacli("convert", tmp_path / name).records == records
    written = [row[1] for row in csv.reader((tmp_path / "out.csv").read_text().splitlines())]
    assert written[1:5] == [f"'{text}" for text in texts[:4]]
    assert {cell.data_type for cell in openpyxl.load_workbook(tmp_path / "out.xlsx").active["B"]} == {"s"}


def test_a_workbook_as_people_save_it(tmp_path):
    rows = [["Our reviews"], [], [None, "id", "Text", "date"], [None, 7, 10, datetime.date(2026, 3, 1)]]
    path = workbook(
        tmp_path / "a.xlsx", notes=[["Comments"], ["Read me first"]], march=rows, april=ROWS[:1] + ROWS[3:]
    )
    run = absacli("convert", input=path.read_bytes())
    assert run.records == [{"id": 7, "text": "10", "date": "2026-03-01"}, RECORDS[2]]
    assert "did not read the sheets ['notes']" in run.err


def test_a_text_too_long_for_a_cell_is_not_cut(tmp_path):
    run = absacli("convert", "-o", tmp_path / "a.xlsx", input=[{"text": "a" * 40_000}], status=1)
    assert "32,767" in run.err and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (b" " * (60 << 20), "too large"),
        (b'<!DOCTYPE w [<!ENTITY a "b">]><worksheet>&a;</worksheet>', "not a readable xlsx"),
    ],
    ids=["zip bomb", "entities"],
)
def test_a_hostile_workbook_is_refused(sheet, message, tmp_path):
    clean = zipfile.ZipFile(workbook(tmp_path / "clean.xlsx", a=ROWS))
    with zipfile.ZipFile(tmp_path / "bad.xlsx", "w", zipfile.ZIP_DEFLATED) as bad:
        for name in clean.namelist():
            bad.writestr(name, sheet if name.endswith("sheet2.xml") else clean.read(name))
    assert message in absacli("convert", tmp_path / "bad.xlsx", status=1).err


def test_parquet_types(tmp_path):
    columns = {"review": ["Good tea.", None], "day": [datetime.date(2026, 3, 1), None], "stars": [4.5, 1.0]}
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "a.parquet")
    assert absacli("convert", input=(tmp_path / "a.parquet").read_bytes()).records == [
        {"id": 1, "text": "Good tea.", "day": "2026-03-01", "stars": 4.5},
        {"id": 2, "text": "", "day": None, "stars": 1.0},
    ]
    assert "not a readable Parquet" in absacli("convert", saved(tmp_path / "b.parquet", "text"), status=1).err
