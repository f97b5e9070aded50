import csv
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import tables

CLEAN = pd.DataFrame({"name": ["Zoë, A", "Briñol"], "score": [1234.5, -0.25], "n": [3, 40]})


@pytest.fixture
def saved(tmp_path):
    def save(content, encoding="utf-8"):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return path

    return save


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        page = book.create_sheet(name)
        for row in rows:
            page.append(row)
    book.save(content)
    return content.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "content",
    [
        'name,score,n\n"Zoë, A",1234.5,3\nBriñol,-0.25,40',
        "name;score;n\r\nZoë, A;1.234,5;3\r\nBriñol;-0,25;40\r\n",
        "name\tscore\tn\rZoë, A\t1\xa0234,5\t3\rBriñol\t–,25\t40\r",
        'name,score,n\n"Zoë, A","1234,5",3\nBriñol,"-0,25",40\n',
        "sep=|\nname|score|n\nZoë, A|1'234.5|3\nBriñol|-2.5E-1|40.0\n",
        'Scores\nBy:,me\n\n,name, score ,n,\n,"Zoë, A", "1,234.5",3,\n,,,,\n,Briñol,-.25,40,\n',
    ],
)
def test_locales_and_layouts_give_the_same_table(saved, content, encoding):
    pd.testing.assert_frame_equal(tables.read(saved(content, encoding)), CLEAN)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("χ²", "utf-8"),
        ("Łąka Żółć", "cp1250"),
        ("Иванов Пётр", "cp1251"),
        ("山田太郎 テスト", "cp932"),
    ],
)
def test_short_files_in_other_scripts(saved, name, encoding):
    assert tables.read(saved(f"name;p\n{name};0,01\n", encoding))["name"][0] == name


def test_a_workbook_is_known_by_its_content(saved):
    path = saved(workbook(data=[["A title"], [], list(CLEAN), *CLEAN.to_numpy().tolist()]))
    pd.testing.assert_frame_equal(tables.read(path), CLEAN)
    assert tables.cells(path)[3][:3] == ["Zoë, A", "1234.5", "3"]
    assert list(tables.numbered(path).index) == [4, 5]


def test_a_workbooks_numbers_ignore_the_decimal_mark_of_its_text(saved):
    assert list(tables.read(saved(workbook(a=[["x"], [1.234], ["0,5"]])))["x"]) == [1.234, 0.5]


def test_one_of_several_sheets_must_be_named(saved):
    path = saved(workbook(first=[["x"], [1]], second=[["x"], [2]]))
    assert tables.read(path, sheet="second")["x"][0] == 2
    for sheet in (None, "third"):
        with pytest.raises(ValueError, match="sheet must name.*'second'"):
            tables.read(path, sheet)


def test_an_ambiguous_number_follows_its_file_or_stops(saved):
    assert tables.read(saved("a;b\n1,234;0,5\n"))["a"][0] == 1.234
    assert tables.read(saved("a;b\n1,234;0.5\n"))["a"][0] == 1234
    assert tables.read(saved("a,b\n1.234,5\n"))["a"][0] == 1.234
    path = saved("a;b\n1.234;5\n")
    with pytest.raises(ValueError, match="decimal="):
        tables.read(path)
    assert tables.read(path, decimal=",")["a"][0] == 1234


def test_one_column_and_no_header(saved):
    assert list(tables.read(saved("p\n0,01\n0,5\n1\n"))["p"]) == [0.01, 0.5, 1]
    assert list(tables.read(saved("0.01\n0.5\n"))[0]) == [0.01, 0.5]


def test_an_unnamed_column_does_not_cost_the_first_row(saved):
    assert list(tables.read(saved("a,b,\n1,2,x\n3,4,y\n"))["a"]) == [1, 3]
    assert list(tables.read(saved(",a,a\nx,1,2\ny,3,4\n"))) == ["column 1", "a 2", "a 3"]


def test_missing_cells_are_nan_and_other_text_stays_text(saved):
    table = tables.read(saved("x,p,id\n1,<.001,007\nNA,0.5,010\n,0.2,011\n"))
    np.testing.assert_array_equal(table["x"], [1, np.nan, np.nan])
    assert list(table["p"]) == ["<.001", "0.5", "0.2"] and table["id"][0] == "007"


NAN = np.nan
QUALTRICS = 'id,Q1\nResponse ID,How old are you?\n"{""ImportId"":""_id""}","{""ImportId"":""Q""}"\n'


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1,\n2,\n3,5\n4,6\n5,7", {0: [1, 2, 3, 4, 5], 1: [NAN, NAN, 5, 6, 7]}),
        ("1,NA,3\n4,5,6", {0: [1, 4], 1: [NAN, 5], 2: [3, 6]}),
        ("NA;\n4;5", {0: [NAN, 4], 1: [NAN, 5]}),
        ("2024-01-02,5\n2024-01-03,6", {0: ["2024-01-02", "2024-01-03"], 1: [5, 6]}),
        ("id,x,\n1,5,late\n2,6,ill", {"id": [1, 2], "x": [5, 6], "column 3": ["late", "ill"]}),
        (
            "id,x,\nA,no,ill\nB,6,ok",
            {"id": ["A", "B"], "x": ["no", "6"], "column 3": ["ill", "ok"]},
        ),
        ("id,x,\nA,NA,ill\nB,6,ok", {"id": ["A", "B"], "x": [NAN, 6], "column 3": ["ill", "ok"]}),
        ("Day,2024-01-02\n\nid,x,note\nA,1,ok", {"id": ["A"], "x": [1], "note": ["ok"]}),
        ("Person,12,\na,b,c\n1,2,3", {"a": [1], "b": [2], "c": [3]}),
        ("Title,,\n,a,b\n0,x,y", {"column 1": [0], "a": ["x"], "b": ["y"]}),
        ("id,x\nA,\nB,6", {"id": ["A", "B"], "x": [NAN, 6]}),
        ("id,NA,PA\n1,2,3", {"id": [1], "NA": [2], "PA": [3]}),
        ("Title,\nid,group\nA,b", {"id": ["A"], "group": ["b"]}),
        ("Pilot, wave one\na,b,c\n1,2,3", {"a": [1], "b": [2], "c": [3]}),
        ("Person,12\n\na,b,c\n1,2,3", {"a": [1], "b": [2], "c": [3]}),
        (",name\n0,Ann", {"column 1": [0], "name": ["Ann"]}),
        ("a,a,a 2\n1,2,3", {"a 1": [1], "a 2 2": [2], "a 2 3": [3]}),
        ("0,5\n1\n0,7", {0: [0.5, 1, 0.7]}),
        ("x y\n1 200\n2  3.5\n", {"x": [1, 2], "y": [200, 3.5]}),
        ("x y\n0,5 0,7\n", {"x": [0.5], "y": [0.7]}),
        ("reaction time\n1 200\n950\n1 100", {"reaction time": [1200, 950, 1100]}),
        (
            "id\n12345678901234567\n12345678901234568",
            {"id": ["12345678901234567", "12345678901234568"]},
        ),
        ("x\n5²\n3", {"x": ["5²", "3"]}),
        ("rt,key\nNone,None\n.,left\n0.5,.", {"rt": [NAN, NAN, 0.5], "key": ["None", "left", "."]}),
        (QUALTRICS + "R_1,23\nR_2,31", {"id": ["R_1", "R_2"], "Q1": [23, 31]}),
    ],
)
def test_no_row_or_digit_is_lost(saved, content, expected):
    np.testing.assert_equal(tables.read(saved(content)).to_dict("list"), expected)


@pytest.mark.parametrize(
    ("content", "argument", "shapes"),
    [
        ("0,5\n0,7", "delimiter", {",": (2, 2), ";": (2, 1)}),
        ("x y\n1 200", "delimiter", {" ": (1, 2), ";": (1, 1)}),
        ("Ann,3\nBo,4", "header", {0: (2, 2), 1: (1, 2)}),
        ("Ann,NA\nBo,4", "header", {0: (2, 2), 1: (1, 2)}),
        ("1,absent\n2,4", "header", {0: (2, 2), 1: (1, 2)}),
        ("x,\nNA,ill\n6,ok", "header", {1: (2, 2), 2: (1, 2)}),
        ("Ann,3,\nBo,absent,ill\nCy,4,ok", "header", {0: (3, 3), 2: (1, 3)}),
        ("1,\nabsent,ill\n3,5", "header", {0: (3, 2), 2: (1, 2)}),
        ('a,b\n"1,234",5', "decimal", {".": (1, 2), ",": (1, 2)}),
    ],
)
def test_two_readings_are_named_and_either_can_be_had(saved, content, argument, shapes):
    with pytest.raises(ValueError, match=f"could be.*{argument}="):
        tables.read(saved(content))
    for choice, shape in shapes.items():
        assert tables.read(saved(content), **{argument: choice}).shape == shape


def test_the_decimal_mark_settles_one_column_or_two(saved):
    assert list(tables.read(saved("0,5\n0,7"), decimal=",")[0]) == [0.5, 0.7]
    assert list(tables.read(saved("0,5\n0,7"), decimal=".")[1]) == [5, 7]


@pytest.mark.parametrize(("name", "encoding"), [("Paweł", "cp1250"), ("Zoë", "mac-roman")])
def test_a_named_encoding_reads_as_typed_or_refuses(saved, name, encoding):
    path = saved(f"name,x\n{name},1\n", encoding)
    assert tables.read(path, encoding=encoding)["name"][0] == name
    with pytest.raises(ValueError, match="utf-8"):
        tables.cells(path, encoding="utf-8")
    assert tables.cells(saved(name, "utf-8-sig"), encoding="utf-8") == [[name]]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(st.sampled_from(["", "NA", "3", "0.5", "late"]), min_size=3, max_size=3)),
    st.sampled_from(["", "id,x,y\n", "id,x,,\n", "Title\n\nid,x,y\n"]),
)
def test_every_numbered_row_is_kept_or_the_doubt_is_named(rows, top):
    lines = [",".join([str(at), *row[: 2 + (",," in top)]]) for at, row in enumerate([*rows, "12"])]
    try:
        table = tables.pasted(top + "\n".join(lines))
    except ValueError as error:
        assert not top and "could be" in str(error)
    else:
        assert list(table.iloc[:, 0]) == list(range(len(lines)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ('a,b\n"x,1\ny,2\n', "row 2: a quotation mark"),
        ("a,b\nx,0,5\ny,0,25\n", "row 2: there are more cells"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(range(256)) + bytes(500), "CSV or xlsx"),
        (workbook(a=[["x"], [1]])[:900], "CSV or xlsx"),
    ],
    ids=["empty", "header", "quote", "spilled", "old Excel", "truncated"],
)
def test_a_bad_file_names_its_cause(saved, content, cause):
    with pytest.raises(ValueError, match=cause):
        tables.read(saved(content))


def test_other_archives_missing_files_and_limits(saved, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("content.xml", "")
    with pytest.raises(ValueError, match="not a workbook"):
        tables.read(tmp_path / "a.ods")
    with pytest.raises(ValueError, match="not a file"):
        tables.read(tmp_path / "absent.csv")
    monkeypatch.setattr("helpers.tables.MOST_CELLS", 3)
    for content in ("a,b\n1,2\n", workbook(a=[["a", "b"], [1, 2]])):
        with pytest.raises(ValueError, match="limit of 3 cells"):
            tables.read(saved(content))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_a_file_can_be_written_back_as_it_was(saved, encoding):
    path = saved('Name;Note\r\nZoë Briñol;"a;b"\r\n\r\n', encoding)
    form, again = tables.format_of(path), io.StringIO()
    csv.writer(again, delimiter=form.delimiter, lineterminator=form.newline).writerows(
        tables.cells(path)
    )
    assert again.getvalue().encode(form.encoding) == path.read_bytes()


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=5),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("\t", ".")]),
)
def test_what_pandas_writes_is_read_back(tmp_path_factory, values, marks):
    path = tmp_path_factory.mktemp("table") / "data.csv"
    pd.DataFrame({"x": values, "y": 0.5}).to_csv(path, sep=marks[0], decimal=marks[1], index=False)
    assert list(tables.read(path)["x"]) == values
