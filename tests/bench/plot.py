"""Draws the summary: a bar for how many times better mlv is than its peer, and a mark for the target."""

import math
from collections.abc import Sequence
from html import escape

from tests.bench.summary import Row

WIDTH, LEFT, RIGHT = 860, 410, 740
TOP, ROW_HEIGHT, BAR_HEIGHT = 76, 40, 14
# It brings its own background, since a page's theme need not be the system's.
STYLE = """
svg { --page: #fff; --ink: #1f2328; --faint: #59636e; --rule: #d8dee4; --met: #1f6feb; --missed: #c2570c }
@media (prefers-color-scheme: dark) {
  svg { --page: #14181f; --ink: #e6edf3; --faint: #9ea7b3; --rule: #333b45; --met: #58a6ff; --missed: #f0883e }
}
text { font: 13px system-ui, sans-serif; fill: var(--ink) }
.faint { font-size: 12px; fill: var(--faint) }
.page { fill: var(--page) } .met { fill: var(--met) } .missed { fill: var(--missed) }
.rule { stroke: var(--rule) } .even { stroke: var(--faint) } .goal { stroke: var(--ink); stroke-width: 2.5 }
"""
TITLE = "How many times better than its peer mlv is"


def svg(rows: Sequence[Row]) -> str:
    powers = [0.0, *(math.log2(value) for row in rows for value in (row.advantage, row.goal))]
    lowest, highest = math.floor(min(powers)), math.floor(max(powers)) + 1
    bottom = TOP + ROW_HEIGHT * len(rows)

    def x_of(value: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (math.log2(value) - lowest) / (highest - lowest), 1)

    shapes = [
        f'<rect class="page" width="{WIDTH}" height="{bottom + 12}" rx="6"/>',
        text(16, 26, TITLE, 'style="font-weight: 600"'),
        text(16, 44, "The scale is logarithmic, and an upright mark is the target.", 'class="faint"'),
    ]
    step = math.ceil((highest - lowest) / 7)
    for power in (power for power in range(lowest, highest + 1) if power % step == 0):
        shapes.append(upright(x_of(2**power), TOP - 4, bottom, "rule" if power else "even"))
        label = f"{2**power}x" if power >= 0 else f"1/{2**-power}"
        shapes.append(text(x_of(2**power), TOP - 10, label, 'class="faint" text-anchor="middle"'))
    for at, row in enumerate(rows):
        middle, verdict = TOP + ROW_HEIGHT * at + ROW_HEIGHT // 2, "met" if row.met else "missed"
        start, end = sorted((x_of(1), x_of(row.advantage)))
        place = f'x="{start}" y="{middle - BAR_HEIGHT // 2}" width="{max(end - start, 1):.1f}" height="{BAR_HEIGHT}"'
        shapes += [
            text(16, middle - 3, row.work),
            text(16, middle + 12, row.peer, 'class="faint"'),
            f'<rect class="{verdict}" {place}/>',
            upright(x_of(row.goal), middle - BAR_HEIGHT + 2, middle + BAR_HEIGHT - 2, "goal"),
            text(RIGHT + 14, middle + 4, f"{row.advantage:.3g}x, {verdict}", f'class="{verdict}"'),
        ]
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 12}" width="{WIDTH}" role="img">'
    return "\n".join([head, f"<title>{TITLE}</title>", f"<style>{STYLE}</style>", *shapes, "</svg>\n"])


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}" {attributes}>{escape(words)}</text>'


def upright(x: float, top: float, bottom: float, kind: str) -> str:
    return f'<line class="{kind}" x1="{x}" x2="{x}" y1="{top}" y2="{bottom}"/>'
