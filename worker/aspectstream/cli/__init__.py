"""The command line. Commands import what they need as they run, so that --help answers at once."""

import sys

from aspectstream.cli import analyze, streaming
from aspectstream.cli.app import app
from aspectstream.cli.terminal import configure_logging, log
from aspectstream.errors import AspectstreamError

for command in (streaming.run, streaming.send, streaming.tail, analyze.analyze):
    app.command(command)


def main() -> None:
    configure_logging()
    try:
        app()
    except AspectstreamError as error:
        log.error("%s", error)
        sys.exit(1)
