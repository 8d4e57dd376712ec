"""The end of the review: how the numbers were made, and what was checked."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ..._support.labels import sentence
from ..spec import scale_over_classes


def method(meta: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the title and text of each entry on how the report was made."""
    if how := meta.get("attribution"):
        importance = (
            f"Mean absolute SHAP value of {how['output_of']}'s output, by the {how['method']} "
            f"method ({', '.join(how['routes'])}). {scale_over_classes(meta)}"
        )
        yield "Importance", importance
    if how := meta.get("concept_skill"):
        gains = (
            f"A gain is a concept's part of the fall in the {how['loss']}, by its part of each "
            "row's output. A slope comes from regressing the outcome on the concepts' "
            "contributions. Intervals cover the sampling of rows, not another training set."
        )
        yield "Gains and slopes", gains
    if how := meta.get("ablation"):
        yield "Drops", _describe_drops(how)
        yield "Engine", ": ".join(filter(None, meta["engine"].values()))
    yield "Sampling", _describe_sampling(meta["sampling"]) or "None: every table used every row."
    if baseline := meta.get("baseline_rows"):
        text = f"{baseline['n_rows']:,} rows with the data hash {baseline['data_hash']}"
        if baseline["date"] is not None:
            text += f", from a report of {baseline['date']}"
        yield "Baseline of drift", text
    yield from files(meta)
    yield "Seed", str(meta["random_state"])
    yield "Data hash (SHA-256)", meta["data_hash"]
    yield "Software", ", ".join(f"{name} {version}" for name, version in meta["versions"].items())


def files(meta: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the role, name and hash of each file that the command line read."""
    for file in meta.get("files", []):
        yield f"{sentence(file['role'])} file", f"{file['name']}\nSHA-256 {file['sha256']}"


def _describe_sampling(sampling: Mapping[str, Any]) -> str:
    users: dict[str, list[str]] = {}
    for what, how in sampling.items():
        text = f"used {how['rows']:,} of {how['of']:,} rows, limited by {how['limit']}"
        users.setdefault(text, []).append(what)
    return "; ".join(f"{', '.join(names)} {text}" for text, names in users.items())


def _describe_drops(ablation: Mapping[str, Any]) -> str:
    strategies = []
    for name, n_repeats in ablation["n_repeats"].items():
        if n_repeats > 1:
            strategies.append(f"{name}, {n_repeats} repeats")
        else:
            strategies.append(name)
    text = sentence("; ".join(strategies)) + "."
    if ablation["cv"]:
        text += f" Split by {ablation['cv']}."
    if ablation["threshold"] is not None:
        text += f" Decision threshold: {ablation['threshold']}."
    return (
        f"{text} Intervals cover the sampling of rows and repeats, not another training set. "
        "P-values are one-sided and adjusted by Holm's method."
    )
