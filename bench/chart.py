"""Draw the ratios that `measure.report` left in a file. usage: chart.py ROWS SVG"""

import json
import sys
from pathlib import Path

from matplotlib import rcParams
from matplotlib.figure import Figure


def draw(rows_file: str, picture: str) -> None:
    rows = map(json.loads, reversed(Path(rows_file).read_text().splitlines()))
    works, lows, middles, highs = zip(*rows, strict=True)
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    figure = Figure((9, 1 + 0.3 * len(works)), layout="constrained")
    axes = figure.subplots()
    spread = [[abs(a - b) for a, b in zip(middles, ends, strict=True)] for ends in (lows, highs)]
    axes.barh(works, middles, xerr=spread, color="#7fa8d1", label="median, with quartiles")
    axes.axvline(1, color="grey", linewidth=0.8)
    axes.set_xlabel("Our time as a multiple of the peer's; less is better")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(picture, metadata={"Date": None})


if __name__ == "__main__":
    draw(*sys.argv[1:])
