"""Renders the Helm chart, and lays a pod out in a folder as a kubelet would."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import yaml

from scripts.services.programs import HELM

ROOT = Path(__file__).parents[2]
CHART = ROOT / "helm" / "aspectstream"
EVERYTHING = yaml.safe_load(Path(__file__).with_name("everything.yaml").read_text())


def values(mode="gpu", settings=None, **others):
    """The least that renders, with what a test adds."""
    least = {"kafka": "kafka:9092", "redis": "redis://redis:6379/0"}
    if mode == "remote":
        least["server"] = "http://vllm:8000"
    image = {"repository": "registry.example/aspectstream"}
    return {"image": image, **others, "mode": mode, "settings": least | (settings or {})}


def helm(*arguments, given):
    command = [HELM.locate(), *arguments, CHART, "--values", "-"]
    return subprocess.run(command, input=yaml.dump(given), capture_output=True, text=True)


def render(given, release="shop"):
    """The manifests, by kind and component."""
    answer = helm("template", release, given=given)
    assert answer.returncode == 0, answer.stderr
    return {
        (manifest["kind"], manifest["metadata"]["labels"]["app.kubernetes.io/component"]): manifest
        for manifest in filter(None, yaml.safe_load_all(answer.stdout))
    }


def pod_of(workload):
    pod = workload["spec"]["template"]["spec"]
    [container] = pod["containers"]
    return pod, container


@dataclass(frozen=True)
class Process:
    command: list[str]
    environment: dict[str, str]
    folder: Path


def lay_out(manifests, workload, root, secrets):
    """Mounts become folders under `root`. `secrets` holds the existing Secrets, by name."""
    pod, container = pod_of(manifests[workload])
    maps = {m["metadata"]["name"]: m["data"] for m in manifests.values() if "data" in m}
    volumes = {volume["name"]: volume for volume in pod["volumes"]}

    mounts = {}
    for mount in container["volumeMounts"]:
        folder = mounts[mount["mountPath"]] = root / mount["mountPath"].lstrip("/")
        folder.mkdir(parents=True, exist_ok=True)
        if source := volumes[mount["name"]].get("configMap"):
            for name, content in maps[source["name"]].items():
                (folder / name).write_text(content)

    environment = {}
    for source in container.get("envFrom", []):
        environment |= secrets[source["secretRef"]["name"]]
    for variable in container["env"]:
        if "value" in variable:
            environment[variable["name"]] = str(mounts.get(variable["value"], variable["value"]))
        else:
            kind, resource = variable["valueFrom"]["resourceFieldRef"]["resource"].split(".")
            environment[variable["name"]] = str(container["resources"][kind][resource])

    command = container["command"] + container["args"]
    return Process(command, environment, mounts[container["workingDir"]])
