"""Write the manual's table of simulated loaves into this folder."""

from pathlib import Path

import numpy as np

generator, lines = np.random.default_rng(1), ["heat,minutes,steam,height,cost,crust"]
for _ in range(80):
    heat, minutes = generator.integers(170, 251), generator.integers(20, 51)
    steam = generator.logistic() < (heat - 210) / 20  # hot ovens were more often given it
    height = 90 - ((heat - 220) / 12) ** 2 + 0.3 * minutes + 4 * steam + generator.normal(0, 2)
    cost = heat * minutes / 300 + generator.normal(0, 1)
    colour = np.digitize((heat - 210) / 10 + (minutes - 35) / 5 + generator.logistic(), [-2, 2])
    crust = ["pale", "golden", "dark"][colour]
    lines.append(f"{heat},{minutes},{'yes' if steam else 'no'},{height:.1f},{cost:.1f},{crust}")
Path(__file__).with_name("bakes.csv").write_text("\n".join(lines) + "\n")
