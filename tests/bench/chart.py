"""Draw the ratios that solving.py saved:  chart.py PICTURE RATIOS..."""

import json
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

PARTS = {"solve": "Solve, against QuantEcon", "request": "Whole request, against it behind FastAPI"}


def main(picture: str, *files: str) -> None:
    rows = {name: row for file in files for name, row in json.loads(Path(file).read_text()).items()}
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    axes = figure.subplots()
    locations = np.arange(len(rows))
    for offset, (part, label) in zip((-0.2, 0.2), PARTS.items()):
        ratios = [row[part] for row in rows.values()]
        bars = axes.bar(locations + offset, np.array(ratios) - 1, 0.4, bottom=1, label=label)
        axes.bar_label(bars, [f"{ratio:.0f}" for ratio in ratios], fontsize=8)
    axes.set_yscale("log")
    axes.set_yticks([1, 2, 5, 10, 20, 50, 100], ["1", "2", "5", "10", "20", "50", "100"])
    axes.set_ylabel("Times faster")
    axes.set_xticks(locations, list(rows), rotation=35, ha="right")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
