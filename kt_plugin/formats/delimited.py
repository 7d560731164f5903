"""CSV and its relatives."""

import csv
import io
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, islice

import numpy as np
import pandas as pd

from kt_plugin.formats import bounds, records
from kt_plugin.formats.batches import Batch, Column
from kt_plugin.formats.headers import Header, NoHeader, Recogniser
from kt_plugin.formats.sources import File

_SEPARATORS = ",\t;|"


class DelimitedTable:
    """Text whose separator and header are the first pair that `recognise` accepts."""

    def __init__(self, file: File, recognise: Recogniser, wanted: str) -> None:
        self._file, self.name = file, file.name
        top = next(file.texts(), "")[: bounds.FIELD_BYTES + 1]
        seen = []
        for separator in sorted(_SEPARATORS, key=top[:10_000].count, reverse=True):
            for header, end, next_line in _top_rows(top, separator):
                if recognise(header):
                    self.header, self.separator, self._start, self._first_line = header, separator, end, next_line
                    self._size = self._measure()
                    return
                seen.append(header)
        if not seen and top.strip():
            bounds.check_field(len(top), 1)
        raise NoHeader(seen, wanted)

    def batches(self, columns: Collection[int]) -> Iterator[Batch]:
        # pandas pads short rows to the header's width, so a batch is bounded in cells as well as bytes.
        step = bounds.BATCH_CELLS // len(self.header)
        done = 0
        for run in self._records():
            for start in range(0, len(run.lines), step):
                lines = run.lines[start : start + step]
                data = run.data[run.offsets[start] : run.offsets[start + len(lines)]]
                faults = {row - start: fault for row, fault in run.faults.items() if 0 <= row - start < step}
                done += len(data)
                yield Batch(lines, self._parse(data, columns), min(done / self._size, 1), faults)

    def _parse(self, data: bytearray, columns: Collection[int]) -> dict[int, Column]:
        names = self.separator.join(map(str, range(len(self.header))))
        frame = pd.read_csv(
            io.BytesIO(f"{names}\n".encode() + data),
            sep=self.separator,
            usecols=list(columns),
            dtype=object,
            index_col=False,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
        return {at: Column.of(frame[str(at)].to_numpy()) for at in columns}

    def _records(self) -> Iterator[records.Records]:
        texts = self._file.texts()
        body = chain([next(texts)[self._start :]], texts)
        return records.split(body, self.separator, len(self.header), self._first_line)

    def _measure(self) -> int:
        """The unpacked size. A file with too many bytes or rows is refused here, before any of it is held."""
        size = breaks = 0
        for block in self._file.blocks():
            size += len(block)
            line_end = b"\n" if b"\n" in block else b"\r"
            breaks += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(line_end)))
        if breaks > bounds.ROWS or breaks * len(self.header) > bounds.CELLS:
            # Cells can hold line breaks too, so only finding the rows shows whether they pass the limit.
            deque(self._records(), maxlen=0)
        return size


def _top_rows(text: str, separator: str) -> Iterator[tuple[Header, int, int]]:
    """Each row that could be the header, with the offset and the line at which the data would then start."""
    stream = io.StringIO(text, newline="")
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    line = 1
    with suppress(csv.Error):
        for cells in islice(reader, bounds.ROWS_ABOVE_HEADER + 1):
            bounds.check_columns(len(cells), line)
            yield Header(cells, line), stream.tell(), reader.line_num + 1
            line = reader.line_num + 1
