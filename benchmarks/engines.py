"""The three engines on one model, with the same sentences."""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from aspectstream.engines import start_engine
from aspectstream.evaluation.datasets import Dataset
from aspectstream.evaluation.experiment import design
from aspectstream.settings import MethodSettings, ModelSettings
from benchmarks.speed import report, time_strategy
from tests.pool import Pool


async def measure(model: str, dataset: Dataset, limit: int) -> None:
    print(f"Engines: {model} with 10 examples, on {dataset.name}")
    experiment = design(dataset, MethodSettings(), domain=None, shots=10, limit=limit)
    timings = {}
    for name in ("vllm", "remote", "portable"):
        with ExitStack() as stack:
            folder = Path(stack.enter_context(TemporaryDirectory()))
            server = stack.enter_context(Pool(folder, model)).url if name == "remote" else None
            async with start_engine(model, ModelSettings(engine=name, server=server)) as engine:
                timings[name] = await time_strategy(engine, experiment, "adaptive")
    report(timings, baseline="vllm")

    for name in ("vllm", "portable"):
        print(f"  `analyze` of one review takes {_first_result(name):.1f} s with {name}")


def _first_result(engine: str) -> float:
    """A whole process, with the default model."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, "review.csv")).write_text("text\nThe zipper broke.\n")
        command = [sys.executable, "-m", "aspectstream", "analyze", path, "--engine", engine]
        start = perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return perf_counter() - start
