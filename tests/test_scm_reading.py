"""One confusion matrix, saved in the ways that people save them."""

import re

import numpy as np
import pandas as pd
import pytest

from helpers import scm

COUNTS = [[3, 1, 0], [0, 2, 1], [2, 0, 4]]
CELLS = [(s, r, n) for s, row in zip("abc", COUNTS) for r, n in zip("abc", row)]
LONG = "".join(f"{s},{r},{n}\n" for s, r, n in CELLS)
TRIALS = "".join(f"7,{s},{r},0.5\n" * n for s, r, n in CELLS)
SAME = {
    "wide": ",a,b,c\na,3,1,0\nb,0,2,1\nc,2,0,4",
    "columns in another order and case": "stimulus,C,A,B\na,0,3,1\nb,1,0,2\nc,4,2,0",
    "title, totals and blanks": (
        "Study 1\n\n;a;b;c;Total\na;3;1;;4\nb;;2;1;3\nc;2;-;4;6\nTotal;5;3;5;13\n\nNote: pilot"
    ),
    "captions": ",,Response,,\n,,a,b,c\nStimulus,a,3,1,0\n,b,0,2,1\n,c,2,0,4",
    "captions in one row": "Stimulus,Response,,\n,a,b,c\na,3,1,0\nb,0,2,1\nc,2,0,4",
    "from pandas": "response,a,b,c\nstimulus,,,\na,3,1,0\nb,0,2,1\nc,2,0,4",
    "from R's write.table": "a\tb\tc\na\t3\t1\t0\nb\t0\t2\t1\nc\t2\t0\t4",
    "from R, with a title": "Pilot\na,b,c\na,3,1,0\nb,0,2,1\nc,2,0,4",
    "totals with no name": ",a,b,c,\na,3,1,0,4\nb,0,2,1,3\nc,2,0,4,6\n,5,3,5,13",
    "labels on the right": "c,b,a,stimulus\n0,1,3,a\n1,2,0,b\n4,0,2,c",
    "no row labels": "Pilot\na,b,c\n3,1,0\n0,2,1\n2,0,4",
    "long": "Study 1\nStimulus,Response,Count\n" + LONG + "Total,,13",
    "long, response first": "n,resp,stim\n" + "".join(f"{n},{r},{s}\n" for s, r, n in CELLS if n),
    "long, other names": "father,son,Freq\n" + LONG,
    "trials": "person,stimulus,response,rt\n" + TRIALS,
    "trials in mixed case": "id,stimulus,response,rt\n" + TRIALS.replace("c,a", "C,A", 1).strip(),
}


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        (tmp_path / "counts.csv").write_text(text, encoding="utf-8")
        return scm.read(tmp_path / "counts.csv", **options)

    return read_text


@pytest.mark.parametrize("layout", SAME)
def test_layouts_give_the_same_counts(read, layout):
    table = read(SAME[layout])
    assert table.to_numpy().tolist() == COUNTS
    assert list(table.index.str.lower()) == list(table.columns.str.lower()) == list("abc")


@pytest.mark.parametrize("layout", SAME)
def test_numbers_as_labels(read, layout):
    text = re.sub(r"\b[abcABC]\b", lambda label: str(" abc".index(label[0].lower())), SAME[layout])
    assert read(text).to_numpy().tolist() == COUNTS


def test_a_workbook_with_margins(tmp_path):
    trials = pd.DataFrame([(s, r) for s, r, n in CELLS for _ in range(n)], columns=["s", "r"])
    crossed = pd.crosstab(trials.s, trials.r, margins=True)
    crossed.to_excel(tmp_path / "counts.xlsx", startrow=2, startcol=1)
    assert scm.read(tmp_path / "counts.xlsx").to_numpy().tolist() == COUNTS
    assert scm.fit(crossed).counts.to_numpy().tolist() == COUNTS
    assert scm.tabulate(trials, stimulus="s", response="r").to_numpy().tolist() == COUNTS


@pytest.mark.parametrize("text", ["3,1,0\n0,2,1\n2,0,4", "9,1,2\n1,8,2\n2,1,7"])
def test_bare_numbers(read, text):
    np.testing.assert_array_equal(read(text), np.loadtxt(text.splitlines(), delimiter=","))


def test_labels_may_be_the_usual_names_of_columns(read):
    assert read(",target,choice\ntarget,9,1\nchoice,2,8").to_numpy().tolist() == [[9, 1], [2, 8]]


def test_case_counts_where_it_tells_stimuli_apart(read):
    assert read(",o,O\nO,1,8\no,9,2").to_numpy().tolist() == [[8, 1], [2, 9]]


@pytest.mark.parametrize("written", ["2.602", "2,602", "2 602", "2.602E+03"])
def test_thousands(read, written):
    assert read(f";a;b\na;{written};5\nb;3;40").iloc[0, 0] == 2602


def test_several_tables_are_never_pooled_unasked(read):
    text = "stimulus,response,count,noise\n"
    text += LONG.replace("\n", ",low\n") + LONG.replace("\n", ",high\n")
    with pytest.raises(ValueError, match="vary: noise"):
        read(text)
    assert read(text, where={"noise": "high"}).to_numpy().tolist() == COUNTS
    np.testing.assert_array_equal(read(text, pool=True), 2 * np.array(COUNTS))


def test_a_stimulus_that_is_never_a_response_is_kept_and_named(read):
    with pytest.warns(UserWarning, match="d is a stimulus but never"):
        assert read("stimulus,response,count\n" + LONG + "d,a,1").shape == (4, 4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (",a,b,x\na,3,1,0\nb,0,2,1\nc,2,0,4", r"\(rows\): c; .*\(columns\): x"),
        (",a,b,Total\na,3,1,5\nb,0,2,2", "not the sum"),
        (",a,b\na,3,many\nb,0,2", "row a, column b: 'many'"),
        ("stimulus,response\na,a\nb,\nb,b", "response is missing in row 3"),
        ("id,stimulus,response\n1,a,a\n,b,a\n2,b,b", "id is missing in row 3"),
        ("stimulus,response\na,a\nb,timeout\nb,b\nb,b", "timeout"),
        ("stimulus,response,times\n" + LONG, "count="),
        ("shown,said,times\n" + LONG, "stimulus= and response="),
        (",a,b,c\n1,3,1,0\n2,0,2,1\n3,2,0,4\n4,1,1,1", "not the sum"),
        (LONG, "stimulus= and response="),
        ("\n\n", "empty"),
    ],
)
def test_what_cannot_be_read_is_named(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)
