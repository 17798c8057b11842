"""Starts an engine that has processes of its own, without stopping the event loop."""

import asyncio
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing import resource_tracker
from typing import TypeVar

Started = TypeVar("Started")

_LAUNCHER = "_ASPECTSTREAM_LAUNCHER"


async def launch(start: Callable[[], Started]) -> Started:
    """In a thread, so that the consumer's heartbeats go on. Cancelling ends the new processes."""

    def start_deaf_to_ctrl_c() -> Started:
        # A terminal signals all our processes, but the engine must outlive the drain. Children
        # inherit this mask, which the resource tracker would clear if it started later.
        resource_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        return start()

    os.environ[_LAUNCHER] = str(os.getpid())
    earlier = set(multiprocessing.active_children())
    starting = asyncio.ensure_future(asyncio.to_thread(start_deaf_to_ctrl_c))
    try:
        return await asyncio.shield(starting)
    except asyncio.CancelledError:
        # A thread cannot be cancelled, but it gives up once the processes it waits for are gone.
        while not starting.done():
            for child in set(multiprocessing.active_children()) - earlier:
                child.kill()
            await asyncio.wait([starting], timeout=0.2)
        starting.exception()
        raise


def prepare_engine_process() -> None:
    """A vLLM plugin, which acts only in the processes that `launch` has started."""
    launcher = os.environ.get(_LAUNCHER)
    if launcher is None:
        return

    # On a crash vLLM would log the running requests, whose grammars hold the reviews' words.
    logging.getLogger("vllm.logging_utils.dump_input").addFilter(lambda _: False)

    # After a SIGKILL of the worker, the engine would keep its memory for ever.
    parent = multiprocessing.parent_process()
    if parent is None or str(parent.pid) != launcher:
        return

    def watch() -> None:
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
