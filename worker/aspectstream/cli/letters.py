"""The commands that list dead letters and send them again."""

from cyclopts import App

from aspectstream.cli.app import KafkaOptions
from aspectstream.cli.terminal import JsonFlag, log, print_json_lines, run_until_signal
from aspectstream.errors import AspectstreamError
from aspectstream.settings import KafkaSettings

app = App(name="dead-letters", help="List dead letters, and send them again.")


@app.command(name="list")
def list_letters(*, as_json: JsonFlag = False, topics: KafkaOptions = KafkaSettings()) -> None:
    """List the dead letters that have not been sent again, or have failed again.

    Parameters
    ----------
    as_json
        Print the events, with the records' bytes.
    """
    from aspectstream.cli.display import describe
    from aspectstream.stream.letters import open_letters

    async def work() -> None:
        async for letter in open_letters(topics):
            if as_json:
                print_json_lines([letter])
            else:
                print(describe(letter).plain)

    run_until_signal(work())


@app.command
def resend(*positions: str, topics: KafkaOptions = KafkaSettings()) -> None:
    """Put dead letters back on the input topic, once the cause is fixed.

    Parameters
    ----------
    positions
        Only these, as in reviews:0:8. By default all that `list` shows.
    """
    from aspectstream.stream import letters as dead

    async def work() -> dict[str, bool]:
        return {position: sent async for position, sent in dead.resend(topics, set(positions))}

    outcomes = run_until_signal(work())
    log.info("Dead letters sent again: %d", sum(outcomes.values()))
    if missed := [position for position in positions or outcomes if not outcomes.get(position)]:
        raise AspectstreamError(
            f"not sent, as not open, with no value or too large: {', '.join(missed)}"
        )
