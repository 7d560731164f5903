"""From a path or an open file to its text."""

import gzip
import io
import os
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import PurePath
from typing import IO, Any

from bs4.dammit import UnicodeDammit

from kt_plugin.errors import InvalidInput
from kt_plugin.formats import bounds

Source = str | os.PathLike[str] | IO[bytes]

DAMAGED = "The file is damaged or was cut short. Download it again."
UNPACKING_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, NotImplementedError, RuntimeError)
_SAVE_AGAIN = "Save it as CSV or as an Excel workbook (.xlsx) with no password."
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


class File:
    """A seekable file, which may be packed with gzip or zip."""

    def __init__(self, raw: IO[bytes], name: str, encoding: str | None) -> None:
        self.raw, self.name, self._chosen_encoding = raw, name, encoding
        self.size = raw.seek(0, os.SEEK_END)
        bounds.check(self.size, bounds.FILE_BYTES, "bytes")
        raw.seek(0)
        self._signature = raw.read(4)
        if self._signature == _OLD_OFFICE:
            raise InvalidInput(f"This is an Excel 97-2003 file, or is protected by a password. {_SAVE_AGAIN}")
        self.members = self._list_members() if self._signature == b"PK\x03\x04" else []
        self.is_workbook = any(member.filename.startswith("xl/") for member in self.members)

    def blocks(self) -> Iterator[bytes]:
        """The unpacked bytes. Several readings can be under way at once."""
        self.raw.seek(0)
        unpacked = 0
        try:
            stream = self._unpack()
            while block := stream.read(bounds.BLOCK_BYTES):
                unpacked += len(block)
                bounds.check_unpacked(unpacked, self.size)
                position = self.raw.tell()
                yield block
                self.raw.seek(position)
        except UNPACKING_ERRORS as error:
            raise InvalidInput(DAMAGED) from error

    @cached_property
    def encoding(self) -> str:
        if self._chosen_encoding:
            return self._chosen_encoding
        found = UnicodeDammit(b"".join(self.blocks()), user_encodings=["utf-8", "windows-1252", "latin-1"])
        return found.original_encoding or "utf-8"

    def text(self) -> IO[str]:
        """A byte that the encoding lacks is spelled out, so that no two keys merge."""
        stream = io.BufferedReader(_Reading(self.blocks()))
        return io.TextIOWrapper(stream, self.encoding, errors="backslashreplace", newline="")

    def _list_members(self) -> list[zipfile.ZipInfo]:
        try:
            return zipfile.ZipFile(self.raw).infolist()
        except UNPACKING_ERRORS as error:
            raise InvalidInput(DAMAGED) from error

    def _unpack(self) -> IO[bytes] | gzip.GzipFile:
        if self._signature.startswith(b"\x1f\x8b"):
            return gzip.GzipFile(fileobj=self.raw, mode="rb")
        if not self.members:
            return self.raw
        tables = [
            each for each in self.members if re.fullmatch(r"(?i)(?!__macosx|.*readme).*\.(csv|tsv|txt)", each.filename)
        ]
        if len(tables) != 1:
            raise InvalidInput(f"This is neither an Excel workbook nor a zip archive of one table. {_SAVE_AGAIN}")
        if tables[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or tables[0].flag_bits & 1:
            raise InvalidInput("This zip archive has a password or unusual compression. Unpack it first.")
        return zipfile.ZipFile(self.raw).open(tables[0])


def stem(name: str) -> str:
    """A file's name without its endings."""
    return re.sub(r"(?i)(\.(csv|tsv|txt|xlsx|gz|zip))+$", "", name.encode(errors="replace").decode())


@contextmanager
def open_file(source: Source, encoding: str | None) -> Iterator[File]:
    with ExitStack() as stack:
        raw: Any = source
        if isinstance(source, str | os.PathLike):
            try:
                raw = stack.enter_context(open(source, "rb"))
            except OSError as error:
                raise InvalidInput(f"Cannot open {os.fspath(source)}: {error.strerror}.") from error
        if isinstance(raw, io.TextIOBase):
            raise InvalidInput('Open the file in binary mode ("rb"), or pass its path.')
        name = getattr(raw, "name", "")
        if not raw.seekable():
            pipe, raw = raw, stack.enter_context(tempfile.TemporaryFile())
            _copy(pipe, raw)
        yield File(raw, PurePath(name).name if isinstance(name, str) else "", encoding)


def _copy(pipe: IO[bytes], target: IO[bytes]) -> None:
    while block := pipe.read(bounds.BLOCK_BYTES):
        target.write(block)
        bounds.check(target.tell(), bounds.FILE_BYTES, "bytes")


class _Reading(io.RawIOBase):
    """Blocks as a stream."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._block = blocks, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not (size := self._block.readinto(buffer)):
            self._block = io.BytesIO(next(self._blocks, b""))
        return size or self._block.readinto(buffer)
