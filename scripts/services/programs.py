"""Find the programs that the servers and the tests need, and install those that are missing."""

import fcntl
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

HOME = Path(__file__).resolve().parents[2] / ".services"


class ServiceError(Exception):
    """A server could not be installed or started. The message is meant for the user."""


@dataclass(frozen=True)
class Program:
    name: str
    conda_package: str | None
    apt_package: str | None
    is_suitable: Callable[[Path], bool] = Path.exists

    def locate(self) -> Path:
        """Return the system's copy, or else install one."""
        if path := self._on_path():
            return path

        conda = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
        if conda and self.conda_package:
            return self._from_conda(conda)

        if self.apt_package and os.geteuid() == 0 and shutil.which("apt-get"):
            self._from_apt()
            if path := self._on_path():
                return path

        ways = [f"sudo apt-get install {self.apt_package}"] if self.apt_package else []
        if self.conda_package:
            ways.append(f"conda install -c conda-forge {shlex.quote(self.conda_package)}")
        missing = f"{self.conda_package or self.name} is needed, and was not found."
        raise ServiceError("\n  ".join([f"{missing} Install it with one of:", *ways]))

    def _on_path(self) -> Path | None:
        found = shutil.which(self.name)
        return Path(found) if found and self.is_suitable(Path(found)) else None

    def _from_conda(self, conda: str) -> Path:
        def create(prefix: Path) -> None:
            channel = ["--override-channels", "--channel", "conda-forge"]
            run(conda, "create", "--yes", "--prefix", prefix, *channel, self.conda_package)

        return install_once(self.name, self.conda_package, create) / "bin" / self.name

    def _from_apt(self) -> None:
        print(f"Installing {self.apt_package} with apt-get", file=sys.stderr)
        environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        run("apt-get", "update")
        run(
            "apt-get", "install", "-y", "--no-install-recommends", self.apt_package, env=environment
        )


def is_java_17_or_newer(java: Path) -> bool:
    answer = subprocess.run([java, "-version"], capture_output=True, text=True)
    major = re.search(r'version "(\d+)', answer.stderr)
    return major is not None and int(major[1]) >= 17


def is_compose_2_or_newer(compose: Path) -> bool:
    answer = subprocess.run([compose, "version", "--short"], capture_output=True, text=True)
    return answer.returncode == 0 and not answer.stdout.startswith("1.")


JAVA = Program("java", "openjdk>=17", "default-jre-headless", is_java_17_or_newer)
MAVEN = Program("mvn", "maven", "maven")
REDIS = Program("redis-server", "redis-server", "redis-server")
CHROMIUM = Program("chromium", None, "chromium")
HELM = Program("helm", "kubernetes-helm", None)
COMPOSE = Program("docker-compose", "docker-compose>=2", None, is_compose_2_or_newer)
ACTIONLINT = Program("actionlint", "actionlint", None)


def install_once(name: str, recipe: str, install: Callable[[Path], None]) -> Path:
    """Have `install` create a directory, unless it has already done so for this recipe."""
    directory = HOME / "programs" / name
    receipt = directory / ".installed"
    directory.parent.mkdir(parents=True, exist_ok=True)

    with directory.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not receipt.exists() or receipt.read_text() != recipe:
            print(f"Installing {name} in {directory}", file=sys.stderr)
            receipt.unlink(missing_ok=True)
            shutil.rmtree(directory, ignore_errors=True)
            install(directory)
            # Written last, so that an interrupted install starts over.
            receipt.write_text(recipe)

    return directory


def run(
    *command: str | Path, cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> None:
    """Run a command, and show its output only if it fails."""
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, errors="replace")
    if result.returncode != 0:
        output = last_lines(result.stdout + result.stderr)
        raise ServiceError(f"This command failed: {shlex.join(map(str, command))}\n{output}")


def last_lines(output: str) -> str:
    return "\n".join(output.splitlines()[-30:])
