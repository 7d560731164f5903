"""Limits on one file."""

from kt_plugin.errors import InvalidInput

FILE_BYTES = 4_000_000_000
UNPACKED_BYTES = 4_000_000_000
# Real logs unpack to some tens of times their size. This refuses a bomb long before it reaches UNPACKED_BYTES.
PACKING_RATIO = 200
UNPACKED_AT_ANY_RATIO = 200_000_000
WORKBOOK_BYTES = 200_000_000
ROWS = 20_000_000
COLUMNS = 5_000
CELLS = 1_000_000_000
FIELD_LENGTH = 1_000_000
ROW_BYTES = 4_000_000
# Quizzes, rosters and Q-matrices are held whole, as text.
SMALL_TABLE_ROWS = 1_000_000
SMALL_TABLE_CELLS = 60_000_000
ROWS_ABOVE_HEADER = 50
# How much is worked on at once.
BLOCK_BYTES = 4_000_000
BATCH_CELLS = 2_000_000


def check(amount: int, limit: int, unit: str, subject: str = "The file", advice: str = "Split it into parts.") -> None:
    if amount > limit:
        raise InvalidInput(f"{subject} is over the limit of {limit:,} {unit}. {advice}")


def check_unpacked(unpacked: int, packed: int) -> None:
    limit = min(UNPACKED_BYTES, max(UNPACKED_AT_ANY_RATIO, packed * PACKING_RATIO))
    check(unpacked, limit, "bytes", "Unpacked, the file")


def check_columns(columns: int, line: int) -> None:
    check(columns, COLUMNS, "columns", f"Line {line}", "Delete the columns that are not needed.")


def check_field(length: int, line: int) -> None:
    check(
        length, FIELD_LENGTH, "characters", f"A field on line {line}", "Look for a quotation mark that is never closed."
    )


def check_rows(rows: int, columns: int) -> None:
    check(rows, ROWS, "rows")
    check(rows * columns, CELLS, "cells")
