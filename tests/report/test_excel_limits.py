import io

import numpy as np
import pandas as pd
import pytest

from concept_sklearn.report.storage._excel import workbook


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("rows", np.zeros((1_048_576, 1))),
        ("columns", np.zeros((1, 16_385))),
        ("text", ["x" * 32_768]),
        ("escapes", ["\x01" * 5_000]),
        ("n" * 32, [1]),
        ("a/b", [1]),
        ("Meta", [1]),
    ],
)
def test_what_excel_cannot_hold_is_an_error(name, cells):
    with pytest.raises(ValueError, match="Excel"):
        workbook({name: pd.DataFrame(cells)}, {})


def test_long_texts_and_lists_stay_whole():
    notes = ["a" * 20_000, "b" * 20_000]
    content = workbook({"t": pd.DataFrame({"text": ["x" * 32_767]})}, {"notes": notes})
    sheets = pd.read_excel(io.BytesIO(content), sheet_name=None)
    assert len(sheets["t"].text[0]) == 32_767
    assert sheets["meta"].value.tolist() == notes
