"""Install, start or stop the Kafka and Redis that aspectstream uses by default."""

import argparse
import sys

from scripts.services import Kafka, Redis, ServiceError
from scripts.services.programs import HOME

SERVERS = (Redis(HOME / "redis", 6379), Kafka(HOME / "kafka", 9092))


def install() -> None:
    for server in SERVERS:
        server.install()


def start() -> None:
    for server in SERVERS:
        state = "was already running" if server.pid else "is running"
        server.start()
        print(f"{server.name} {state} on {server.address}")


def stop() -> None:
    for server in SERVERS:
        state = "has stopped" if server.pid else "was not running"
        server.stop()
        print(f"{server.name} {state}")


def main() -> None:
    actions = {"install": install, "start": start, "stop": stop}
    parser = argparse.ArgumentParser(prog="python -m scripts.services", description=__doc__)
    parser.add_argument("action", choices=actions)
    try:
        actions[parser.parse_args().action]()
    except ServiceError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
