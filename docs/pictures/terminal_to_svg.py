#!/usr/bin/env python3
"""Turns the output of `tmux capture-pane -p -e -N` into an SVG picture, cell by cell."""

import re
import sys
import unicodedata
from html import escape
from itertools import groupby

WIDTH, HEIGHT, MARGIN = 8.4, 18, 12
FOREGROUND, BACKGROUND = "#d4d7de", "#1b1d23"
THEME = ["#1b1d23", "#f0717a", "#8fd16f", "#e8c26e", "#61afef", "#d08ce8", "#5cc8d4", "#d4d7de"]
# Fonts leave gaps between these, so they are drawn: from the middle of the cell, in half cells.
STROKES = {"─": "M{l} {y}H{r}", "│": "M{x} {t}V{b}", "┃": "M{x} {t}V{b}", "▌": "M{x} {t}V{b}",
           "╭": "M{r} {y}Q{x} {y} {x} {b}", "╮": "M{l} {y}Q{x} {y} {x} {b}",
           "╰": "M{r} {y}Q{x} {y} {x} {t}", "╯": "M{l} {y}Q{x} {y} {x} {t}"}


def color(number):
    if number < 16:
        return THEME[number % 8]
    if number >= 232:
        return "#" + f"{8 + 10 * (number - 232):02x}" * 3
    levels = [(number - 16) // 36, (number - 16) // 6 % 6, (number - 16) % 6]
    return "#" + "".join(f"{55 + 40 * level if level else 0:02x}" for level in levels)


def restyle(style, parameters):
    foreground, background, bold = style
    codes = iter(int(code or 0) for code in parameters.split(";"))
    for code in codes:
        if code == 0:
            foreground, background, bold = FOREGROUND, BACKGROUND, False
        elif code in (1, 22):
            bold = code == 1
        elif 30 <= code < 50:
            value = color(next(codes) and next(codes)) if code % 10 == 8 else color(code % 10)
            if code < 40:
                foreground = FOREGROUND if code == 39 else value
            else:
                background = BACKGROUND if code == 49 else value
    return foreground, background, bold


def read_cells(capture):
    """Yields the row, column, width, style and character of each cell."""
    style = restyle((None, None, None), "0")
    for row, line in enumerate(capture.splitlines()):
        column = 0
        for parameters, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if not character:
                style = restyle(style, parameters)
                continue
            width = 2 if unicodedata.east_asian_width(character) in "WF" else 1
            yield row, column, width, style, character
            column += width


def draw_run(row, style, cells):
    foreground, background, bold = style
    top, left = row * HEIGHT, cells[0][1] * WIDTH
    if background != BACKGROUND:
        yield (f'<rect x="{left:.1f}" y="{top}" width="{sum(c[2] for c in cells) * WIDTH:.1f}" '
               f'height="{HEIGHT}" fill="{background}"/>')
    for thick in (False, True):
        path = "".join(
            STROKES[c].format(l=f"{n * WIDTH:.1f}", x=f"{(n + .5) * WIDTH:.1f}", t=top,
                              r=f"{(n + 1) * WIDTH:.1f}", y=top + HEIGHT // 2, b=top + HEIGHT)
            for _, n, _, _, c in cells if c in STROKES and (c in "┃▌") == thick)
        if path:
            yield (f'<path d="{path}" fill="none" stroke="{foreground}" '
                   f'stroke-width="{3 if thick else 1}"/>')
    letters = "".join(f'<tspan x="{n * WIDTH:.1f}">{escape(word)}</tspan>'
                      for n, word in words(cells))
    if letters:
        weight = ' font-weight="bold"' if bold else ""
        yield f'<text y="{top + 13}" fill="{foreground}"{weight}>{letters}</text>'


def words(cells):
    """Each word gets its own place, so that a font of another width stays in the grid."""
    for is_text, run in groupby(cells, lambda cell: cell[4] != " " and cell[4] not in STROKES):
        if is_text:
            run = list(run)
            yield run[0][1], "".join(cell[4] for cell in run)


def main():
    cells = list(read_cells(sys.stdin.read()))
    width = round(max(cell[1] + cell[2] for cell in cells) * WIDTH) + 2 * MARGIN
    height = (cells[-1][0] + 1) * HEIGHT + 2 * MARGIN
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
          f'viewBox="0 0 {width} {height}" font-size="13.95" '
          'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">')
    print(f'<rect width="{width}" height="{height}" rx="8" fill="{BACKGROUND}"/>')
    print(f'<g transform="translate({MARGIN} {MARGIN})">')
    for (row, style), run in groupby(cells, lambda cell: (cell[0], cell[3])):
        for element in draw_run(row, style, list(run)):
            print(element)
    print("</g></svg>")


main()
