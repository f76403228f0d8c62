"""Write the manual's two tables of simulated houses into this folder."""

from pathlib import Path

import numpy as np

TOWN_FACTORS = {"coast": 1.3, "hills": 1.0, "valley": 0.85}


def write(name, count, generator):
    lines = ["area,age,town,door,price"]
    for _ in range(count):
        area, age = generator.integers(40, 220), generator.integers(0, 120)
        town, door = generator.choice(list(TOWN_FACTORS)), generator.integers(1, 200)
        price = 6 * area**0.8 * TOWN_FACTORS[town] * (1 + 0.3 * np.exp(-age / 15))
        shown_age = "" if generator.random() < 0.04 else age
        lines.append(f"{area},{shown_age},{town},{door},{price + generator.normal(0, 15):.0f}")
    Path(__file__).with_name(name).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    write("houses.csv", 300, np.random.default_rng(1))
    write("new-houses.csv", 100, np.random.default_rng(2))
