"""Accuracy against cost."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from aspectstream.evaluation.scores import f1_interval
from benchmarks.speed import Timing


def draw(rows: dict[str, dict[str, Timing]], path: Path) -> None:
    figure = Figure(figsize=(4.5 * len(rows), 3.4), layout="constrained")
    [panels] = figure.subplots(1, len(rows), squeeze=False)
    for panel, (title, timings) in zip(panels, rows.items(), strict=True):
        for name, timing in timings.items():
            low, high = f1_interval(timing.pairs)
            point = timing.seconds_each, timing.f1
            colour = "#c2410c" if name == "adaptive" else "#475569"
            panel.errorbar(*point, [[timing.f1 - low], [high - timing.f1]], fmt="o", color=colour)
            panel.annotate(name, point, xytext=(7, -3), textcoords="offset points", color=colour)

        costs = [timing.seconds_each for timing in timings.values()]
        panel.set(title=title, xlabel="Seconds per sentence", xscale="log")
        panel.set(ylabel="Micro-F1, with its 95% interval", xlim=(min(costs) / 1.5, max(costs) * 2))
        panel.set_xticks(costs, [f"{cost:.2g}" for cost in costs])
        panel.xaxis.set_minor_formatter(NullFormatter())
        panel.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
