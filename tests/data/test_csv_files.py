"""A table gives its numbers however it was saved, or a message about the line at fault."""

import numpy as np
import pytest

from npu_mlir import CompileError
from npu_mlir.data import open_samples


@pytest.fixture
def read(tmp_path):
    def read(text, shape=(1, 2)):
        (path := tmp_path / "a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return [sample["x"].tolist() for sample in open_samples(path, {"x": (shape, np.float32)})]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2\n3,400",
        "\ufeffx,y\r\n1.5,-2\r\n\r\n3,4e2\r\n,\r\n",
        "°C;µg\r1,5;-2\r3;400\r".encode("cp1252"),
        'sep=,\n"x","y"\n"1,5","-2"\n"3","400"\n',
        "Sensor log,\nRate,100\n\nx,y\n1.5, -2,\n3, 400,\n",
        "# x y\n 1.5   -2\n 3    400\n",
        "time (ms)\tx\ty\tLabel\n0\t1.5\t-2\t1\n10\t3\t400\t0\n",
        "2024-01-02 10:00,1.5,-2,walk\n2024-01-02 10:01,3,400,run\n",
        "t,x,y\n,g,g\n0,1.5,-2\n1,3,400\n",
        "# t x y\n0 1.5 -2\n1 3 400\n",
        "0,1\n1.5,-2.0\n3.0,400.0\n",
        ",0,1\n0,1.5,-2\n1,3,400\n",
    ],
)
def test_a_line_is_a_sample(read, text):
    assert read(text) == [[[1.5, -2]], [[3, 400]]]


def test_whole_numbers_that_count_are_data(read):
    assert read("0,1\n2,3\n") == [[[0, 1]], [[2, 3]]]


def test_lines_are_time_steps_of_a_longer_input(read, caplog):
    text = "x,y\n" + "".join(f"{step},{-step}\n" for step in range(7))
    steps = np.array([[0, 1, 2], [3, 4, 5], [4, 5, 6]])
    assert read(text, (1, 3, 2, 1)) == np.stack([steps, -steps], -1)[:, None, ..., None].tolist()
    assert read(text, (1, 2, 3)) == np.stack([steps, -steps], 1)[:, None].tolist()
    assert "overlaps" in caplog.text
    assert read("1\n2\n3\n4\n") == [[[1, 2]], [[3, 4]]]
    assert read("1,2,3,4\n", (1, 2, 2)) == [[[[1, 2], [3, 4]]]]
    with pytest.raises(CompileError, match=r"has 7 lines of numbers, but .* takes 8"):
        read(text, (1, 8, 2))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,\n3,4\n5,6", r"a\.csv:2: 'y' is '', not a finite number"),
        ("1,2\nNA,NA\n5,6", r"a\.csv:2: column 1 is 'NA'"),
        ("1,2,1 013.5\n3,4,1 014.5", "has 3 columns"),
        ("1,2\n3,nan", "column 2 is 'nan'"),
        ("1,2,3\n4,5,6", "has 3 columns of numbers, but input 'x' is .* takes 1 or 2"),
        ('"1,234",2\n3,4', "may mark decimals or thousands"),
        ("1,5;2.5\n3;4", "may mark decimals or thousands"),
        ("x\n1,5\n2,5", "has 2 cells, but the header has 1"),
        ("a,1,2\nb,3,4\nTotal,4,6", r"a\.csv:3: 'Total' is not a sample"),
        ("time,label\n0,1\n1,2", "0 columns of numbers besides 'time', 'label'"),
        ("x,y\n", "holds no numbers"),
        ("1,2".encode("utf-16"), "save it as CSV in UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused(read, text, message):
    with pytest.raises(CompileError, match=message):
        read(text)
