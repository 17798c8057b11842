"""The life of one server process: start, wait until it serves, stop."""

import os
import random
import signal
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from scripts.services.programs import ServiceError, last_lines

HOST = "127.0.0.1"
START_SECONDS = 120
STOP_SECONDS = 30


class Server(ABC):
    """A server that keeps its data, its log and its pid in one directory."""

    def __init__(self, directory: Path, port: int | None = None) -> None:
        self.name = type(self).__name__
        self.directory = directory.resolve()
        self.port = port or free_port()
        self.log = self.directory / "server.log"
        self._pid_file = self.directory / "server.pid"
        self._child: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def prepare(self) -> list[str | Path]:
        """Install and configure the server, and return the command that runs it."""

    @abstractmethod
    def is_serving(self) -> bool: ...

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"

    @property
    def pid(self) -> int | None:
        """The recorded pid, if it still belongs to the process that was recorded."""
        try:
            pid, recorded = self._pid_file.read_text().split()
            return int(pid) if birth(int(pid)) == recorded else None
        except (FileNotFoundError, ValueError):
            return None

    def start(self) -> None:
        """Start the server unless it is running, and return once it serves."""
        if self.pid:
            self._wait_until_serving()
            return

        if not is_free(self.port):
            raise ServiceError(
                f"Cannot start {self.name}: another program is listening on {self.address}. "
                f"To see which, run: ss -ltnp 'sport = :{self.port}'"
            )

        self.directory.mkdir(parents=True, exist_ok=True)
        command = self.prepare()
        try:
            self._spawn(command)
            self._wait_until_serving()
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        """Stop the server if it is running. Its data stays."""
        for stop_signal in (signal.SIGTERM, signal.SIGKILL):
            if pid := self.pid:
                with suppress(ProcessLookupError):
                    os.kill(pid, stop_signal)
                wait_for(lambda: not self.pid, STOP_SECONDS)

        if self._child:
            self._child.kill()
            self._child.wait()
        self._pid_file.unlink(missing_ok=True)

    def _spawn(self, command: list[str | Path]) -> None:
        with self.log.open("ab") as log:
            self._child = subprocess.Popen(
                command,
                cwd=self.directory,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # Ctrl-C then reaches only the caller, which can shut down in its own order.
                start_new_session=True,
            )
        self._pid_file.write_text(f"{self._child.pid} {birth(self._child.pid)}\n")

    def _wait_until_serving(self) -> None:
        if not wait_for(lambda: not self.pid or self.is_serving(), START_SECONDS):
            raise self._failure(f"did not answer on {self.address} within {START_SECONDS} seconds")
        if not self.pid:
            raise self._failure("exited while starting")

    def _failure(self, reason: str) -> ServiceError:
        ending = last_lines(self.log.read_text(errors="replace"))
        return ServiceError(f"{self.name} {reason}. The end of {self.log}:\n{ending}")

    def _ask(self, request: bytes) -> bytes:
        """Return the start of the server's answer, or nothing if there is none."""
        try:
            with socket.create_connection((HOST, self.port), timeout=2) as connection:
                connection.sendall(request)
                return connection.recv(4096)
        except OSError:
            return b""


def birth(pid: int) -> str | None:
    """When a live process began, which tells it from a later one that gets the same pid."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None

    state, threads, start_ticks = fields[0], fields[17], fields[19]
    # A zombie still holds its port until the last of its threads has gone.
    if state == "Z" and threads == "1":
        return None

    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot}/{start_ticks}"


def is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True


def free_port() -> int:
    # Below the ephemeral range, so no outgoing connection takes it while its server is stopped.
    candidates = random.SystemRandom().sample(range(20_000, 32_000), 100)
    return next(filter(is_free, candidates))


def wait_for(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True
