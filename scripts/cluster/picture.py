"""Draws runs of one scenario above one another: a bar for each container, on its node, as tall as its memory."""

from html import escape
from itertools import count, cycle

from runs import Run, Span

COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999933"]
WIDTH, LEFT, RIGHT = 1000, 70, 20
LANE_MB = 512
LANE_HEIGHT = 7
NODE_GAP = 6
LOSSES = {"lost", "node-lost", "am-lost", "failed"}
KEY = "Pale: not yet started. Outlined: an AM. Red end: preempted. Black end: lost. ▼ submitted, ◆ finished."


def lanes_of(span: Span) -> int:
    return -(-span.memory_mb // LANE_MB)


def pack(spans: list[Span]) -> list[tuple[Span, int]]:
    """Gives each of a node's containers the first run of lanes that is free for it."""
    busy_until: dict[int, float] = {}
    placed = []
    for span in spans:
        height = lanes_of(span)
        first = next(n for n in count() if all(busy_until.get(n + k, 0) <= span.allocated for k in range(height)))
        busy_until |= {first + k: span.ended for k in range(height)}
        placed.append((span, first))
    return placed


class Picture:
    def __init__(self, runs: list[Run]) -> None:
        self.end = max((span.ended for run in runs for span in run.spans), default=1)
        self.colours = dict(zip(dict.fromkeys(app for run in runs for app in run.jobs), cycle(COLOURS)))
        self.shapes: list[str] = []
        self.y = 0.0

    def x(self, time: float) -> float:
        return LEFT + time / self.end * (WIDTH - LEFT - RIGHT)

    def text(self, x: float, y: float, words: str, style: str = "") -> None:
        self.shapes.append(f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>')

    def box(self, left: float, right: float, top: float, height: float, style: str) -> None:
        size = f'width="{max(0, right - left):.1f}" height="{height:.1f}"'
        self.shapes.append(f'<rect x="{left:.1f}" y="{top:.1f}" {size} {style}/>')

    def heading(self, title: str) -> None:
        self.text(LEFT, 22, title, 'font-size="16" font-weight="bold"')
        x = float(LEFT)
        for app, colour in self.colours.items():
            self.box(x, x + 12, 33, 12, f'fill="{colour}"')
            self.text(x + 16, 43, app)
            x += 34 + 7 * len(app)
        self.text(LEFT, 62, KEY, 'fill="#555"')
        self.y = 70

    def container(self, span: Span, top: float) -> None:
        left, right, height = self.x(span.allocated), self.x(span.ended), lanes_of(span) * LANE_HEIGHT - 1
        fill = f'fill="{self.colours[span.app]}"'
        self.box(left, right, top, height, f'{fill} fill-opacity="0.3"')
        if span.started is not None:
            self.box(self.x(span.started), right, top, height, fill)
        if span.stage == "am":
            self.box(left, right, top + 0.5, height - 1, 'fill="none" stroke="#222"')
        if span.outcome == "preempted" or span.outcome in LOSSES:
            self.box(right - 3, right, top, height, f'fill="{"#000" if span.outcome in LOSSES else "#e00"}"')
        if span.started is not None and height > 10 and right - self.x(span.started) > 6 * len(span.stage) + 8:
            self.text(self.x(span.started) + 3, top + height / 2 + 3, span.stage, 'font-size="9" fill="#fff"')

    def panel(self, run: Run) -> None:
        self.text(4, self.y + 22, run.name, 'font-weight="bold"')
        for app, job in run.jobs.items():
            for moment, mark in ((job.submitted, "▼"), (job.finished, "◆")):
                if moment is not None:
                    self.text(self.x(moment), self.y + 24, mark, f'fill="{self.colours[app]}" text-anchor="middle"')
        self.y += 30
        for node in sorted({span.node for span in run.spans}):
            placed = pack([span for span in run.spans if span.node == node])
            height = max(lane + lanes_of(span) for span, lane in placed) * LANE_HEIGHT
            self.box(LEFT, WIDTH - RIGHT, self.y, height, 'fill="#f4f4f4"')
            self.text(14, self.y + height / 2 + 4, node, 'fill="#555"')
            for span, lane in placed:
                self.container(span, self.y + lane * LANE_HEIGHT)
            self.y += height + NODE_GAP

    def axis(self) -> None:
        step = next(step for power in count() for base in (1, 2, 5) if self.end / (step := base * 10**power) <= 14)
        for tick in range(0, int(self.end) + 1, step):
            self.box(self.x(tick), self.x(tick) + 1, 96, self.y - 96, 'fill-opacity="0.1"')
            self.text(self.x(tick), self.y + 12, f"{tick} s", 'text-anchor="middle" fill="#555"')
        self.y += 22


def timelines(title: str, runs: list[Run]) -> str:
    picture = Picture(runs)
    picture.heading(title)
    for run in runs:
        picture.panel(run)
    picture.axis()
    size = f'width="{WIDTH}" height="{picture.y:.0f}" viewBox="0 0 {WIDTH} {picture.y:.0f}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([opening, '<rect width="100%" height="100%" fill="#fff"/>', *picture.shapes, "</svg>", ""])
