"""A one-node Apache Kafka, run from the jars that Apache publishes to Maven."""

import os
import struct
import tempfile
from pathlib import Path
from string import Template

from scripts.services.programs import JAVA, MAVEN, install_once, run
from scripts.services.server import HOST, Server, free_port

POM = Path(__file__).with_name("pom.xml")
PROPERTIES = Path(__file__).with_name("server.properties")
CLUSTER_ID = "YXNwZWN0c3RyZWFtLWRldg"

# A quick start and a small footprint matter more than throughput: the model needs the cores.
JVM_OPTIONS = [
    "-Xms128m",
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd HH:mm:ss.SSS",
]

# Size, API key, version, correlation id, and a null client id.
API_VERSIONS_REQUEST = struct.pack(">ihhih", 10, 18, 0, 1, -1)


class Kafka(Server):
    # A test may add lines to server.properties, and options for formatting the storage.
    more_properties = ""
    format_options: tuple[str, ...] = ()

    @staticmethod
    def install() -> list[str | Path]:
        """Return the command for a JVM that has Kafka on its class path."""
        java = JAVA.locate()
        jars = install_once("kafka", POM.read_text(), lambda target: download_jars(java, target))
        return [java, *JVM_OPTIONS, "-cp", jars / "*"]

    def prepare(self) -> list[str | Path]:
        jvm = self.install()

        settings = self.directory / "server.properties"
        template = Template(PROPERTIES.read_text())
        controller = f"{HOST}:{free_port()}"
        own = template.substitute(broker=self.address, controller=controller)
        settings.write_text(own + Template(self.more_properties).substitute(controller=controller))

        if not (self.directory / "data" / "meta.properties").exists():
            options = ["--cluster-id", CLUSTER_ID, "--config", settings.name, *self.format_options]
            run(*jvm, "kafka.tools.StorageTool", "format", *options, cwd=self.directory)

        return [*jvm, "kafka.Kafka", settings]

    def is_serving(self) -> bool:
        # A broker answers nothing until it has recovered its logs and joined the cluster.
        return bool(self._ask(API_VERSIONS_REQUEST))


def download_jars(java: Path, target: Path) -> None:
    # Maven runs on the Java that was just checked, whatever JAVA_HOME says.
    environment = os.environ | {"PATH": f"{java.parent}{os.pathsep}{os.environ['PATH']}"}
    environment.pop("JAVA_HOME", None)

    target.mkdir()
    with tempfile.TemporaryDirectory(dir=target) as repository:
        run(
            MAVEN.locate(),
            "--batch-mode",
            "--quiet",
            "--strict-checksums",
            f"--file={POM}",
            f"-Dmaven.repo.local={repository}",
            f"-DoutputDirectory={target}",
            "-DincludeScope=runtime",
            "org.apache.maven.plugins:maven-dependency-plugin:copy-dependencies",
            env=environment,
        )
