"""Draws docs/speed.png from the tables of docs/performance.md: `python -m asv_benchmarks.chart`."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
LEAD = "times the fastest peer"  # the heading of the column that is drawn
TICKS = [1, 2, 5, 10, 20, 50]


def read_leads(page):
    """For each table that has the column: the heading above it, and the lead on each input."""
    for title, text in re.findall(r"^#+ (.*)\n((?:[^#\n].*\n|\n)*)", page, re.MULTILINE):
        rows = [[cell.strip(" *") for cell in line.split("|")[1:-1]] for line in text.splitlines() if line[:1] == "|"]
        if rows and LEAD in rows[0]:
            column = rows[0].index(LEAD)
            yield title, {row[0]: float(row[column]) for row in rows[2:] if "mean" not in row[0]}


def draw(tables):
    heights = [len(leads) + 1 for _, leads in tables]
    figure = Figure(figsize=(7.5, 0.6 + 0.23 * sum(heights)), layout="constrained")
    for ax, (title, leads) in zip(
        figure.subplots(len(tables), sharex=True, height_ratios=heights), tables, strict=True
    ):
        bars = ax.barh(list(leads), [lead - 1 for lead in leads.values()], left=1, color="tab:blue")
        ax.bar_label(bars, [f"{lead:.1f}" for lead in leads.values()], padding=3, fontsize=8)
        ax.set(xscale="log", xlim=(1, 1.2 * TICKS[-1]), ylim=(len(leads) - 0.4, -0.6))
        ax.set_title(title, loc="left", fontsize=10, fontweight="bold")
        ax.set_xticks(TICKS, map(str, TICKS))
        ax.tick_params(labelsize=8)
        ax.spines[["top", "right"]].set_visible(False)
    ax.set_xlabel("times as fast as the fastest other CPU package")
    return figure


if __name__ == "__main__":
    draw(list(read_leads((DOCS / "performance.md").read_text("utf-8")))).savefig(DOCS / "speed.png", dpi=110)
