"""A terminal's screen as SVG."""

import re
from html import escape
from itertools import groupby

from support.terminal import Terminal

WIDTH, HEIGHT, MARGIN = 9, 18, 12
NAMED = {
    "black": "1c1c1c",
    "red": "d75f5f",
    "green": "5faf5f",
    "brown": "d7af5f",
    "blue": "5f87d7",
    "magenta": "af87d7",
    "cyan": "5fafaf",
    "white": "d0d0d0",
}
# Fonts leave gaps between lines, so these are drawn: left, top, width and height in eighths.
SHAPES = {
    **{chr(0x2580 + n): [(0, 8 - n, 8, n)] for n in range(1, 9)},
    **{chr(0x2590 - n): [(0, 0, n, 8)] for n in range(1, 8)},
}
ARMS = {
    "l": (0, 4, 4.4, 0.45),
    "r": (3.6, 4, 4.4, 0.45),
    "u": (3.6, 0, 0.9, 4.45),
    "d": (3.6, 4, 0.9, 4),
}
BOXES = {"─": "lr", "│": "ud", "┌": "rd", "┐": "ld", "└": "ru", "┘": "lu", "┤": "lud", "├": "rud"}
SHAPES |= {glyph: [ARMS[arm] for arm in arms] for glyph, arms in BOXES.items()}


def _colours(cell) -> tuple[str, str]:
    def colour(name: str, default: str) -> str:
        return NAMED.get(default if name == "default" else name.removeprefix("bright"), name)

    ink, paper = colour(cell.fg, "white"), colour(cell.bg, "black")
    return (paper, ink) if cell.reverse else (ink, paper)


def _box(x: float, y: float, width: float, height: float) -> str:
    return (
        f"M{x * WIDTH:g} {y * HEIGHT:g}h{width * WIDTH:g}v{height * HEIGHT:g}h{-width * WIDTH:g}z"
    )


def _run(row: int, cells: list, ink: str, paper: str, bold: bool) -> tuple[str, str]:
    """The background, and what is drawn on it."""
    shapes = "".join(
        _box(column + x / 8, row + y / 8, width / 8, height / 8)
        for column, cell in cells
        for x, y, width, height in SHAPES.get(cell.data, [])
    )
    letters = "".join(" " if cell.data in SHAPES else cell.data for _, cell in cells)
    front = f'<path fill="#{ink}" d="{shapes}"/>' if shapes else ""
    weight = ' font-weight="bold"' if bold else ""
    # Each word is placed by itself, so that the columns hold in any font.
    for word in re.finditer(r"\S+", letters):
        place = f'x="{(cells[0][0] + word.start()) * WIDTH}" y="{row * HEIGHT + 14}"'
        front += f'<text {place} fill="#{ink}"{weight}>{escape(word[0])}</text>'
    return f'<path fill="#{paper}" d="{_box(cells[0][0], row, len(cells), 1)}"/>', front


def draw(terminal: Terminal, columns: int, rows: int) -> str:
    grid = [[terminal.cell(column, row) for column in range(columns)] for row in range(rows)]
    _, page = _colours(grid[-2][-1])
    backs, fronts = [], []
    for row, cells in enumerate(grid):
        for look, run in groupby(enumerate(cells), lambda c: (*_colours(c[1]), c[1].bold)):
            back, front = _run(row, list(run), *look)
            backs += [back] if look[1] != page else []
            fronts += [front] if front else []
    width, height = columns * WIDTH + 2 * MARGIN, rows * HEIGHT + 2 * MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
            ' font-size="15" font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">',
            f'<rect width="{width}" height="{height}" rx="8" fill="#{page}"/>',
            f'<g transform="translate({MARGIN} {MARGIN})" shape-rendering="crispEdges">',
            *backs,
            *fronts,
            "</g></svg>\n",
        ]
    )
