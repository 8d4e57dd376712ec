"""Opening zip files from elsewhere without letting them exhaust memory."""

from __future__ import annotations

import zipfile
import zlib
from typing import IO

MAX_RATIO = 100
ALWAYS_ALLOWED = 16_000_000
_MAX_MEMBERS = 10_000


def open_archive(file: IO[bytes], most_bytes: int) -> zipfile.ZipFile:
    """Return the archive once every member is known to be intact and of the size it declares."""
    size = file.seek(0, 2)
    try:
        archive = zipfile.ZipFile(file)
        members = archive.infolist()
        limit = min(most_bytes, max(ALWAYS_ALLOWED, MAX_RATIO * size))
        if (total := sum(m.file_size for m in members)) > limit or len(members) > _MAX_MEMBERS:
            raise ValueError(
                f"It is too large: {len(members):,} parts that unpack to {total / 1e6:,.0f} MB, "
                f"past the limit of {limit / 1e6:,.0f} MB for a file of its size."
            )
        for member in members:
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("unknown compression")
            # Asking for one byte more than declared shows a member that lies about its size.
            member.file_size += 1
            with archive.open(member) as content:
                n_read = sum(map(len, iter(lambda: content.read(2**20), b"")))
            member.file_size -= 1
            if n_read != member.file_size:
                raise zipfile.BadZipFile("wrong size")
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, UnicodeError) as error:
        raise ValueError(f"It is damaged, or another kind of file ({error}).") from None
    return archive
