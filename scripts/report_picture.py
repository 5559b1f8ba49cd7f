"""Train the `hedging` preset and remake the README's picture from three of its report's figures."""

import io
from pathlib import Path

from matplotlib import style
from PIL import Image

from qdesk.experiments import evaluate, train
from qdesk.experiments.figures.canvas import STYLE
from qdesk.experiments.reports.page import sections

TITLES = ("Learning curve", "Cost distributions", "Policy map")
PICTURE = Path(__file__).parents[1] / "docs" / "report.png"

run, tiles = train("hedging"), []
with style.context(["default", STYLE]):
    figures = {panel.title: panel.figure for each in sections(run, evaluate(run)).values() for panel in each}
    for title in TITLES:
        figures[title].suptitle(title, fontweight="bold")
        figures[title].savefig(content := io.BytesIO(), dpi=110)
        tiles.append(Image.open(content))
strip = Image.new("RGB", (len(tiles) * tiles[0].width, tiles[0].height))
for k, tile in enumerate(tiles):
    strip.paste(tile, (k * tile.width, 0))
strip.save(PICTURE, optimize=True)
print(f"Wrote {PICTURE}: {PICTURE.stat().st_size:,} bytes")
