"""Holds reask's Parquet files to pyarrow and pandas.

tables.py read DIR      opens every table under DIR, and fails if there is none
tables.py copy FROM TO  writes a table again, as pandas and pyarrow would
"""

import sys
from pathlib import Path

import pandas
import pyarrow.parquet


def read(folder: Path) -> None:
    paths = sorted(folder.rglob("*.parquet"))
    if not paths:
        sys.exit(f"no tables under {folder}")
    rows = 0
    for path in paths:
        table = pyarrow.parquet.read_table(path)
        table.validate(full=True)
        if len(pandas.read_parquet(path)) != table.num_rows:
            sys.exit(f"pandas and pyarrow disagree on {path}")
        rows += table.num_rows
    # The blocks of a part open as one table.
    for part in {path.parent for path in paths if path.stem.isdigit()}:
        pandas.read_parquet(part)
    print(f"pyarrow read {rows} rows in {len(paths)} tables")


def copy(source: Path, target: Path) -> None:
    """Goes through Python values, so that every column becomes nullable and empty lists null."""
    frame = pandas.read_parquet(source)
    for name in {"references", "context"} & set(frame.columns):
        frame[name] = [list(items) or None for items in frame[name]]
    frame.to_parquet(target, index=False)


if __name__ == "__main__":
    if sys.argv[1] == "read":
        read(Path(sys.argv[2]))
    else:
        copy(Path(sys.argv[2]), Path(sys.argv[3]))
