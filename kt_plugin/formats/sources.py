"""From a path or an open file to blocks of text."""

import gzip
import io
import os
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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
_LOW_SURROGATES = range(0xDC, 0xE0)


class File:
    """A seekable file, which may be packed with gzip or zip."""

    def __init__(self, raw: IO[bytes], name: str, encoding: str | None) -> None:
        self.raw, self.name = raw, name
        self.encoding = self._chosen_encoding = encoding or "utf-8"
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

    def texts(self) -> Iterator[str]:
        encoding = self._chosen_encoding
        for block in _whole_characters(self.blocks()):
            # Each of these decodes strictly and the last takes any byte, so none is dropped and no two keys merge.
            decoded = UnicodeDammit(block, user_encodings=[encoding, "utf-8", "windows-1252", "latin-1"])
            self.encoding = encoding = decoded.original_encoding or encoding
            yield decoded.unicode_markup or ""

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


def _whole_characters(blocks: Iterator[bytes]) -> Iterator[bytes]:
    held = next(blocks, b"")
    for block in blocks:
        if cut := _last_boundary(held):
            yield held[:cut]
        bounds.check(len(held) - cut, bounds.ROW_BYTES, "bytes", "A row", "Check that the file is a table.")
        held = held[cut:] + block
    if held:
        yield held


def _last_boundary(block: bytes) -> int:
    """An even offset beside a separator lies between characters in UTF-8, UTF-16 and East Asian encodings alike."""
    for at in range(len(block) // 2 * 2 - 2, 0, -2):
        beside_separator = block[at - 1] < ord("0") or block[at] < ord("0")
        if beside_separator and block[at] not in _LOW_SURROGATES and block[at + 1] not in _LOW_SURROGATES:
            return at
    return 0
