"""A worker process that can be told to die at a chosen step, or to have its engine misbehave."""

import asyncio
import faulthandler
import logging
import os
import signal
from contextlib import suppress

from aspectstream.cli.terminal import run_until_signal
from aspectstream.engines.protocol import EngineUnavailableError
from aspectstream.reviews.fields import Fields
from aspectstream.settings import WorkerSettings
from aspectstream.stream import audit, pipeline
from aspectstream.stream import ledger as ledger_module
from aspectstream.stream import worker as worker_module
from aspectstream.stream.decoding import Decoder
from aspectstream.stream.intake import Intake
from aspectstream.stream.ledger import Ledger
from aspectstream.stream.offsets import Offsets
from aspectstream.stream.sending import Sender
from aspectstream.stream.versions import Step
from aspectstream.stream.vitals import Vitals
from aspectstream.stream.worker import Setup, run_worker
from tests.scripted import ScriptedEngine, opener

SESSION_SECONDS = 3
POISON = "poison"

# The worker is killed as one of these calls returns.
STEPS = {
    "decoded": (Decoder, "read"),
    "ledger read": (Ledger, "read"),
    "extracted": (pipeline.Pipeline, "_extract"),
    "recorded": (Ledger, "record"),
    "published": (Sender, "send"),
    "confirmed": (Ledger, "confirm_results"),
    "totals read": (Ledger, "changed_windows"),
    "about to commit": (Intake, "_verify_ledger"),
}
ENGINE_FAULTS = ("fails", "hangs", "dies")
ORDERS = (None, *STEPS, *ENGINE_FAULTS)


class MoodyEngine(ScriptedEngine):
    def __init__(self, take):
        super().__init__()
        self.take, self.state = take, "well"
        # So that a result which is computed again, rather than repeated, has other bytes.
        self.model = f"process {os.getpid()}"

    async def revive(self):
        if self.state == "dead":
            self.state = "well"

    def abandon(self):
        self.state = "dead"

    async def complete(self, request):
        self.requests.clear()
        if self.take("fails"):
            self.failures_left = 20
        if self.take("hangs"):
            self.state = "hung"
        if self.take("dies") or POISON in request.text:
            self.state = "dead"
        if self.state == "hung":
            await asyncio.Event().wait()
        await asyncio.sleep(0)
        if self.state == "dead":
            raise EngineUnavailableError("dead")
        return await super().complete(request)


def main(topics, ledger, order, sabotage, log):
    """`order` is a shared index into ORDERS, which the worker clears as it obeys."""

    def take(name):
        if ORDERS[order.value] != name:
            return False
        order.value = 0
        return True

    def die_after(name, call):
        async def wrapped(*arguments):
            outcome = await call(*arguments)
            if take(name):
                os.kill(os.getpid(), signal.SIGKILL)
            return outcome

        return wrapped

    for name, (owner, method) in STEPS.items():
        setattr(owner, method, die_after(name, getattr(owner, method)))
    if sabotage:
        SABOTAGE[sabotage]()

    audit.AUDIT_SECONDS = worker_module.AUDIT_SECONDS = 3
    faulthandler.enable()
    logging.basicConfig(filename=log, format="%(asctime)s %(process)d %(message)s")
    logging.getLogger("aspectstream").setLevel(logging.INFO)
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    settings = WorkerSettings(
        session_timeout_ms=SESSION_SECONDS * 1000,
        max_in_flight=200,
        engine_seconds=2,
        drain_seconds=2,
    )
    setup = Setup(opener(MoodyEngine(take), strategy="single"), topics, ledger, settings, Fields())
    with suppress(KeyboardInterrupt):
        run_until_signal(run_worker(setup, Vitals(600)))


def commit_early():
    Offsets.committable = lambda self: dict(self._next)


def count_twice():
    changes, judge = ledger_module.windows.changes, pipeline.judge
    pipeline.judge = lambda *known: Step.ANALYSE if judge(*known) is Step.ADVANCE else judge(*known)
    ledger_module.windows.changes = lambda old, new, layout: changes(None, new, layout)


SABOTAGE = {"commit early": commit_early, "count twice": count_twice}
