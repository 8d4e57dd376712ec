"""Opening a model's file, recording the inputs, and writing the outputs."""

from __future__ import annotations

import hashlib
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import joblib

from .._libraries import LIBRARIES
from .._support.messages import listed, quote_error, require_module

_TRUST = "If you trust whoever made it, pass --trust-pickle."
_TABLES = (".csv", ".csv.gz", ".tsv", ".parquet", ".xlsx", ".xls")


def describe_file(role: str, path: Path) -> dict[str, str]:
    """Return an entry of ``meta["files"]``. The folder is left out, since it may name a person."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no {role} file at {str(path)!r}. Check the path.")
    with open(path, "rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return {"role": role, "name": path.name, "sha256": digest}


def load_model(path: Path, trusts_pickle: bool) -> object:
    if path.name.lower().endswith(_TABLES):
        raise ValueError(f"{path.name} is a table, not a model. Name the model, then the rows.")
    try:
        return _load_model(path, trusts_pickle)
    except (PermissionError, ImportError):
        raise
    except Exception as error:  # a damaged file can raise anything
        raise ValueError(f"Cannot load the model in {path.name}. {quote_error(error)}") from error


def _load_model(path: Path, trusts_pickle: bool) -> object:
    if zipfile.is_zipfile(path):
        skops = require_module("skops.io", "skops", "Reading a skops file")
        unknown = skops.get_untrusted_types(file=path)
        if unknown and not trusts_pickle:
            raise PermissionError(
                f"{path.name} holds types that skops does not know to be safe: "
                f"{listed(unknown, len(unknown))}. {_TRUST}"
            )
        return skops.load(path, trusted=unknown)
    for library in LIBRARIES:
        if (model := library.load(path)) is not None:
            return model
    if not trusts_pickle:
        raise PermissionError(
            f"{path.name} is no file of LightGBM, XGBoost, CatBoost or skops. It may be a pickle "
            f"or joblib file, and opening one can run any code. {_TRUST}"
        )
    return joblib.load(path)


def check_can_write(folder: Path, stem: str, overwrite: bool, inputs: Iterable[Path]) -> None:
    """Refuse before the long work, and not after it."""
    require_module("openpyxl", "excel", "Writing the workbook")
    if not _nearest_existing(folder).is_dir():
        raise NotADirectoryError(f"{_nearest_existing(folder)} is a file. Give --out a folder.")
    read = {path.resolve() for path in inputs}
    for suffix in ("html", "xlsx", "report"):
        path = folder / f"{stem}.{suffix}"
        if path.resolve() in read:
            raise FileExistsError(f"{path} is an input, and would be lost. Choose another --out.")
        if path.is_dir() or (path.exists() and not overwrite):
            raise FileExistsError(f"{path} exists. Choose another --out, or pass --overwrite.")


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder. Its files move to ``folder`` only once all have been written."""
    with tempfile.TemporaryDirectory(prefix=".", dir=_nearest_existing(folder)) as scratch:
        yield Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for path in sorted(Path(scratch).iterdir()):
            path.replace(folder / path.name)


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())
