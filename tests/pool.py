"""A real `vllm serve` on loopback, with the settings that a worker would give its own engine."""

import json
import sys

from aspectstream import ModelSettings
from aspectstream.engines import hardware
from scripts.services.server import HOST, Server


class Pool(Server):
    def __init__(self, directory, model, **arguments):
        super().__init__(directory)
        self.url = f"http://{self.address}"
        self._model = model
        self._arguments = arguments

    def prepare(self):
        settings = ModelSettings(engine="vllm")
        hardware.prepare_environment(settings)
        # The command line looks up the version of "vllm", and the CPU build has another name.
        (metadata := self.directory / "vllm.dist-info").mkdir(exist_ok=True)
        (metadata / "METADATA").write_text("Name: vllm\nVersion: 0+cpu\n")
        command = [sys.executable, "-m", "vllm.entrypoints.cli.main", "serve", self._model]
        command += ["--host", HOST, "--port", str(self.port), "--enable-prompt-tokens-details"]
        arguments = hardware.engine_arguments(hardware.detect(settings)) | self._arguments
        for name, value in arguments.items():
            flag = name.replace("_", "-")
            if isinstance(value, bool):
                command.append(f"--{flag}" if value else f"--no-{flag}")
            else:
                command.append(f"--{flag}={value if isinstance(value, str) else json.dumps(value)}")
        return command

    def is_serving(self):
        return self._ask(b"GET /health HTTP/1.0\r\n\r\n").startswith(b"HTTP/1.1 200")
