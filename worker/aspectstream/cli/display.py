"""Events, as a person reads them. Review text is never markup or a terminal's control code."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from rich import box
from rich.table import Table
from rich.text import Text

from aspectstream.events import Alert, DeadLetter, Opinion, Result, Span, Verdict, Window
from aspectstream.reviews.sentences import clean

if TYPE_CHECKING:
    from aspectstream.stream.comparison import Comparison

COLOURS: dict[Verdict, str] = {
    "positive": "green",
    "neutral": "yellow",
    "negative": "red",
    "mixed": "magenta",
}


def describe(event: Result | Window | Alert | DeadLetter) -> Text:
    match event:
        case Result():
            return _describe_result(event)
        case Window():
            totals = [
                (f"  {count} {verdict}", colour)
                for verdict, colour in COLOURS.items()
                if (count := getattr(event, verdict))
            ]
            scope = f"{clean(event.product_id or 'whole shop')}, {clean(event.category)}"
            heading = f"  {event.start:%Y-%m-%d %H:%M}Z +{_length(event)} {scope}:"
            return Text.assemble(("total ", "blue"), heading, *totals or [("  none", "dim")])
        case Alert():
            quotes = (f"\n        “{clean(one.sentence)}”" for one in event.evidence)
            style = "bold red" if event.status == "open" else "bold green"
            return Text.assemble(("alert ", style), f"  {clean(event.headline)}", *quotes)
        case DeadLetter():
            where = f"{event.topic}:{event.partition}:{event.offset}"
            return Text.assemble(("dead letter", "red"), f"  {clean(where)}: {clean(event.reason)}")


def opinions_table(results: Iterable[Result]) -> Table:
    table = Table("Review", "Aspect", "Opinion", "Category", "Polarity", box=box.SIMPLE_HEAD)
    for result in results:
        name = Text(_name(result), overflow="fold")
        for opinion in result.opinions:
            cells = (_words(opinion.aspect), _words(opinion.opinion), opinion.category or "-")
            table.add_row(name, *map(Text, cells), _polarity(opinion))
            name = Text()
        if note := _note(result):
            table.add_row(name, Text(note, "dim"))
    return table


def totals_table(results: Iterable[Result]) -> Table:
    """Reviews by category and verdict. Of rows with one id, the last counts."""
    totals = defaultdict[str, Counter[Verdict]](Counter)
    for result in {result.review_id: result for result in results}.values():
        for category, verdict in result.categories.items():
            totals[category][verdict] += 1

    table = Table("Category", box=box.SIMPLE_HEAD)
    for verdict, colour in COLOURS.items():
        table.add_column(verdict.title(), justify="right", style=colour)
    for category, counts in sorted(totals.items(), key=lambda item: -item[1].total()):
        table.add_row(Text(category), *(str(counts[verdict] or "") for verdict in COLOURS))
    return table


def describe_comparison(found: "Comparison") -> Iterator[Text | Table]:
    yield Text(
        f"Verdicts differ in {found.changed_reviews} of {found.reviews} reviews. Not compared: "
        f"{found.only_in_first} only in the first run, {found.only_in_second} only in the second, "
        f"{found.edited_reviews} edited in between."
    )
    table = Table("Category", "Same", "Changed", "How", box=box.SIMPLE_HEAD)
    for category, counts in found.categories.items():
        how = ", ".join(f"{count} {change}" for change, count in counts.changes.most_common())
        table.add_row(Text(category), str(counts.same), str(counts.changes.total()), how)
    yield table
    for category, counts in found.categories.items():
        for one in counts.examples:
            change = f"{category}, {one.before or 'none'} -> {one.after or 'none'}"
            yield Text.assemble((change, "bold"), f"  {clean(one.review_id)}: {one.sentence or ''}")


def _length(window: Window) -> str:
    minutes = window.nominal_minutes
    return f"{minutes // 60}h" if minutes % 60 == 0 else f"{minutes}min"


def _describe_result(result: Result) -> Text:
    edit = f", revision {result.revision}" if result.revision > 1 else ""
    text = Text.assemble(("review", "bold"), f"  {_name(result)}{edit}")
    for opinion in result.opinions:
        terms = " / ".join(_words(term) for term in (opinion.aspect, opinion.opinion) if term)
        category = clean(opinion.category or "")
        text += Text.assemble("\n        ", _polarity(opinion), f"  {category:<12} {terms}")
    if note := _note(result):
        text.append(f"\n        {note}", "dim")
    return text


def _name(result: Result) -> str:
    product = f" ({result.product_id})" if result.product_id else ""
    return clean(f"{result.review_id}{product}")


def _note(result: Result) -> str | None:
    if result.deleted:
        return "deleted"
    if result.unsupported_language:
        return f"not analysed: its language is {clean(result.unsupported_language)}"
    if result.unparsed:
        return f"sentences whose answer could not be parsed: {len(result.unparsed)}"
    return None if result.opinions else "no opinion"


def _words(span: Span | None) -> str:
    return clean(span.text) if span else "-"


def _polarity(opinion: Opinion) -> Text:
    return Text(f"{opinion.polarity:<8}", COLOURS[opinion.polarity])
