"""Get the vowel or thyroid data from the UCI repository, as FOLDER/train.txt and FOLDER/test.txt.

Usage: fetch_data.py vowel|thyroid BASE_URL FOLDER

Each line of the result is a case: its inputs, then its class, counted from 0.
"""

import sys
from pathlib import Path
from urllib.request import urlopen

import numpy as np


def download(url: str, columns: int) -> np.ndarray:
    try:
        with urlopen(url, timeout=60) as response:
            table = np.loadtxt(response, ndmin=2, encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        sys.exit(f"cannot read {url}: {error}; with a copy of the data, run: make DATA=FOLDER")
    if table.shape[1] != columns:
        sys.exit(f"{url} has {table.shape[1]} columns, not {columns}")
    return table


def vowel(base: str) -> tuple[np.ndarray, np.ndarray]:
    """One file, whose first three columns are 1 for a test case, the speaker and the sex."""
    table = download(f"{base}/undocumented/connectionist-bench/vowel/vowel-context.data", 14)
    is_test = table[:, 0] == 1
    return table[~is_test, 3:], table[is_test, 3:]


def thyroid(base: str) -> tuple[np.ndarray, np.ndarray]:
    """Two files, with classes counted from 1."""
    train, test = (download(f"{base}/thyroid-disease/ann-{p}.data", 22) for p in ("train", "test"))
    train[:, -1] -= 1
    test[:, -1] -= 1
    return train, test


def main(name: str, base: str, folder: str) -> None:
    train, test = {"vowel": vowel, "thyroid": thyroid}[name](base)
    Path(folder).mkdir(parents=True, exist_ok=True)
    np.savetxt(Path(folder, "test.txt"), test, "%.10g")
    np.savetxt(Path(folder, "train.txt"), train, "%.10g")  # last, since make looks for it


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
