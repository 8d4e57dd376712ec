"""The saved form of a report: a zip file of JSON and raw floats. See docs/reference/files.md."""

from __future__ import annotations

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..._support.archives import MAX_RATIO, open_archive
from ..._support.files import PathLike
from ...graph import ConceptGraph
from ..contents import Contents
from ._upgrade import VERSION, read_earlier_pickle, upgrade, upgrade_manifest

FORMAT = "concept_sklearn.report"
_MANIFEST = "report.json"
# Unpacked sizes. They bound the memory that a file from someone else can claim.
_MAX_MANIFEST_BYTES = 200_000_000
_MAX_TOTAL_BYTES = 4_000_000_000
_COMPRESSION_LEVEL = 1  # the fastest: raw floats gain little from more
_MATRIX_DTYPE = "<f8"  # little-endian on every machine, so that files travel
_NUMERIC = ("float64", "int64", "bool")


def _members(contents: Contents) -> dict[str, bytes]:
    matrices = contents.matrices
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "graph": contents.graph.to_dict(),
        "meta": contents.meta,
        "tables": {name: _dump_frame(frame) for name, frame in contents.tables.items()},
        "details": {name: _dump_frame(frame) for name, frame in contents.details.items()},
        "matrices": {name: _dump(frame.index) for name, frame in matrices.items()},
    }
    members = {_MANIFEST: json.dumps(manifest, allow_nan=False).encode()}
    for name, matrix in matrices.items():
        members[f"{name}.f64"] = matrix.to_numpy(_MATRIX_DTYPE).tobytes()
    return members


def to_state(contents: Contents) -> dict[str, Any]:
    """Return what a pickle holds: the archive's members, unzipped."""
    return {"version": VERSION, "members": _members(contents)}


def from_state(state: Mapping[str, Any]) -> Contents:
    if (contents := read_earlier_pickle(state)) is not None:
        return contents
    if state["version"] > VERSION:
        raise ValueError(f"Cannot load the report. {_too_new(state['version'])}")
    return _read(state["members"].__getitem__)


def pack(contents: Contents) -> bytes:
    members = _members(contents)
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
            archive = open_archive(file, _MAX_TOTAL_BYTES)
            sizes = [each.file_size for each in archive.infolist() if each.filename == _MANIFEST]
            if max(sizes, default=0) > _MAX_MANIFEST_BYTES:
                raise ValueError(
                    f"{_MANIFEST} is past the limit of {_MAX_MANIFEST_BYTES // 10**6} MB."
                )
            return _read(archive.read)
        except ValueError as error:
            raise ValueError(f"Cannot load the report {path.name!r}. {error}") from None


def _read(member: Callable[[str], bytes]) -> Contents:
    try:
        manifest = json.loads(member(_MANIFEST))
        if manifest["format"] != FORMAT or manifest["version"] < 1:
            raise ValueError("unknown format")
        if manifest["version"] <= VERSION:
            return upgrade(_contents(member, upgrade_manifest(manifest)), manifest["version"])
    except (
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise ValueError(f"It is damaged, or was not written by save ({error!r}).") from None
    raise ValueError(_too_new(manifest["version"]))


def _too_new(version: int) -> str:
    return (
        f"It has format version {version}, which is newer than this release reads "
        f"({VERSION}). Upgrade concept_sklearn."
    )


def _contents(member: Callable[[str], bytes], manifest: dict[str, Any]) -> Contents:
    tables, details = _load_frames(manifest["tables"]), _load_frames(manifest["details"])
    matrices = {}
    meta = manifest["meta"]
    for name, stored in manifest["matrices"].items():
        labels = _load(stored)
        values = np.frombuffer(member(f"{name}.f64"), _MATRIX_DTYPE)
        values = values.reshape(len(labels), len(labels))
        matrices[name] = pd.DataFrame(
            values.astype(float), index=labels, columns=labels.rename(None)
        )
    if missing := {"model", "task", "rows", "n_rows", "n_features", "skipped"} - meta.keys():
        raise KeyError(sorted(missing))
    return Contents(ConceptGraph.from_dict(manifest["graph"]), tables, matrices, meta, details)
