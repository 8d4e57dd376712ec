"""The saved form of a report: a zip file of JSON and raw floats. See docs/sharing.md."""

from __future__ import annotations

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..._support.archives import MAX_RATIO, open_archive
from ..._support.files import PathLike
from ...graph import ConceptGraph
from ..contents import Contents

FORMAT = "concept_sklearn.report"
VERSION = 1
_MANIFEST = "report.json"
# Unpacked sizes. They bound the memory that a file from someone else can claim.
_MAX_MANIFEST_BYTES = 200_000_000
_MAX_TOTAL_BYTES = 4_000_000_000
_COMPRESSION_LEVEL = 1  # the fastest: raw floats gain little from more
_MATRIX_DTYPE = "<f8"  # little-endian on every machine, so that files travel
_NUMERIC = ("float64", "int64", "bool")


def pack(contents: Contents) -> bytes:
    tables = contents.tables
    matrices = contents.matrices
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "graph": contents.graph.to_dict(),
        "meta": contents.meta,
        "tables": {name: _dump_frame(frame) for name, frame in tables.items()},
        # Optional in this version of the format: readers pass over a key that they do not know.
        "details": {name: _dump_frame(frame) for name, frame in contents.details.items()},
        "matrices": {name: _dump(frame.index) for name, frame in matrices.items()},
    }
    members = {_MANIFEST: json.dumps(manifest, allow_nan=False).encode()}
    for name, matrix in matrices.items():
        members[f"{name}.f64"] = matrix.to_numpy(_MATRIX_DTYPE).tobytes()
    total = sum(len(data) for data in members.values())
    if len(members[_MANIFEST]) > _MAX_MANIFEST_BYTES or total > _MAX_TOTAL_BYTES:
        raise ValueError("This report is too large to load again. Make one with fewer tables.")
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in members.items():
            # What packs too well is stored as it is, or loading would take it for a zip bomb.
            if len(zlib.compress(data, _COMPRESSION_LEVEL)) * MAX_RATIO > len(data):
                method = zipfile.ZIP_DEFLATED
            else:
                method = zipfile.ZIP_STORED
            archive.writestr(zipfile.ZipInfo(name), data, method, compresslevel=_COMPRESSION_LEVEL)
    return content.getvalue()


def _dump_frame(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return [_dump(frame.index), *(_dump(frame[column]) for column in frame)]


def _load_frames(stored: dict[str, Any]) -> dict[str, pd.DataFrame]:
    frames = {}
    for name, parts in stored.items():
        index, *columns = map(_load, parts)
        frame = pd.DataFrame({column.name: pd.Series(column) for column in columns})
        if {len(column) for column in columns} != {len(index)}:
            raise ValueError(f"the columns of {name} differ in length")
        frames[name] = frame.set_axis(index)
    return frames


def _dump(values: pd.Series | pd.Index) -> dict[str, Any]:
    cells: list[object] = []
    for value in values.tolist():
        # JSON has neither NaN nor infinity. NumPy reads None and "inf" back as those floats.
        if pd.isna(value):
            cells.append(None)
        elif value in (np.inf, -np.inf):
            cells.append(str(value))
        else:
            cells.append(value)
    return {"name": values.name, "dtype": str(values.dtype), "values": cells}


def _load(stored: dict[str, Any]) -> pd.Index:
    dtype, values = stored["dtype"], stored["values"]
    if dtype not in (*_NUMERIC, "str", "object") or not isinstance(values, list):
        raise ValueError(f"unknown dtype {dtype!r}")
    if dtype in _NUMERIC:
        return pd.Index(np.array(values, dtype=dtype), name=stored["name"])
    has_str = pd.Index(["text"]).dtype != object  # from pandas 3 on
    if not has_str:
        dtype = object
    return pd.Index(values, dtype=dtype, name=stored["name"])


def unpack(path: PathLike) -> Contents:
    path = Path(path).expanduser()
    with open(path, "rb") as file:
        try:
            return _read(open_archive(file, _MAX_TOTAL_BYTES))
        except ValueError as error:
            raise ValueError(f"Cannot load the report {path.name!r}. {error}") from None


def _read(archive: zipfile.ZipFile) -> Contents:
    try:
        if archive.getinfo(_MANIFEST).file_size > _MAX_MANIFEST_BYTES:
            raise ValueError(f"{_MANIFEST} is past the limit of {_MAX_MANIFEST_BYTES // 10**6} MB")
        manifest = json.loads(archive.read(_MANIFEST))
        if manifest["format"] != FORMAT or manifest["version"] < 1:
            raise ValueError("unknown format")
        if manifest["version"] <= VERSION:
            return _version_1(archive, manifest)
    except (
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise ValueError(f"It is damaged, or was not written by save ({error!r}).") from None
    raise ValueError(
        f"It has format version {manifest['version']}, which is newer than this release reads "
        f"({VERSION}). Upgrade concept_sklearn."
    )


def _version_1(archive: zipfile.ZipFile, manifest: dict[str, Any]) -> Contents:
    tables, details = _load_frames(manifest["tables"]), _load_frames(manifest.get("details", {}))
    matrices = {}
    meta = manifest["meta"]
    for name, stored in manifest["matrices"].items():
        labels = _load(stored)
        values = np.frombuffer(archive.read(f"{name}.f64"), _MATRIX_DTYPE)
        values = values.reshape(len(labels), len(labels))
        matrices[name] = pd.DataFrame(
            values.astype(float), index=labels, columns=labels.rename(None)
        )
    if missing := {"model", "task", "rows", "n_rows", "n_features", "skipped"} - meta.keys():
        raise KeyError(sorted(missing))
    return Contents(ConceptGraph.from_dict(manifest["graph"]), tables, matrices, meta, details)
