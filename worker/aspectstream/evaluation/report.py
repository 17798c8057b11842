"""One self-contained HTML page: accuracy against cost, the figures, and every error."""

from collections.abc import Sequence
from io import StringIO
from pathlib import Path

from jinja2 import Environment, FileSystemLoader
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from aspectstream.evaluation.journal import Run
from aspectstream.evaluation.summary import Summary, comparison

_PAGES = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)


def write_report(path: Path, runs: Sequence[Run], summaries: Sequence[Summary]) -> None:
    errors = [
        [trial for trial in run.trials if trial.unparsed or trial.predicted != set(trial.gold)]
        for run in runs
    ]
    page = _PAGES.get_template("report.html").render(
        summaries=summaries,
        figures=comparison(summaries),
        categories=sorted({name for summary in summaries for name in summary.categories}),
        elements=runs[0].header.scored_task.elements,
        errors=errors,
        chart=_chart(summaries),
    )
    path.write_text(page, encoding="utf-8")


def _chart(summaries: Sequence[Summary]) -> str:
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="Seconds per sentence", ylabel="Micro-F1", xscale="log")
    for summary in summaries:
        seconds = summary.seconds_per_sentence
        [point] = axes.plot(seconds, summary.micro_f1, "o", label=summary.strategy, clip_on=False)
        axes.vlines(seconds, *summary.micro_f1_interval, color=point.get_color())

    costs = [summary.seconds_per_sentence for summary in summaries]
    axes.set_xlim(min(costs) / 2, max(costs) * 2)
    axes.set_ylim(bottom=0)
    axes.xaxis.set(
        major_locator=LogLocator(subs=(1, 2, 5)),
        major_formatter=FormatStrFormatter("%g"),
        minor_formatter=NullFormatter(),
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)
    figure.legend(loc="outside right upper", frameon=False)

    svg = StringIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return svg.getvalue()[svg.getvalue().index("<svg") :]
