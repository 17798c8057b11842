"""The command line. Commands import what they need as they run, so that --help answers at once."""

import sys

from aspectstream.cli import analyze, domain, evaluate, history, letters, streaming, tune
from aspectstream.cli.app import app
from aspectstream.cli.terminal import configure_logging, log
from aspectstream.errors import AspectstreamError

app.command(streaming.run)
app.command(streaming.send)
app.command(streaming.tail)
app.command(streaming.dashboard)
app.command(history.replay)
app.command(history.compare)
app.command(history.export)
app.command(history.rebuild)
app.command(letters.app)
app.command(analyze.analyze)
app.command(evaluate.evaluate)
app.command(evaluate.sweep)
app.command(tune.tune)
app.command(domain.app)


def main() -> None:
    configure_logging()
    try:
        app(sys.argv[1:])
    except (AspectstreamError, OSError) as error:
        log.error("%s", error)
        sys.exit(1)
