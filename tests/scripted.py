"""An engine that answers by rule, and a worker process that runs on it.

It finds "<aspect> is <opinion>" for a few known words. A sentence with "slow" takes a while,
and one with "stuck" never ends.
"""

import asyncio
import re
import sys
from contextlib import asynccontextmanager, suppress

from msgspec.structs import replace

from aspectstream.cli.terminal import configure_logging, run_until_signal
from aspectstream.domains import load_domain
from aspectstream.engines.protocol import Completion, EngineUnavailableError, Usage
from aspectstream.extraction.answers import write_answer, write_format
from aspectstream.extraction.domain import for_prompt
from aspectstream.extraction.extractor import Extractor
from aspectstream.extraction.formats import choose_format
from aspectstream.extraction.tasks import TASKS, Label, choose_task
from aspectstream.reviews.fields import Fields
from aspectstream.settings import KafkaSettings, LedgerSettings, MethodSettings, WorkerSettings
from aspectstream.stream.vitals import Vitals
from aspectstream.stream.worker import Setup, run_worker

CATEGORIES = {"zipper": "durability", "price": "price", "tea": "taste", "box": "packaging"}
POLARITIES = {"good": "positive", "bad": "negative", "okay": "neutral"}

DOMAIN = load_domain("ecommerce")

_OPINION = re.compile(rf"({'|'.join(CATEGORIES)}) is ({'|'.join(POLARITIES)})")
_FORMATS = [
    choose_format(task, view, DOMAIN.categories) for task in TASKS.values() for view in task.views
]
_PROMPTED = {write_format(form): form for form in _FORMATS}


class ScriptedEngine:
    model = "scripted"
    identity = "scripted"
    concurrency = 64

    def __init__(self, reply=None):
        self.requests = []
        self.pinned = []
        self.failures_left = 0
        self.reply = reply or answer_by_rule

    async def pin(self, prefixes):
        self.pinned = list(prefixes)

    async def revive(self):
        pass

    def abandon(self):
        pass

    async def complete(self, request):
        self.requests.append(request)
        if self.failures_left:
            self.failures_left -= 1
            raise EngineUnavailableError("scripted failure")
        if "stuck" in request.text:
            await asyncio.Event().wait()
        if "slow" in request.text:
            await asyncio.sleep(0.2)
        return Completion(text=self.reply(request), entropy=0.1, usage=Usage(10, 8, 3))


def answer_by_rule(request):
    labels = [
        Label(aspect=aspect, category=CATEGORIES[aspect], polarity=POLARITIES[word], opinion=word)
        for aspect, word in _OPINION.findall(request.text)
    ]
    if request.prefix.text:
        form = _PROMPTED[re.search(r"^Format: (.*)$", request.prefix.text, re.MULTILINE)[1]]
    else:
        view = re.search(r"^tuple ::= (.*)$", request.grammar, re.MULTILINE)[1].split()
        form = choose_format(replace(TASKS["acos"], tuned=True), view, DOMAIN.categories)
    return write_answer(labels, form)


def make_extractor(engine=None, cache=None, **method):
    method = MethodSettings(**method)
    domain = for_prompt(DOMAIN, choose_task(method), 100)
    return Extractor(engine or ScriptedEngine(), domain, method, cache)


def opener(engine, **method):
    @asynccontextmanager
    async def open_extractor(cache):
        extractor = make_extractor(engine, cache, **method)
        await extractor.warm_up()
        yield extractor

    return open_extractor


if __name__ == "__main__":
    kafka, input_topic, output_topic, redis = sys.argv[1:]
    topics = KafkaSettings(kafka=kafka, input_topic=input_topic, output_topic=output_topic)
    settings = WorkerSettings(session_timeout_ms=3000, max_in_flight=100)
    setup = Setup(opener(ScriptedEngine()), topics, LedgerSettings(redis=redis), settings, Fields())
    configure_logging()
    with suppress(KeyboardInterrupt):
        run_until_signal(run_worker(setup, Vitals(settings.stuck_seconds)))
