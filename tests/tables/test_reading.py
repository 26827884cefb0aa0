import io
from datetime import date, datetime

import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gvpnet.errors import InputError
from gvpnet.tables import body
from gvpnet.tables.options import ReadOptions
from gvpnet.tables.reading import read_table

CLEAN = "width,höhe,y\n1.5,1200.25,3\n2.25,-3.5,4\n4,0.125,12\n"
EXPECTED = {"width": [1.5, 2.25, 4], "höhe": [1200.25, -3.5, 0.125], "y": [3, 4, 12]}
HEADER, ROWS = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "data [1].csv"

    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, ReadOptions(**options))

    return read


def values(table):
    assert not table.faults
    return table.frame.to_dict(as_series=False)


SAME = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "decomposed": CLEAN.replace("ö", "o\u0308"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "decimal commas below a title": "Messung 3, Halle 2\n\n" + GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200"),
    "thousands spaces": GERMAN.replace("1200", "1\u00a0200"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "aligned": "  width     höhe   y\n    1.5  1200.25   3\n   2.25     -3.5   4\n 4  0.125  12\n",
    "commented names": "# run 7\n# " + CLEAN.replace(",", " "),
    "commented names with commas": "# " + CLEAN,
    "fortran": CLEAN.replace("1200.25", "1.20025D+03"),
    "stray spaces": CLEAN.replace(",", " , "),
    "title": "Results of run 7\n\n" + CLEAN,
    "padded title": "Results,,\n,,\n" + CLEAN,
    "details": "Exported,2024-01-31\nRows,3\n\n" + CLEAN,
    "sep line": "sep=;\n" + GERMAN,
    "comments": "# a, b, c\n" + CLEAN.replace("2.25", "# again, slower, warm\n2.25"),
    "fence": "```csv\n" + CLEAN + "```\n",
    "units": f"{HEADER}\nmm,mm,kg\n{ROWS}",
    "group titles": "size,,result\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "last separator": CLEAN.replace("\n", ",\n"),
    "row labels": f",{HEADER}\n" + "".join(f"{i},{r}\n" for i, r in enumerate(ROWS.split())),
    "totals": CLEAN + "Total,1196.875,19\n",
    "minus sign": CLEAN.replace("-", "\u2212"),
    "brackets": CLEAN.replace("-3.5", "(3.5)"),
    "unit in cells": f"{HEADER}\n" + ROWS.replace("\n", " kg\n"),
    "padding": CLEAN.replace("\n", "\0\n"),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_clean_table(read, form):
    assert values(read(SAME[form])) == EXPECTED


@given(
    st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 2), min_size=1),
    st.sampled_from([",", "\t", "   ", " , "]),
)
def test_floats_keep_every_bit(read, rows, separator):
    text = f"a{separator}b\n" + "".join(f"{a!r}{separator}{b!r}\n" for a, b in rows)
    assert read(text).frame.rows() == rows


def test_a_clean_file_goes_through_polars(read, monkeypatch):
    monkeypatch.delattr(body, "_read_records")
    assert values(read("A title\n" + CLEAN + "\n")) == EXPECTED


def test_types_come_from_all_rows(read):
    table = read("a,b\n" + "1,2\n" * 500 + "1.5,oops\n")
    assert table.frame["a"][-1] == 1.5
    with pytest.raises(InputError, match="line 502, column 'b': 'oops' is not a number"):
        table.numbers(["b"])


def test_text_booleans_dates_and_gaps_are_typed(read):
    table = read(
        "name,ok,day,at,x\nNone,TRUE,31/01/2024,2024-01-31 08:30,n/a\n"
        '"a, b",false,01/02/2024,2024-02-01,2\n,,,,#N/A\nc,yes,,,3\n'
    )
    assert values(table) == {
        "name": ["None", "a, b", "c"],
        "ok": [True, False, True],
        "day": [date(2024, 1, 31), date(2024, 2, 1), None],
        "at": [datetime(2024, 1, 31, 8, 30), datetime(2024, 2, 1), None],
        "x": [None, 2, 3],
    }


def test_a_spreadsheet_error_is_not_a_comment(read):
    assert values(read("a,b\n1,2\n#N/A,3\n4,5\n")) == {"a": [1, None, 4], "b": [2, 3, 5]}


def test_one_column_and_one_row(read):
    assert values(read("flow rate\n1.5\n2\n")) == {"flow rate": [1.5, 2]}
    assert values(read("a,b\n1,2\n")) == {"a": [1], "b": [2]}


@pytest.mark.parametrize(
    ("text", "message", "option", "expected"),
    [
        ("a;b\n1,234;1\n2,500;2\n", "line 2.*--decimal", {"decimal": ","}, [1.234, 2.5]),
        ("a;b\n1.234;1\n2.500;2\n", "line 2.*--decimal", {"decimal": ","}, [1234, 2500]),
        ('a,b\n7,1\n"2,500",2\n', "line 3.*--decimal", {"decimal": "."}, [7, 2500]),
        ("a,b\nm,s\n1,2\n3,4\n", "line 1 and line 2.*--header-line", {"header_line": 1}, [1, 3]),
        ("1,2\n3,4\n", "line 1.*--header-line 0", {"header_line": 0}, [1, 3]),
        ("a:b\n1:2\n3:4\n", "--separator", {"separator": ":"}, [1, 3]),
    ],
)
def test_an_ambiguous_file_names_the_flag_that_settles_it(read, text, message, option, expected):
    with pytest.raises(InputError, match=message):
        read(text).numbers(["a"])
    assert read(text, **option).frame.to_series().to_list() == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,a\n1,2\n", "2 columns are called 'a'"),
        ("a,b\n1,2\n3,4\n5,6,7\n8,9\n", "line 4 has 3 fields"),
        ("a b\n1 2\n3 4\n5\n8 9\n", "line 4 has 1 fields"),
        ("t\n\na,b\n1,2\n\n-inf,3\n", "line 6, column 'a': the value is infinite"),
        ('a,b\n1,"x\ny"\n,z\n2,w\n', "line 4, column 'a': the value is missing"),
        ("a;b\n1,5;1\n2.5;2\n3,5;3\n", "line 3.*decimal mark"),
        ("a,b\n2,1\n10²,2\n3,3\n", "line 3.*not a number"),
        ("a,Na,K\noops,1,2\n3,4,5\n6,7,8\n", "line 2, column 'a': 'oops' is not a number"),
        ("a,b\nred,1\nblue,2\n", "line 2, column 'a': 'red' is text"),
        ("a,b\n01/02/2024,1\n03/04/2024,2\n", "day or the month first"),
        ("aa,b\n1,2\n", "Did you mean 'aa'"),
        (b"PAR1 and no more", "damaged Parquet"),
        (b"PK\x03\x04 and no more", "workbook"),
    ],
)
def test_bad_input_names_its_place(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content).numbers(["a"])


@given(st.binary(max_size=60) | st.text('a1,;."# \n\r-', max_size=40))
def test_any_content_gives_a_table_or_a_message(read, content):
    try:
        table = read(content)
    except InputError:
        return
    assert table.locate(table.frame.height - 1).startswith("line ")


def test_names_match_in_any_case_and_are_never_patterns(read):
    frame = read("Flow_Rate,*,^a$\n1,2,3\n").numbers(["^a$", "*", "flow rate"])
    assert frame.to_dict(as_series=False) == {"^a$": [3], "*": [2], "flow rate": [1]}


def test_parquet(read):
    file = io.BytesIO()
    pl.DataFrame({"a": [1, None], "b": [1, 2]}).write_parquet(file)
    table = read(file.getvalue())
    assert table.numbers(["b"]).rows() == [(1.0,), (2.0,)]
    with pytest.raises(InputError, match="row 2, column 'a'"):
        table.numbers(["a"])


def test_workbook(read):
    book = openpyxl.Workbook()
    for row in [["A title"], [], ["a", "b", "c"], [1.234, "1,5", 7], [2, "2,5"]]:
        book.active.append(row)
    book.create_sheet("Notes").append(["Runs", 2])
    file = io.BytesIO()
    book.save(file)
    with pytest.raises(InputError, match="--sheet"):
        read(file.getvalue())
    table = read(file.getvalue(), sheet="Sheet")
    assert values(table) == {"a": [1.234, 2], "b": [1.5, 2.5], "c": [7, None]}
    assert table.locate(1) == "row 5"
