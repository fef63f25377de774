"""Tables as people save them."""

import pytest

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.replay.routes import Goal, read_goals

GOALS = [Goal(instruction="the café, please", x=1.5, y=-2), Goal(instruction="7", x=0, y=1)]


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.csv", 'instruction,x,y\n"the café, please",1.5,-2\n7,0,1', "utf-8"),
        (
            "A.CSV",
            "\r\nInstruction;X;Y;\r\n\r\nthe café, please;1,5;-2;\r\n;;\r\n7;0;1",
            "utf-8-sig",
        ),
        ("a.csv", "sep=;\ny;x;instruction;radius\n-2;1.5;the café, please;\n1;0;7;3", "cp1252"),
        ("a.txt", "instruction\tx\ty\tnote\rthe café, please\t1.5\t-2\thi\r7\t0\t1", "utf-16"),
        (
            "a.yaml",
            '- {Instruction: "the café, please", x: 1.5, y: -2}\n- {instruction: 7, x: 0, y: 1}',
            "utf-8-sig",
        ),
    ],
)
def test_each_form_gives_the_same_rows(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert read_goals(tmp_path / name) == GOALS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("instruction,x,y\n", "holds no rows"),
        ("words,x,y\ngo,1,2", "no column 'instruction', only 'words'"),
        ("My goals\nwords,x,y\ngo,1,2", "no column 'instruction', only 'words'"),
        ("My goals\n\ninstruction,x,y\ngo,one,2", "line 4: x: "),
        ("instruction,x,y\nTotal,1,2", "holds no rows"),
        ("", "holds no rows"),
        ("instruction,x,X\ngo,1,2", "name each column once"),
        ("instruction,x,y\n\ngo, then stop,1,2", "line 3: it has more cells than columns"),
        ("instruction,x,y\ngo,nan,2", "line 2: x: Input should be a finite number"),
        ('instruction,x,y\n"go,1,2\nstop,1,2', "unexpected end of data"),
        ("instruction,x,y,start x\ngo,1,2,3", "both start_x and start_y"),
        ("PK\3\4\0\0", "is not text"),
        ("x" * (2**24 + 1), "limit of 16 MiB"),
    ],
    ids=range(13),
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_goals(tmp_path / "a.csv")


def read_text(tmp_path, text, encoding="utf-8"):
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    return [(goal.instruction, goal.x, goal.y) for goal in read_goals(tmp_path / "a.csv")]


WESTERN = ["café", "Küche", "salle à manger", "baño", "è in cucina", "Zoë\u2019s desk", "90° left"]
CYRILLIC = ["кухня", "иди в спальню", "найди диван", "йди до вітальні"]
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]


@pytest.mark.parametrize("english_rows", [0, 200])
@pytest.mark.parametrize(
    ("instruction", "encodings"),
    [(text, ["cp1252", *UNICODE]) for text in WESTERN]
    + [(text, ["cp1251", *UNICODE]) for text in CYRILLIC]
    + [("台所 🙂", UNICODE)],
)
def test_text_is_read_right_in_each_encoding(
    tmp_path, caplog, instruction, encodings, english_rows
):
    text = "instruction;x;y\r\n" + "find the sofa;0;0\r\n" * english_rows + f"{instruction};1;2"
    for encoding in encodings:
        caplog.clear()
        assert read_text(tmp_path, text, encoding)[-1] == (instruction, 1, 2), encoding
        assert ("was read as windows-125" in caplog.text) == (encoding not in UNICODE)


@pytest.mark.parametrize(
    "title",
    [
        "Goals",
        "Goals, by room, floor 2, east wing\nExported on Monday;;\n;;",
        '"Goals of\nthe lab";;',
        '"Lab" goals',
        "x\nInstruction",
    ],
)
def test_a_title_is_left_out_with_a_warning(tmp_path, caplog, title):
    assert read_text(tmp_path, f"{title}\ninstruction;x;y\nhall;1,5;2") == [("hall", 1.5, 2)]
    assert "line 1: left out as a title" in caplog.text


@pytest.mark.parametrize("minus", "\u2212\u2013\u2014\u2011")
def test_a_typographic_minus_is_a_minus_in_numbers_alone(tmp_path, minus):
    text = f"instruction;x;y\nhall {minus} east;{minus}1,5;{minus}2e{minus}1"
    assert read_text(tmp_path, text) == [(f"hall {minus} east", -1.5, -0.2)]


@pytest.mark.parametrize(
    "label",
    [
        "Total",
        "TOTAL:",
        "Grand total",
        "Sum",
        "Average",
        "Total (2 goals)",
        "Floor 2 Total",
        "Summe",
    ],
)
@pytest.mark.parametrize("row", [",{},1,2", ",{},,", "{},,1,2", "{},2,1,2"])
def test_a_row_of_totals_is_left_out_with_a_warning(tmp_path, caplog, label, row):
    text = f"note,instruction,x,y\n,hall,1,2\n{row.format(label)}\n,den,0,0"
    assert read_text(tmp_path, text) == [("hall", 1, 2), ("den", 0, 0)]
    assert f"line 3: left out as a row of totals: {label!r}" in caplog.text


@pytest.mark.parametrize(
    "instruction",
    ["total wine cellar", "go to the summer room", "summer", "average-sized sofa", "to the Total"],
)
def test_an_instruction_that_resembles_a_total_is_kept(tmp_path, instruction):
    text = f"note,instruction,x,y\naverage,{instruction},1,2"
    assert read_text(tmp_path, text) == [(instruction, 1, 2)]
