"""Files as people save them."""

import csv
import gzip
import io
import json

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from likewise_formats import limits, safe_csv
from likewise_formats.answers import AnswerRow, read_answers, write_answers
from likewise_formats.errors import FormatError

ROWS = [
    ["id", "title", "image", "tags"],
    ["0042", 'Théière, 8" haute', "pics/t.jpg", "Grès|thé"],
    ["3.10", "Bol", "pics/b.jpg", ""],
    ["NULL", "Plat\ncreux", "pics/p.jpg", "grès"],
]
CLEAN = [
    ("0042", 'Théière, 8" haute', ["pics/t.jpg"], ["Grès", "thé"]),
    ("3.10", "Bol", ["pics/b.jpg"], []),
    ("NULL", "Plat\ncreux", ["pics/p.jpg"], ["grès"]),
]
quick = settings(
    derandomize=True,
    max_examples=80,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


def delimited(rows=ROWS, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
SAVED_AS = {
    "semicolons, Windows-1252": delimited(delimiter=";").encode("cp1252"),
    "tabs, UTF-16": delimited(delimiter="\t").encode("utf-16"),
    "UTF-16 with no mark": delimited().encode("utf-16-be"),
    "byte-order mark, all quoted": delimited(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "pipes": delimited(delimiter="|"),
    "old Mac lines": delimited().replace("\r\n", "\n").replace("\n", "\r"),
    "sep line": "sep=;\n" + delimited(delimiter=";"),
    "title rows": 'Stock; "spring\n\nName,Ann\n' + delimited(),
    "empty rows and columns": delimited([["", *r, ""] for row in ROWS for r in (row, [" "] * 4)]),
    "header spelling": delimited([[" SKU", "Product Name", "Image_URL ", "TAGS"], *ROWS[1:]]),
    "Windows paths": delimited().replace("pics/", "pics\\"),
    "joined files": delimited(ROWS[:2]) + "\ufeff" + delimited([ROWS[0], *ROWS[2:]]),
    "total row": delimited([*ROWS, ["", "Total: 3"]]),
    "ids kept as text for Excel": delimited().replace("0042", '="0042"'),
    "NUL padding": delimited().replace("Bol", "Bol\0\0"),
    "gzip": gzip.compress(delimited().encode()),
    "zip": {"export/feed.csv": delimited()},
    "xlsx": saved(workbook(Notes=[["Read me"]], Stock=[["Spring"], [], *ROWS])),
    "gzipped xlsx": gzip.compress(saved(workbook(Stock=ROWS))),
    "xlsx in a zip": {"feed.xlsx": saved(workbook(Stock=ROWS))},
    "JSON Lines": "# export\n" + "\n\n".join(map(json.dumps, RECORDS)).replace('"3.10"', "3.10"),
    "JSON array": json.dumps(RECORDS, indent=2),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_gives_what_the_clean_file_gives(read, how):
    assert [(p.id, p.title, p.images, p.tags) for p in read(SAVED_AS[how])] == CLEAN


def test_an_accent_far_down_decides_the_encoding(read):
    text = "id,image\n" + f"a,{'x' * 2000}.jpg\n" * 600 + "é,b.jpg\n"
    assert read(text.encode("cp1252"))[-1].id == "é"


@pytest.mark.parametrize(
    ("title", "encoding"),
    [
        ("Чайник", "cp1251"),
        ("急須です", "shift_jis"),
        ("Théière", "mac_roman"),
        ("Biały", "cp1250"),
    ],
)
def test_another_code_page_is_not_guessed(read, title, encoding):
    data = f"id,image,title\n1,a.jpg,x\n2,b.jpg,{title}\n".encode(encoding)
    with pytest.raises(FormatError, match=r"line 3.*--encoding"):
        read(data)
    assert read(data, encoding=encoding)[1].title == title


@pytest.mark.parametrize("title", ["Théière", "Perché", "Mug 5 €", "Lycra® top", "Bañador", "Piña"])
def test_one_western_word_is_read_as_western(read, title):
    data = f"id,image,title\n1,a.jpg,x\n2,b.jpg,{title}\n".encode("cp1252")
    assert read(data)[1].title == title


def test_json_numbers_stay_as_written(read):
    text = '{"id": 1e3, "image": "a", "title": NaN},\n{"id": 0.00000010, "image": "b"}'
    assert [(p.id, p.title) for p in read(text)] == [("1e3", ""), ("0.00000010", "")]


def test_quotes_in_tsv_are_text(read):
    text = 'id\ttitle\timage\n1\t"Big" jug\ta.jpg\n2\t"Odd jug\tb.jpg\n3\t9" jug\tc.jpg\n'
    text = text.replace('9" jug', '9" x 4" jug')
    assert [p.title for p in read(text)] == ['"Big" jug', '"Odd jug', '9" x 4" jug']


def test_spreadsheet_numbers_read_as_shown(read):
    book = workbook(
        Stock=[["id", "image"], [42, "a"], [3.1, "b"], [4006381333931, "c"], [7.0, "d"]]
    )
    book["Stock"]["A2"].number_format = "0000"
    book["Stock"]["A3"].number_format = "0.00"
    assert [p.id for p in read(saved(book))] == ["0042", "3.10", "4006381333931", "7"]


def test_two_likely_sheets_need_a_choice(read):
    data = saved(workbook(Old=ROWS[:2], New=ROWS))
    with pytest.raises(FormatError, match=r"'Old', 'New'.*--sheet"):
        read(data)
    assert len(read(data, sheet="new")) == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("Prices\nsku,price\n1,2\n", r"line 2 has no image column.*--image-column"),
        ('id,image\n"a\nb",x\n2,b.jpg,wool\n', r"line 4 has 3 cells.*--delimiter"),
        ('id,image,tags\n1,a.jpg,x\n2,b.jpg,"red, wo', "line 3 opens a quote"),
        ("id,ID,image\n1,2,a\n", "line 1 has two columns named"),
        ("id,image\né,a\n".encode() + "é,b\n".encode("cp1252"), r"line 3.*--encoding"),
        ('{"id": 1, "image": "a"}\n{"id": 2,\n{"id": 3}\n', "line 2 is not valid JSON"),
        ('{"id": 1, "image": "a"}\n{"id": ' + "[" * 50_000, "line 2 nests too deeply"),
        ("<rss><item>\n<title>A & B</title></item></rss>", "line 2 is not valid XML"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><rss><item>&b;</item></rss>', "entity"),
        ('<!DOCTYPE a [<!ENTITY b SYSTEM "feed">]><rss><item>&b;</item></rss>', "entity"),
        ("<a>" * 100, "nest deeper"),
        ("<!DOCTYPE html><html>Sign in</html>", "web page"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), r"\.xls"),
        (bytes(range(1, 256)) * 4, "not a zip"),
        (gzip.compress(delimited().encode())[:-20], "truncated"),
        (saved(workbook(Stock=ROWS))[:-200], "truncated"),
        ("id,image\n1," + "x" * (limits.CELL_CHARACTERS + 1), "line 2 has a cell longer"),
        ("id,image\n1,a\n" + "," * (limits.LINE_CHARACTERS + 99_999), "line 3 is longer"),
        (gzip.compress(b"id,image\n" + b"1,a\n" * 10_000_000), "expands"),
        ({"feed.csv": b"id,image\n" + b"1,a\n" * 10_000_000}, "expands"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "binary",
)
def test_refusals_name_line_cause_and_fix(read, content, message):
    with pytest.raises(FormatError, match=message):
        read(content)


def test_row_limit(read, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 2)
    with pytest.raises(FormatError, match="limit of 2 rows"):
        read(delimited())


@quick
@given(
    st.sampled_from(sorted(k for k, v in SAVED_AS.items() if not isinstance(v, dict))), st.data()
)
def test_damage_is_only_ever_a_format_error(read, how, draw):
    content = SAVED_AS[how]
    data = bytearray(content.encode() if isinstance(content, str) else content)
    at = draw.draw(st.integers(0, len(data)))
    data[at : at + draw.draw(st.integers(0, 3))] = draw.draw(st.binary(max_size=3))
    try:
        assert all(product.id or product.problem for product in read(bytes(data)))
    except FormatError as error:
        assert "feed: " in str(error)


def test_answers_as_people_save_them(save):
    text = "Round 1\n Far;ANCHOR;near;secs;Outcome\n007;é;b;1,5;\n\nx;y;z;2; Tie\n"
    assert list(read_answers(save(text.encode("cp1252")))) == [
        AnswerRow(3, "é", "b", "007", "", False),
        AnswerRow(5, "y", "z", "x", "", True),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("anchor,left,right\na,b,c\n", "line 1 has no column 'near'"),
        ("anchor,near,far,outcome\na,b,c,\na,b,c,far\n", "line 3 has the outcome 'far'"),
    ],
)
def test_a_bad_answer_file_gives_no_row(save, text, message):
    with pytest.raises(FormatError, match=message):
        next(read_answers(save(text)))


ids = st.text("'=+-@\",;\t\n a0é#`", min_size=1, max_size=6).map(str.strip).filter(bool)


@quick
@given(st.lists(st.tuples(ids, ids, ids, ids, st.booleans()), max_size=4))
def test_answers_round_trip_and_hold_no_formula(tmp_path, rows):
    path = tmp_path / "answers.csv"
    assert write_answers(path, [AnswerRow(0, *row) for row in rows]) == len(rows)
    assert [answer[1:] for answer in read_answers(path)] == rows
    with path.open(newline="", encoding="utf-8") as file:
        assert not any(c.lstrip().startswith(tuple("=+-@")) for r in csv.reader(file) for c in r)


def test_numbers_are_not_escaped():
    file = io.StringIO()
    safe_csv.write_rows(file, ["id", "score"], [["-1", -0.5]])
    assert file.getvalue() == "id,score\r\n'-1,-0.5\r\n"
