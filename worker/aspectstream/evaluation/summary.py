"""A run's figures: what `evaluate` prints, and what its report shows."""

from collections.abc import Sequence

from msgspec import Struct

from aspectstream.engines.protocol import Usage
from aspectstream.evaluation import scores
from aspectstream.evaluation.journal import Run
from aspectstream.evaluation.scores import Pair, Score
from aspectstream.extraction.tasks import Element


class Summary(Struct, frozen=True, kw_only=True):
    """Scores and rates run from 0 to 100. A "sentence" is one item of the data set."""

    dataset: str
    split: str
    task: str
    shots: int
    model: str
    strategy: str
    fingerprint: str
    sentences: int
    tuples: int
    precision: float
    recall: float
    micro_f1: float
    micro_f1_interval: tuple[float, float]
    gain_interval: tuple[float, float] | None
    macro_f1: float
    invented_rate: float | None
    unparsed_rate: float
    views_per_sentence: float
    seconds_per_sentence: float
    prompt_tokens_per_sentence: float
    cached_tokens_per_sentence: float
    answer_tokens_per_sentence: float
    milliwatt_hours_per_sentence: float | None
    categories: dict[str, Score]
    elements: dict[Element, Score]
    answers: str


def summarize(runs: Sequence[Run]) -> list[Summary]:
    """Every run after the first also gets the interval of its gain over the first."""
    return [_summarize(run, baseline=runs[0] if at else None) for at, run in enumerate(runs)]


def _summarize(run: Run, baseline: Run | None) -> Summary:
    header, trials, pairs = run.header, run.trials, _pairs(run)
    count = len(trials)
    score = scores.micro(pairs)
    classes = scores.per_class(pairs)
    answers = [answer for trial in trials for answer in trial.answers]
    usage = sum((answer.usage for answer in answers), Usage())
    energies = [trial.milliwatt_hours for trial in trials if trial.milliwatt_hours is not None]
    return Summary(
        dataset=header.dataset,
        split=header.split,
        task=header.scored_task.name,
        shots=header.shots,
        model=header.extractor.model,
        strategy=header.extractor.strategy,
        fingerprint=header.extractor.fingerprint,
        sentences=count,
        tuples=score.support,
        precision=score.precision,
        recall=score.recall,
        micro_f1=score.f1,
        micro_f1_interval=scores.f1_interval(pairs),
        gain_interval=scores.f1_interval(pairs, _pairs(baseline)) if baseline else None,
        macro_f1=scores.macro_f1(classes),
        invented_rate=scores.invented_rate(pairs),
        unparsed_rate=100 * sum(trial.unparsed for trial in trials) / count,
        views_per_sentence=len(answers) / count,
        seconds_per_sentence=sum(trial.seconds for trial in trials) / count,
        prompt_tokens_per_sentence=usage.prompt_tokens / count,
        cached_tokens_per_sentence=usage.cached_tokens / count,
        answer_tokens_per_sentence=usage.answer_tokens / count,
        milliwatt_hours_per_sentence=sum(energies) / len(energies) if energies else None,
        categories=classes,
        elements=scores.per_element(pairs, header.scored_task.elements),
        answers=str(run.path),
    )


def comparison(summaries: Sequence[Summary]) -> dict[str, list[str]]:
    """Each figure's name, and its text for each run. Figures that no run has are left out."""
    rows = [_figures(summary) for summary in summaries]
    table = {name: [row[name] for row in rows] for name in rows[0]}
    return {name: cells for name, cells in table.items() if any(cells)}


def _figures(summary: Summary) -> dict[str, str]:
    def number(value: float | None, form: str = ".1f") -> str:
        return "" if value is None else format(value, form)

    def interval(bounds: tuple[float, float] | None, form: str) -> str:
        return " to ".join(number(bound, form) for bound in bounds or ())

    computed = summary.prompt_tokens_per_sentence - summary.cached_tokens_per_sentence
    return {
        "Micro-F1": number(summary.micro_f1),
        "95% interval": interval(summary.micro_f1_interval, ".1f"),
        "Gain over the first": interval(summary.gain_interval, "+.1f"),
        "Precision": number(summary.precision),
        "Recall": number(summary.recall),
        "Macro-F1": number(summary.macro_f1),
        **{f"F1 of the {name}": number(score.f1) for name, score in summary.elements.items()},
        "Invented opinions, %": number(summary.invented_rate),
        "Unparsed, %": number(summary.unparsed_rate),
        "Seconds per sentence": number(summary.seconds_per_sentence, ".3f"),
        "Views per sentence": number(summary.views_per_sentence),
        "Uncached prompt tokens": number(computed, ".0f"),
        "Answer tokens": number(summary.answer_tokens_per_sentence, ".0f"),
        "mWh per sentence": number(summary.milliwatt_hours_per_sentence),
    }


def _pairs(run: Run) -> list[Pair]:
    return [Pair(trial.gold, trial.predicted) for trial in run.trials]
