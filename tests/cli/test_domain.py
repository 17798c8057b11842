from pathlib import Path

import pytest

from aspectstream.domains import BUILT_IN, load_domain
from aspectstream.engines.hardware import CPU
from tests.conftest import SMALL_MODEL

DOMAIN = """\
name: shoes
subject: shoes
categories:
  fit: size and width
examples:
  - text: no, the heel is too narrow
    opinions:
      - aspect: heel
        opinion: no
        category: fit
        polarity: negative
"""


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_cpu_prompt_covers_every_category_and_no_opinion(name):
    domain = load_domain(name)
    shown = domain.examples[: CPU.shots]
    assert {label.category for e in shown for label in e.opinions} == set(domain.categories)
    assert any(not example.opinions for example in shown)


def test_the_built_in_domains_are_listed(command):
    listing = command("domain", "list")
    assert all(f"{name}:" in listing for name in ("ecommerce", "electronics", "restaurant"))
    assert "with 100 examples" in listing


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("aspect: heel", "aspect: hee", "a.yaml:8: the aspect 'hee' is not a run of whole words"),
        ("category: fit", "category: size", "a.yaml:10: unknown category 'size'"),
        ("negative", "bad", "a.yaml:11: Invalid enum value 'bad'"),
        ("aspect:", "target:", "a.yaml:8: Object contains unknown field `target`"),
        ("no, the", "no: the", "line 6"),
        ("subject: shoes", "categories: {}", "categories stands twice"),
        ("aspect: heel", "aspect: null", "leave an implicit term out"),
        ("name:", "schema: 2\nname:", "a.yaml:1: Invalid enum value 2"),
    ],
)
def test_a_fault_is_reported_with_its_line(command, caplog, old, new, message):
    Path("a.yaml").write_text(DOMAIN.replace(old, new))
    command("domain", "check", "a.yaml", status=1)
    assert message in caplog.text


@pytest.mark.model
def test_a_prompt_that_is_too_long_is_reported_where_it_overflows(command, caplog):
    Path("a.yaml").write_text(DOMAIN + f"  - text: {'very ' * 900}long\n    opinions: []\n")
    options = ("domain", "check", "a.yaml", "--model", SMALL_MODEL)

    assert "is sound" in command(*options)
    command(*options, "--vllm.max-model-len=1500", status=1)
    assert "a.yaml:12: the prompt is too long" in caplog.text
    assert "use --shots 1" in caplog.text


def test_a_domain_is_created_from_categories_and_never_overwritten(command):
    command("domain", "create", "a.yaml", "--categories", "fit: size: any", "no")
    command("domain", "create", "a.yaml", "--categories", "other", status=1)
    assert load_domain("a.yaml").categories == {"fit": "size: any", "no": ""}


def test_a_domain_is_created_from_a_labelled_file_with_its_rare_cases_first(command, caplog):
    lines = [f"Soup {n}####[['Soup', 'food', 'neutral']]" for n in range(30)]
    lines += [
        "Rude####[['NULL', 'staff', 'negative']]",
        "Hi####[]",
        "A####[['B', 'food', 'neutral']]",
    ]
    Path("train.txt").write_text("\n".join(lines))

    command("domain", "create", "a.yaml", "--from", "train.txt", "--examples", 3)

    assert {example.text[:4] for example in load_domain("a.yaml").examples} == {
        "Soup",
        "Rude",
        "Hi",
    }
    assert "Passed over 1 of 33" in caplog.text
