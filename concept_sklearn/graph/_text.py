"""Reading a graph file's bytes, and decoding them as people's editors save them."""

from __future__ import annotations

import codecs
import re
from pathlib import Path

MAX_FILE_BYTES = 10_000_000
_FENCE = re.compile(r"^```\w*[ \t]*(?=\r?$)", re.MULTILINE)  # left by copying from Markdown
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def read_bytes(path: Path) -> bytes:
    if not path.exists():
        raise FileNotFoundError(f"There is no graph file at {str(path)!r}. Check the path.")
    with open(path, "rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    check_file_size(len(content))
    return content


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ValueError(
            f"The file is larger than the limit of {MAX_FILE_BYTES // 10**6} MB for a graph. "
            "Check that it is the concept tree and not the data."
        )


def decode(content: bytes) -> str:
    encodings = [encoding for mark, encoding in _MARKS if content.startswith(mark)][:1]
    if (
        not encodings and content[:400].count(0) > len(content[:400]) // 8
    ):  # UTF-16 without its mark
        encodings = ["utf-16-be" if content[::2].count(0) > content[1::2].count(0) else "utf-16-le"]
    for encoding in encodings or ["utf-8", "cp1252"]:
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            raise ValueError(f"Line {line} holds a NUL character. Remove it, or save as text.")
        return _FENCE.sub("", text.lstrip("\ufeff"))
    raise ValueError("The file is not text in UTF-8, UTF-16 or cp1252. Save it as UTF-8.")
