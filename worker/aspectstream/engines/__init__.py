"""Language model engines, behind one small protocol."""

import logging
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import TYPE_CHECKING

from aspectstream.engines import hardware
from aspectstream.engines.protocol import Engine
from aspectstream.settings import ModelSettings

if TYPE_CHECKING:
    from aspectstream.engines.portable import PortableEngine
    from aspectstream.engines.remote import RemoteEngine
    from aspectstream.engines.vllm import VllmEngine

log = logging.getLogger(__name__)


@asynccontextmanager
async def start_engine(model: str, settings: ModelSettings) -> AsyncIterator[Engine]:
    hardware.prepare_environment(settings)
    async with aclosing(_build(model, settings)) as engine:
        await engine.start()
        yield engine


def _build(model: str, settings: ModelSettings) -> "PortableEngine | RemoteEngine | VllmEngine":
    """The libraries read the environment as they are imported, and that takes many seconds."""
    match hardware.choose_engine(settings):
        case "remote":
            log.info("Asking the server for %s", model)
            from aspectstream.engines.remote import RemoteEngine

            return RemoteEngine(model, settings)
        case "portable":
            log.info("Loading %s in Transformers, on the CPU", model)
            from aspectstream.engines.portable import PortableEngine

            return PortableEngine(model)
        case "vllm":
            device = hardware.detect(settings)
            log.info("Loading %s in vLLM, on the %s", model, "CPU" if device.on_cpu else "GPU")
            from aspectstream.engines.vllm import VllmEngine

            return VllmEngine(model, hardware.engine_arguments(device) | settings.vllm)
