"""Tables that can be pasted into the docs."""

from collections.abc import Iterable, Mapping


def print_table(title: str, rows: Iterable[Mapping[str, object]]) -> None:
    """The first row's keys are the headings."""
    rows = list(rows)
    if rows:
        lines = [list(rows[0]), ["---"] * len(rows[0]), *(map(str, row.values()) for row in rows)]
        print(f"### {title}\n", *(f"| {' | '.join(cells)} |" for cells in lines), "", sep="\n", flush=True)
