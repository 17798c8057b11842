"""A Redis with the durability that the ledger needs."""

import shutil
from pathlib import Path

from scripts.services.programs import REDIS
from scripts.services.server import HOST, Server

SETTINGS = Path(__file__).with_name("redis.conf")


class Redis(Server):
    more_options: tuple[str | Path, ...] = ()

    @staticmethod
    def install() -> Path:
        return REDIS.locate()

    @property
    def url(self) -> str:
        return f"redis://{self.address}/0"

    def prepare(self) -> list[str | Path]:
        return [
            self.install(),
            # A copy, because Redis may rewrite its file.
            shutil.copy(SETTINGS, self.directory),
            "--bind",
            HOST,
            "--port",
            str(self.port),
            *self.more_options,
        ]

    def is_serving(self) -> bool:
        return self._ask(b"PING\r\n") == b"+PONG\r\n"
