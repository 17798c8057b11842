"""How long a run's tokens would take if the CPU did nothing but multiply them by the weights."""

from time import perf_counter

from aspectstream.engines.hardware import cpu_dtype
from aspectstream.models.weights import load_model, whole_weights
from benchmarks.speed import Timing


def report(model: str, timing: Timing) -> None:
    _, loaded = load_model(whole_weights(model), "auto")
    # Every token passes through the layers, but only those that are written need the output layer.
    layers = sum(weight.numel() for weight in loaded.base_model.layers.parameters())
    output = loaded.get_output_embeddings().weight.numel()

    usage = timing.usage
    tokens = usage.prompt_tokens - usage.cached_tokens + usage.answer_tokens - len(timing.answers)
    operations = 2 * (tokens * layers + usage.answer_tokens * output)
    rate = matrix_rate()
    print(
        f"  floor: {tokens:,} tokens, {operations / 1e12:.2f} TFLOP at {rate / 1e9:.0f} GFLOPS; "
        f"adaptive takes {timing.seconds / (operations / rate):.1f} times that"
    )


def matrix_rate(size: int = 1536) -> float:
    import torch

    matrix = torch.randn(size, size, dtype=getattr(torch, cpu_dtype()))

    def seconds() -> float:
        start = perf_counter()
        matrix @ matrix.T
        return perf_counter() - start

    return 2 * size**3 / min(seconds() for _ in range(20))
