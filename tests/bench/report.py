"""Prints figures as Markdown tables, ready for the docs."""

from collections.abc import Sequence


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print(f"\n{title}\n")
    for first, *figures in (header, ["-" * width for width in widths], *rows):
        cells = [first.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def megabytes(count: int, decimals: int = 1) -> str:
    return f"{count / 1e6:.{decimals}f}"


def ratio(mlv: float, peer: float) -> str:
    return f"{mlv / peer:.2f}x"


def print_target(target: str, met: bool) -> None:
    print(f"{'met' if met else 'MISSED'}: {target}", flush=True)
