import csv

import numpy as np

from passbench.engine.storage.files import write_csv


def read_back(cells, folder):
    write_csv(folder / "data.csv", cells, [cells])
    with (folder / "data.csv").open(newline="", encoding="utf-8") as file:
        header, row = csv.reader(file)
    assert header == row
    return row


def test_a_name_that_looks_like_a_formula_stays_text(tmp_path):
    names = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", "\uff1d1", '=T("a,b")']
    assert read_back(names, tmp_path) == [f"'{name}" for name in names]


def test_numbers_and_plain_names_are_written_as_they_are(tmp_path):
    cells = [-3, -0.5, -1e-07, np.float32(-2.5), "-12.0", None, True, "a=b", "café"]
    expected = ["-3", "-0.5", "-1e-07", "-2.5", "-12.0", "", "True", "a=b", "café"]
    assert read_back(cells, tmp_path) == expected
