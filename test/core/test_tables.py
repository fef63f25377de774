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
        ("instruction,x,X\ngo,1,2", "name each column once"),
        ("instruction,x,y\n\ngo, then stop,1,2", "line 3: it has more cells than columns"),
        ("instruction,x,y\ngo,nan,2", "line 2: x: Input should be a finite number"),
        ('instruction,x,y\n"go,1,2\nstop,1,2', "unexpected end of data"),
        ("instruction,x,y,start x\ngo,1,2,3", "both start_x and start_y"),
        ("PK\3\4\0\0", "is not text"),
        ("x" * (2**24 + 1), "limit of 16 MiB"),
    ],
    ids=range(9),
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_goals(tmp_path / "a.csv")
