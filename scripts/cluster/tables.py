"""Percentiles and Markdown tables, for compare.py and timing.py."""

from collections.abc import Sequence


def percentile(values: Sequence[float], fraction: float) -> float | None:
    """Interpolates between the two nearest values."""
    if not values:
        return None
    ordered = sorted(values)
    position = fraction * (len(ordered) - 1)
    below, above = ordered[int(position)], ordered[min(int(position) + 1, len(ordered) - 1)]
    return below if below == above or position.is_integer() else below + (above - below) * (position % 1)


def shown(value: float | None, form: str = ".1f") -> str:
    return "-" if value is None else format(value, form)


def print_table(header: list[str], rows: list[list[str]], text_columns: int) -> None:
    """The first columns hold text, and the others numbers."""
    widths = [max(3, *(len(row[column]) for row in [header, *rows])) for column in range(len(header))]
    rule = ["-" * width if column < text_columns else "-" * (width - 1) + ":" for column, width in enumerate(widths)]
    for row in [header, rule, *rows]:
        cells = [(cell.ljust if n < text_columns else cell.rjust)(widths[n]) for n, cell in enumerate(row)]
        print(f"| {' | '.join(cells)} |")
    print()
