"""Language model engines, behind one small protocol."""

import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from aspectstream.engines import hardware
from aspectstream.engines.protocol import Engine

log = logging.getLogger(__name__)


@asynccontextmanager
async def start_engine(model: str, arguments: Mapping[str, Any]) -> AsyncIterator[Engine]:
    """`arguments` are vLLM's own engine arguments."""
    device = hardware.detect()
    log.info("Loading %s on the %s", model, "CPU" if device.on_cpu else "GPU")
    hardware.prepare_environment(device, arguments)

    # vLLM reads the environment as it is imported, and the import takes many seconds.
    from aspectstream.engines.vllm import VllmEngine

    engine = VllmEngine(model, hardware.engine_arguments(device) | dict(arguments))
    try:
        await engine.start()
        yield engine
    finally:
        await engine.close()
