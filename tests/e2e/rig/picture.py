"""A screen that tmux captured with its colours, as SVG."""

from __future__ import annotations

import re
from collections.abc import Iterator
from html import escape

CELL_WIDTH = 8.4
LINE_HEIGHT = 19
PADDING = 16
COLOURS = {1: "#f47a7a", 2: "#5fc985", 3: "#eebb4d", 5: "#c39af0", 6: "#6cb6ea"}
STYLE = (
    "text{font:14px ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace;"
    "fill:#e4e8ee;white-space:pre}.b{font-weight:bold}.d{opacity:.6}"
    + "".join(f".c{number}{{fill:{colour}}}" for number, colour in COLOURS.items())
)


def svg(screen: str, columns: int) -> str:
    lines = screen.splitlines()
    width = round(columns * CELL_WIDTH) + PADDING
    height = len(lines) * LINE_HEIGHT + 2 * PADDING
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}">',
        f"<style>{STYLE}</style>",
        f'<rect width="{width}" height="{height}" rx="8" fill="#14181d"/>',
    ]
    # Each run is pinned to its cells, so the columns line up in any font.
    for row, column, text, classes in _runs(lines):
        x, y = PADDING / 2 + column * CELL_WIDTH, PADDING + 14 + row * LINE_HEIGHT
        place = f'x="{x:.1f}" y="{y}" textLength="{len(text) * CELL_WIDTH:.1f}"'
        parts.append(f'<text {place} class="{classes}">{escape(text, quote=False)}</text>')
    return "\n".join([*parts, "</svg>\n"]).replace(' class=""', "")


def _runs(lines: list[str]) -> Iterator[tuple[int, int, str, str]]:
    style: dict[str, str] = {}
    for row, line in enumerate(lines):
        column = 0
        for codes, text in re.findall(r"\x1b\[([\d;]*)m|([^\x1b]+)", line):
            if not text:
                _restyle(style, codes or "0")
            for words in re.finditer(r"\S+( \S+)*", text):
                yield row, column + words.start(), words[0], " ".join(style.values())
            column += len(text)


def _restyle(style: dict[str, str], codes: str) -> None:
    for code in re.findall(r"38;5;\d+|\d+", codes):
        if code == "0":
            style.clear()
        elif code == "39":
            style.pop("colour", None)
        elif code in ("1", "2"):
            style[code] = "b" if code == "1" else "d"
        elif code.startswith("38;"):
            style["colour"] = f"c{code.rpartition(';')[2]}"
