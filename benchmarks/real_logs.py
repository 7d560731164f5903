"""The folder of real logs that the benchmarks take. Each set is a subfolder with train.csv.gz and test.csv.gz."""

from argparse import ArgumentParser
from pathlib import Path

import pandas as pd

from kt_plugin import offline


def folder_argument(description: str | None) -> Path:
    parser = ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="a folder with SET/train.csv.gz and SET/test.csv.gz")
    data = parser.parse_args().data
    if not set_names(data):
        parser.error(f"{data} has no subfolder with train.csv.gz and test.csv.gz")
    return data


def set_names(data: Path) -> list[str]:
    return sorted(path.parent.name for path in data.glob("*/train.csv.gz") if path.with_name("test.csv.gz").exists())


def read_set(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    return offline.read_log(folder / "train.csv.gz"), offline.read_log(folder / "test.csv.gz")
