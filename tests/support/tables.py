"""Small tables with named columns, whose true relationships are known."""

import csv
import io
import json
import re
from pathlib import Path

import numpy as np

TOWNS = {"Ely": 0.0, "St Ives": 40.0, "March": -30.0}
NOISE = 5.0


def houses(count, seed):
    """The price depends on area and town, and not on the door's number."""
    generator = np.random.default_rng(seed)
    area, town = generator.uniform(50, 150, count).round(1), generator.choice([*TOWNS], count)
    expected = 1000 + 2 * area + np.array([TOWNS[name] for name in town])
    price = (expected + NOISE * generator.standard_normal(count)).round(2)
    door = generator.integers(1, 30, count)
    return {"area": area, "town": town, "door": door, "price": price}, expected


def write_table(path, columns, **dialect):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, **dialect)
        writer.writerow(columns)
        writer.writerows(zip(*columns.values(), strict=True))


def parse_csv(text):
    """Columns by name: arrays where they hold numbers."""
    names, *rows = csv.reader(io.StringIO(text))
    columns = dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
    for name, cells in columns.items():
        if name != "class" and all(re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", each) for each in cells):
            columns[name] = np.array(cells, float)
    return columns


def strict_json(text):
    """Python's own parser would take NaN and Infinity."""

    def refuse(word):
        raise ValueError(f"{word} is not JSON")

    return json.loads(text, parse_constant=refuse)
