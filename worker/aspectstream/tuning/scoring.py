"""Scores the held-out sentences before and after a tuning, as `evaluate` would."""

from dataclasses import replace
from pathlib import Path

from aspectstream.choice import choose_tuned
from aspectstream.engines.hardware import choose_shots
from aspectstream.evaluation.experiment import Experiment, design, design_tuned
from aspectstream.settings import ModelSettings
from aspectstream.tuning.plan import Plan


def before_and_after(plan: Plan, output: Path) -> dict[str, Experiment]:
    """By model: the base, prompted with examples from the training split, and the tuned one."""
    limit = plan.settings.held_out
    tuned = choose_tuned(str(output.resolve()), plan.method)
    if not (tuned and limit and plan.dataset.splits["dev"]):
        return {}

    prompted = replace(plan.method, domain=None)
    shots = min(choose_shots(None, ModelSettings()), len(plan.examples))
    return {
        plan.settings.base: design(
            plan.dataset, prompted, domain=None, shots=shots, split="dev", limit=limit
        ),
        tuned.model: design_tuned(plan.dataset, tuned, split="dev", limit=limit),
    }
