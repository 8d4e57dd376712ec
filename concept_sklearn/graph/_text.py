"""Reading a graph file's bytes, and decoding them as people's editors save them."""

from __future__ import annotations

import re
from pathlib import Path

MAX_FILE_BYTES = 10_000_000
_FENCE = re.compile(r"^```\w*[ \t]*(?=\r?$)", re.MULTILINE)  # left by copying from Markdown
# Among all encodings, a few accented letters in a small file are too little to choose by.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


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
    import chardet

    # max_bytes must be positive, also for an empty file.
    found = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=max(len(content), 1))
    # chardet names no encoding for text that starts like a binary format: "MZ:" is a program.
    encoding = found["encoding"] or "utf-8"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        raise ValueError(
            "The file is not text in UTF-8, UTF-16 or cp1252. Save it as UTF-8."
        ) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"Line {line} holds a NUL character. Remove it, or save as text.")
    return _FENCE.sub("", text.lstrip("\ufeff"))
