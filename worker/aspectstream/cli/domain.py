"""The commands that make and check domain files."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter, validators

from aspectstream.cli.app import MethodOptions, ModelOptions, merged
from aspectstream.cli.terminal import log
from aspectstream.errors import FileError, SettingsError
from aspectstream.settings import MethodSettings, ModelSettings

app = App(name="domain", help="Create, check and list domains.")


@app.command(name="list")
def list_domains() -> None:
    """List the built-in domains."""
    from aspectstream.domains import BUILT_IN, load_domain

    for name in BUILT_IN:
        domain = load_domain(name)
        print(f"{name}: {domain.subject}, with {len(domain.examples)} examples")
        print(f"  {', '.join(domain.categories)}")


@app.command
def create(
    file: Path,
    /,
    *,
    labelled: Annotated[Path | None, Parameter(name="--from")] = None,
    categories: Annotated[tuple[str, ...], Parameter(consume_multiple=True)] = (),
    subject: str = "products bought online",
    examples: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 100,
    seed: int = 0,
) -> None:
    """Write a new domain file, from a labelled file or a list of categories.

    Parameters
    ----------
    file
        The YAML file to write. It must not exist yet.
    labelled
        A labelled file in any format that `evaluate` reads.
    categories
        Each as a name, or as "name: description".
    subject
        What the reviews are about. The prompt says "reviews of SUBJECT".
    examples
        The most examples to take from the labelled file.
    seed
        Draws the examples.
    """
    from aspectstream.domains import dump_domain
    from aspectstream.evaluation.drafting import draft_domain
    from aspectstream.evaluation.formats import read_labelled

    if not (labelled or categories):
        raise SettingsError("name a labelled file with --from, or list the --categories")
    items = read_labelled(labelled) if labelled else []
    domain = draft_domain(file.stem, subject, categories, items, most=examples, seed=seed)
    try:
        with file.open("x", encoding="utf-8") as output:
            output.write(dump_domain(domain))
    except OSError as error:
        raise FileError(f"{file}: {error.strerror}") from None
    log.info(
        "Wrote %s: %d categories, %d examples", file, len(domain.categories), len(domain.examples)
    )


@app.command
def check(
    name: str,
    /,
    *,
    model_options: ModelOptions = ModelSettings(),
    method: MethodOptions = MethodSettings(),
) -> None:
    """Check a domain's labels, and that its prompt fits the model. Loads no weights.

    Parameters
    ----------
    name
        A domain file, or a built-in domain.
    """
    from dataclasses import replace

    from aspectstream.choice import choose_prompted
    from aspectstream.engines.hardware import detect
    from aspectstream.fit import check_fit

    settings = merged(model_options)
    model = settings.model or detect(settings).model
    choice = choose_prompted(model, settings, replace(method, domain=name))
    print(check_fit(name, choice, settings.vllm))
