"""A small SVG canvas. Every run ends with a report, so drawing one must cost next to nothing."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from html import escape

from unrot.report.text import printable

WIDTH = 520
INK, MUTED, GRID = "#1c2430", "#5b6675", "#e4e8ee"
GOOD, BAD = "#0a8f6a", "#c8402f"
FONT = "system-ui, -apple-system, 'Segoe UI', Helvetica, Arial, 'DejaVu Sans', sans-serif"
CHAR_WIDTH = 7.0  # of 12-pixel text, on the wide side

Axis = Callable[[float], float]


class Canvas:
    """A title and a legend at the top, then a plot area from `top` down."""

    def __init__(
        self, title: str, *, simulated: bool, legend: Sequence[tuple[str, str]] = ()
    ) -> None:
        self.title = title
        self._parts: list[str] = []
        self.text(4, 16, title, size=14, fill=INK, font_weight=600)
        self.top = 30.0
        if simulated:
            self.text(4, 33, "Simulated model: not a real model's figures", fill="#9a4b00")
            self.top += 16
        self._legend(legend)

    def _legend(self, entries: Sequence[tuple[str, str]]) -> None:
        x = 4.0
        for label, colour in entries:
            text = shorten(label, 68)
            width = 28 + len(text) * CHAR_WIDTH
            if x > 4 and x + width > WIDTH:
                x, self.top = 4.0, self.top + 18
            self.rect(x, self.top - 2, 11, 11, colour, rx=2)
            self.text(x + 15, self.top + 8, text, fill=INK)
            x += width
        self.top += 22 if entries else 0

    def add(self, tag: str, *, content: str = "", tip: str = "", **attributes: object) -> None:
        listed = " ".join(
            f'{name.replace("_", "-")}="{_value(value)}"' for name, value in attributes.items()
        )
        inner = _safe(content) + (f"<title>{_safe(tip)}</title>" if tip else "")
        self._parts.append(f"<{tag} {listed}>{inner}</{tag}>" if inner else f"<{tag} {listed}/>")

    def text(
        self,
        x: float,
        y: float,
        content: str,
        anchor: str = "start",
        *,
        size: int = 12,
        fill: str = MUTED,
        font_weight: int = 400,
    ) -> None:
        style = {"text_anchor": anchor, "font_size": size, "font_weight": font_weight}
        self.add("text", content=content, tip="", x=x, y=y, fill=fill, **style)

    def line(
        self,
        start: tuple[float, float],
        end: tuple[float, float],
        colour: str = GRID,
        *,
        width: float = 1,
        dashed: bool = False,
    ) -> None:
        self.path([start, end], colour, width=width, dashed=dashed)

    def path(
        self,
        corners: Sequence[tuple[float, float]],
        colour: str,
        *,
        width: float = 2,
        dashed: bool = False,
    ) -> None:
        self.add(
            "polyline",
            points=_corners(corners),
            fill="none",
            stroke=colour,
            stroke_width=width,
            stroke_dasharray="5 4" if dashed else "none",
        )

    def area(self, corners: Sequence[tuple[float, float]], colour: str, opacity: float) -> None:
        self.add("polygon", points=_corners(corners), fill=colour, opacity=str(opacity))

    def rect(
        self, x: float, y: float, w: float, h: float, fill: str, *, tip: str = "", rx: int = 0
    ) -> None:
        self.add("rect", tip=tip, x=x, y=y, width=max(w, 0), height=max(h, 0), fill=fill, rx=rx)

    def dot(self, x: float, y: float, colour: str, tip: str = "", radius: float = 4) -> None:
        self.add("circle", tip=tip, cx=x, cy=y, r=radius, fill=colour, stroke="#fff")

    def percent_axis(self, left: float, right: float, top: float, bottom: float) -> Axis:
        y = linear(0, 1, bottom, top)
        for share in (0, 0.25, 0.5, 0.75, 1):
            self.line((left, y(share)), (right, y(share)))
            self.text(left - 6, y(share) + 4, f"{share:.0%}", "end")
        return y

    def x_labels(self, ticks: Sequence[tuple[float, str]], y: float, caption: str) -> None:
        """Labels that would touch the one before are left out."""
        free_from = -math.inf
        for x, label in ticks:
            half = len(label) * CHAR_WIDTH / 2
            if x - half >= free_from:
                self.text(x, y + 16, label, "middle")
                free_from = x + half + 4
        self.text(WIDTH / 2 + 16, y + 34, caption, "middle")

    def render(self, height: float) -> str:
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height:.0f}" '
            f'width="{WIDTH}" height="{height:.0f}" role="img" aria-label="{_safe(self.title)}" '
            f'font-family="{FONT}"><rect width="100%" height="100%" fill="#fff"/>'
            f"{''.join(self._parts)}</svg>"
        )


def captioned(svg: str, caption: str) -> str:
    """A chart that leaves the page must say what it is of."""
    size = re.search(r' height="(\d+)"', svg)
    height = int(size[1]) if size else 0
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH + 16}" height="{height + 32}" '
        f'font-family="{FONT}"><rect width="100%" height="100%" fill="#fff"/>'
        f'<g transform="translate(8 6)">{svg}</g><text x="12" y="{height + 22}" font-size="11" '
        f'fill="{MUTED}">{_safe(shorten(caption, 78))}</text></svg>'
    )


def linear(low: float, high: float, start: float, end: float) -> Axis:
    if high == low:
        return lambda _: (start + end) / 2
    return lambda value: start + (value - low) / (high - low) * (end - start)


def logarithmic(low: float, high: float, start: float, end: float) -> Axis:
    position = linear(math.log(max(low, 1e-12)), math.log(max(high, 1e-12)), start, end)
    return lambda value: position(math.log(max(value, 1e-12)))


def length_ticks(low: float, high: float) -> list[int]:
    """Doublings through 1,000, the lengths that people ask for."""
    doublings = [125, 250, 500, *(1000 * 2**n for n in range(10))]
    doublings += [1_000_000 * 2**n for n in range(7)]
    return [tick for tick in doublings if low * 0.97 <= tick <= high * 1.03]


def compact(tokens: float) -> str:
    for size, suffix in ((999_500, "M"), (1_000, "k")):
        if tokens >= size:
            return f"{tokens / (1e6 if suffix == 'M' else 1e3):.3g}{suffix}"
    return f"{tokens:.0f}"


def shorten(text: str, limit: int) -> str:
    """Cut in the middle, since labels often differ only at their ends."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}…{text[-(limit - 1 - limit // 2) :]}"


def _corners(corners: Sequence[tuple[float, float]]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in corners)


def _value(value: object) -> str:
    return f"{value:.1f}" if isinstance(value, float) else _safe(str(value))


def _safe(text: str) -> str:
    return escape(printable(text))
