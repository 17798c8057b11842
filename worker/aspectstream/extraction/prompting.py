"""The fixed prefixes of all prompts, filled in from the templates in prompts/."""

import tomllib
from pathlib import Path
from string import Template

from aspectstream.engines.protocol import Prefix
from aspectstream.extraction.answers import write_answer, write_format
from aspectstream.extraction.domain import Domain
from aspectstream.extraction.formats import choose_format, show
from aspectstream.extraction.strategies import Style
from aspectstream.extraction.tasks import Task, View
from aspectstream.reviews.sentences import clean

_FOLDER = Path(__file__).parent / "prompts"
_TEMPLATES = {path.stem: path.read_text("utf-8").rstrip() for path in _FOLDER.glob("*.txt")}
_ELEMENTS = tomllib.loads((_FOLDER / "elements.toml").read_text("utf-8"))
_EXEMPLARS = [path.read_text("utf-8").strip() for path in sorted(_FOLDER.glob("umr/*.txt"))]

SYSTEM = _TEMPLATES["system"]
REVIEW_CUE = "Review:"
THINK_CUE = _TEMPLATES["reasoning"]


def build_prefixes(style: Style, domain: Domain, task: Task, view: View) -> list[Prefix]:
    """One prefix, or for `umr` one with each exemplar."""
    match style:
        case "direct" if task.tuned:
            return [Prefix("")]
        case "direct":
            return [Prefix(_few_shot(domain, task, view))]
        case "reasoning":
            return [Prefix(_few_shot(domain, task, view), SYSTEM)]
        case "cot":
            return [Prefix(_fill("cot", domain, task, tuple=repr(view)), SYSTEM)]
        case "umr":
            return [
                Prefix(_fill("umr", domain, task, tuple=repr(view), exemplar=exemplar), SYSTEM)
                for exemplar in _EXEMPLARS
            ]


def _few_shot(domain: Domain, task: Task, view: View) -> str:
    """Definitions first, since every view shares them; then the examples in this view's order."""
    form = choose_format(task, view, domain.categories)
    examples = ""
    for example in domain.examples:
        answer = clean(write_answer(task.restrict(example.opinions), form))
        examples += f"{REVIEW_CUE} {show(clean(example.text))}{form.cue} {answer}\n\n"

    no_opinion = f" Answer{form.no_opinion} if the text judges nothing."
    return _fill(
        "direct",
        domain,
        task,
        no_opinion=no_opinion if task.allows_no_opinion else "",
        format=write_format(form),
        examples=examples,
        review_cue=REVIEW_CUE,
    )


def define_elements(domain: Domain, task: Task) -> str:
    lines = [
        f"- {element}: {_ELEMENTS[element]}{_ELEMENTS['implicit'] * (element in task.implicit)}"
        for element in task.elements
    ]
    if "category" in task.elements:
        lines += ["", "Categories:"]
        lines += [
            f"- {show(name)}: {description}" if description else f"- {show(name)}"
            for name, description in domain.categories.items()
        ]
    return "\n".join(lines) + "\n"


def _fill(template: str, domain: Domain, task: Task, **values: str) -> str:
    return Template(_TEMPLATES[template]).substitute(
        values, subject=domain.subject, definitions=define_elements(domain, task)
    )
