"""Draws wasted work against another figure, with a panel for each workload. Both are relative to Hadoop's policy."""

import math
from dataclasses import dataclass
from html import escape

COLUMNS, PANEL_WIDTH, PANEL_HEIGHT, HEADER = 3, 320, 270, 84
LEFT, RIGHT, TOP, BOTTOM = 62, 26, 26, 52
COLOURS = ["#000000", "#0072b2", "#d55e00", "#888888"]
GOAL_COLOUR = "#d8efdf"
# The goal is at most half of the waste, for at most 5% more of the other figure.
GOAL_CHANGE, GOAL_WASTE = 5.0, 50.0
# A point beyond this change is drawn at the edge, with its value, so that the others can be told apart.
WIDEST_CHANGE = 100.0

# The change in the other figure, and the waste, both in percent of Hadoop's.
Point = tuple[float, float]


@dataclass
class Curve:
    """One policy at several settings. The point at index `default` is drawn filled."""

    points: list[Point]
    default: int = 0


@dataclass
class Axis:
    ticks: list[float]
    start: float
    end: float

    def place(self, value: float) -> float:
        return self.start + (self.end - self.start) * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])


def ticks_around(values: list[float]) -> list[float]:
    low, high = min(values), max(values)
    step = next(digit * 10**power for power in range(9) for digit in (1, 2, 5) if digit * 10**power * 5 >= high - low)
    return [step * index for index in range(math.floor(low / step), math.ceil(high / step) + 1)]


def text(x: float, y: float, words: str, style: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def line(points: list[Point], colour: str) -> str:
    return f'<polyline points="{" ".join(f"{x:.1f},{y:.1f}" for x, y in points)}" fill="none" stroke="{colour}"/>'


def dot(x: float, y: float, colour: str, *, is_filled: bool) -> str:
    fill, radius = (colour, 5) if is_filled else ("white", 3.5)
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" fill="{fill}" stroke="{colour}" stroke-width="1.5"/>'


def box(left: float, top: float, right: float, bottom: float, colour: str) -> str:
    return f'<path d="M{left:.1f} {top:.1f}H{right:.1f}V{bottom:.1f}H{left:.1f}z" fill="{colour}"/>'


def panel(title: str, figure: str, curves: list[Curve]) -> list[str]:
    points = [point for curve in curves for point in curve.points]
    changes = [x for x, _ in points if x <= WIDEST_CHANGE]
    across = Axis(ticks_around([-GOAL_CHANGE, 2 * GOAL_CHANGE, *changes]), LEFT, PANEL_WIDTH - RIGHT)
    up = Axis(ticks_around([0, *(y for _, y in points)]), PANEL_HEIGHT - BOTTOM, TOP)
    parts = [box(across.start, up.place(GOAL_WASTE), across.place(GOAL_CHANGE), up.start, GOAL_COLOUR)]
    for tick in across.ticks:
        parts.append(line([(across.place(tick), up.start), (across.place(tick), up.end)], "#dddddd"))
        parts.append(text(across.place(tick), up.start + 18, f"{tick:+.0f}%" if tick else "0"))
    for tick in up.ticks:
        parts.append(line([(across.start, up.place(tick)), (across.end, up.place(tick))], "#dddddd"))
        parts.append(text(across.start - 8, up.place(tick) + 4, f"{tick:.0f}%", 'text-anchor="end"'))
    for curve, colour in zip(curves, COLOURS, strict=True):
        placed = [(min(across.place(x), across.end), up.place(y)) for x, y in curve.points]
        beyond = [(x, up.place(y)) for x, y in curve.points if x > across.ticks[-1]]
        parts += [text(across.end - 8, y - 6, f"at {x:+,.0f}%", 'text-anchor="end"') for x, y in beyond]
        parts.append(line(placed, colour))
        parts += [dot(x, y, colour, is_filled=index == curve.default) for index, (x, y) in enumerate(placed)]
    parts.append(text(across.start, TOP - 10, title, 'font-weight="bold" font-size="14"'))
    parts.append(text((across.start + across.end) / 2, up.start + 36, f"change in {figure}"))
    parts.append(text(-(up.start + up.end) / 2, 16, "waste", 'text-anchor="middle" transform="rotate(-90)"'))
    return parts


def draw(figure: str, policies: list[str], workloads: dict[str, list[Curve]]) -> str:
    """Each workload has a curve for each of `policies`."""
    width, height = COLUMNS * PANEL_WIDTH, HEADER + math.ceil(len(workloads) / COLUMNS) * PANEL_HEIGHT
    parts = [box(0, 0, width, height, "white")]
    parts.append(text(12, 24, f"Wasted work against {figure}, relative to stock Hadoop", 'font-size="18"'))
    parts.append(text(12, 44, "A filled point has the default settings. Lower and further left is better.", ""))
    for index, (policy, colour) in enumerate(zip(policies, COLOURS, strict=True)):
        parts += [dot(18 + 200 * index, 64, colour, is_filled=True), text(30 + 200 * index, 68, policy, "")]
    goal_x = 12 + 200 * len(policies)
    parts += [box(goal_x, 58, goal_x + 12, 70, GOAL_COLOUR), text(goal_x + 18, 68, "the goal", "")]
    for index, (title, curves) in enumerate(workloads.items()):
        row, column = divmod(index, COLUMNS)
        move = f"translate({column * PANEL_WIDTH} {HEADER + row * PANEL_HEIGHT})"
        parts += [f'<g transform="{move}">', *panel(title, figure, curves), "</g>"]
    frame = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *parts, "</svg>\n"])
