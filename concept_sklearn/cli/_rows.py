"""Reading rows from a CSV, Parquet or Excel file."""

from __future__ import annotations

import csv
import gzip
import io
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from .._support.messages import listed, quote_error, require_module, warn

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_NUMBER_WITH_MARKS = r"\s*[-+]?\d+(?:[.,'\s\u00a0\u202f]\d{3})*(?:[.,]\d+)?(?:[eE][-+]?\d+)?\s*"
_USUAL_GAPS = ["?", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null"]
_FEWEST_SUMMED = 10  # cells other than zero. A few small counts can add up to the last by chance


@dataclass(frozen=True)
class Format:
    """What the user has said about the file. The fields are the flags."""

    missing: Collection[str] | None = None
    text: Collection[str] | None = None
    delimiter: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str | None = None
    sheet: str | None = None


def read_rows(path: Path, form: Format) -> pd.DataFrame:
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            require_module("pyarrow", "parquet", "Reading Parquet")
            rows = pd.read_parquet(path)
            rows = rows.reset_index(drop=not any(rows.index.names))
            rows = rows.mask(rows.isin(form.missing)) if form.missing else rows
        else:
            rows = _read_cells(_reader(path, form), form)
    except UnicodeError:
        raise ValueError(
            f"{path.name} is not text in the encoding {form.encoding or 'UTF-8'}. Pass its own, "
            "such as --encoding cp1252 or --encoding utf-16."
        ) from None
    except pd.errors.ParserWarning:
        raise ValueError(
            f"The rows of {path.name} have more cells than its first line has names. Remove what "
            "is above the header, or pass --delimiter."
        ) from None
    except ImportError:
        raise
    except Exception as error:  # each reader has exceptions of its own
        cause = error if isinstance(error, ValueError) else quote_error(error)
        raise ValueError(f"Cannot read the rows in {path.name}. {cause}") from error
    if rows.empty:
        raise ValueError(f"{path.name} has no rows below its header.")
    _check_no_totals(rows, path)
    return rows.rename(columns=str)


def _check_no_totals(rows: pd.DataFrame, path: Path) -> None:
    """One column tells, since a row of totals often leaves others empty or gives their mean."""
    for name, values in rows.select_dtypes("number", exclude="timedelta").items():
        numbers = values.to_numpy(dtype=float, na_value=0)
        above, last = numbers[:-1], numbers[-1]
        # Numbers of both signs can cancel to any of their own values.
        if np.count_nonzero(above) < _FEWEST_SUMMED or abs(last) <= np.abs(above).max():
            continue
        if np.isclose(last, above.sum(), rtol=1e-6, atol=0):
            raise ValueError(
                f"The last row of {path.name} holds totals: its {name!r} is the sum of the rows "
                "above. Remove that row."
            )


def _reader(path: Path, form: Format) -> Callable[..., pd.DataFrame]:
    if path.suffix.lower() in _WORKBOOKS:
        require_module("python_calamine", "excel", "Reading a workbook")
        return partial(pd.read_excel, path, sheet_name=form.sheet or 0, engine="calamine")
    content = path.read_bytes()
    if path.suffix.lower() == ".gz":
        content = gzip.decompress(content)
    with io.TextIOWrapper(io.BytesIO(content), form.encoding or "utf-8-sig") as lines:
        header = next((line for line in lines if line.strip()), "")
    try:
        delimiter = form.delimiter or csv.Sniffer().sniff(header, ",;\t|").delimiter
    except csv.Error:
        raise ValueError(
            "Its first line must be the columns' names, with a delimiter between them. Remove "
            "what is above them, or pass --delimiter."
        ) from None

    def read(**options: object) -> pd.DataFrame:
        # pandas only warns when it drops the cells that a row has beyond the header.
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            return pd.read_csv(
                io.BytesIO(content),
                sep=delimiter.replace(r"\t", "\t"),
                encoding=form.encoding or "utf-8-sig",
                index_col=False,
                low_memory=False,
                **options,
            )

    return read


def _read_cells(read: Callable[..., pd.DataFrame], form: Format) -> pd.DataFrame:
    """Among numbers, "NA" and the like are gaps. Among words they may be levels, as "None" is."""
    header = read(header=None, nrows=1, dtype=str).to_numpy().ravel()
    if repeated := [name for name, n in Counter(header[pd.notna(header)]).items() if n > 1]:
        raise ValueError(f"Several columns are called {listed(repeated)}. Rename them.")
    missing = ["", *(form.missing or ())]
    rows = read(
        na_values=missing,
        decimal=form.decimal or ".",
        thousands=form.thousands,
        dtype=dict.fromkeys(form.text or (), str),
    )
    if words := [name for name in rows if holds_text(rows[name]) or rows[name].isna().all()]:
        literal = read(na_values=missing, keep_default_na=False, dtype=str)
        for name in words:
            if literal[name].notna().any():
                rows[name] = literal[name]
    return rows.dropna(how="all").reset_index(drop=True)


def holds_text(values: pd.Series) -> bool:
    cells = values.cat.categories if values.dtype == "category" else values.dropna()
    return len(cells) > 0 and pd.api.types.infer_dtype(cells) in (
        "string",
        "mixed-integer",
        "mixed",
    )


def check_cells(rows: pd.DataFrame, columns: Iterable[str], form: Format) -> None:
    """Refuse numbers that were left as text: a model might take them for new levels."""
    for name in columns:
        if name in (form.text or ()) or rows[name].dtype == "category":
            continue
        if not holds_text(rows[name]):
            continue
        cells = pd.Series(rows[name].dropna().unique()).astype(str)
        is_gap = cells.isin(_USUAL_GAPS)
        others = cells[~is_gap]
        if len(others) and others.str.fullmatch(_NUMBER_WITH_MARKS).all():
            marked = others[~others.str.fullmatch(r"\s*[-+]?\d+\s*")]
            if form.decimal in (None, "."):
                marked = marked[pd.to_numeric(marked, errors="coerce").isna()]
            if len(marked):
                raise ValueError(
                    f"The column {name!r} has numbers such as {marked.iloc[0]!r}. Say what the "
                    "marks mean, with --decimal ',' for a decimal comma or with --thousands. If "
                    f"they are codes, pass --text {name!r}."
                )
            if is_gap.any():
                raise ValueError(
                    f"The column {name!r} has {cells[is_gap].iloc[0]!r} among numbers. Pass "
                    f"--missing {cells[is_gap].iloc[0]!r}, or if they are codes --text {name!r}."
                )
        elif is_gap.any():
            gap = cells[is_gap].iloc[0]
            warn(f"The text {gap!r} was read as a level. If it is a gap, pass --missing {gap!r}.")


def as_periods(dates: pd.Series, frequency: str, date_format: str | None) -> pd.Series:
    # Without a stated format, 01/02/2024 could be in either month.
    parsed = pd.to_datetime(dates.astype(str), format=date_format or "ISO8601", errors="coerce")
    if dates.dtype.kind == "M":
        parsed = dates
    if len(unread := dates[parsed.isna() & dates.notna()]):
        raise ValueError(
            f"The column {dates.name!r} has {str(unread.iloc[0])!r}, which is no date in the "
            f"format {date_format or 'ISO 8601'}. Pass one such as --date-format %d/%m/%Y."
        )
    return parsed.dt.tz_localize(None).dt.to_period(frequency)
