"""Reading a graph file's bytes, and decoding them."""

from __future__ import annotations

from pathlib import Path

MAX_FILE_BYTES = 10_000_000
_ADVICE = "Save it as UTF-8, or pass the right encoding= to from_file."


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


def decode(content: bytes, encoding: str | None = None) -> str:
    import chardet

    encoding = encoding or chardet.detect(content, max_bytes=MAX_FILE_BYTES)["encoding"]
    if encoding is None:
        raise ValueError(f"The file does not look like text. {_ADVICE}")
    try:
        return content.decode(encoding)
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"It cannot be read as {encoding!r} ({error}). {_ADVICE}") from None
