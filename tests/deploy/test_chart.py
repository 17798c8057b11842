import json
import os
import subprocess
import sys
from functools import cache
from importlib.metadata import version

import kubernetes_validate
import pytest
from cloudcoil.models.keda.v1alpha1 import ScaledObject
from cloudcoil.models.prometheus_operator.v1 import ServiceMonitor

from aspectstream.engines import hardware
from aspectstream.settings import KafkaSettings, WorkerSettings
from aspectstream.stream.kafka import CLOSING_SECONDS
from tests.deploy.chart import EVERYTHING, ROOT, helm, lay_out, pod_of, render, values

MODES = ["gpu", "cpu", "pool", "remote"]
OLDEST_KUBERNETES, NEWEST_KUBERNETES = "1.31", "1.37"

# These are generated from the projects' own CRDs.
CUSTOM_RESOURCES = {"ScaledObject": ScaledObject, "ServiceMonitor": ServiceMonitor}

# In a process of its own, because the command line reads its file only once.
PRINT_SETTINGS = """
import dataclasses, json, sys
from aspectstream.cli.app import app, merged

_, bound, _ = app.parse_args(sys.argv[1:])
bound.apply_defaults()
bound.arguments["model_options"] = merged(bound.arguments["model_options"])
settings = {}
for name, value in bound.arguments.items():
    settings |= dataclasses.asdict(value) if dataclasses.is_dataclass(value) else {name: value}
print(json.dumps(settings, default=str))
"""


@cache
def everything(mode):
    return render(values(mode, **EVERYTHING))


def read_settings(manifests, workload, folder):
    secrets = {"shop": {"ASPECTSTREAM_REDIS": "redis://:sesame@ledger:6379/0"}}
    process = lay_out(manifests, workload, folder, secrets)
    output = subprocess.check_output(
        [sys.executable, "-c", PRINT_SETTINGS, *process.command[1:]],
        cwd=process.folder,
        env=os.environ | process.environment,
    )
    return json.loads(output)


@pytest.mark.parametrize("mode", MODES)
def test_helm_lint_finds_nothing(mode):
    answer = helm("lint", "--strict", given=values(mode, **EVERYTHING))
    assert answer.returncode == 0, answer.stdout
    assert not answer.stderr


@pytest.mark.parametrize("mode", MODES)
def test_manifests_fit_their_schemas(mode):
    for manifest in render(values(mode)).values():
        kubernetes_validate.validate(manifest, NEWEST_KUBERNETES, strict=True)

    for (kind, _), manifest in everything(mode).items():
        if model := CUSTOM_RESOURCES.get(kind):
            # The model drops fields that it does not know.
            known = model.model_validate(manifest).model_dump(by_alias=True, exclude_unset=True)
            assert known == manifest
        else:
            kubernetes_validate.validate(manifest, OLDEST_KUBERNETES, strict=True)


def test_every_pod_is_restricted_and_can_write_its_caches():
    workloads = [one for one in everything("pool").values() if "template" in one.get("spec", {})]
    assert len(workloads) == 3
    for pod, container in map(pod_of, workloads):
        assert pod["enableServiceLinks"] is False
        assert pod["securityContext"]["runAsNonRoot"]
        assert pod["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
        assert container["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }
        variables = {variable["name"]: variable.get("value") for variable in container["env"]}
        writable = {m["mountPath"] for m in container["volumeMounts"] if not m.get("readOnly")}
        assert writable == {variables["HOME"], "/tmp", "/dev/shm"}
        assert variables["USER"]


def test_settings_reach_the_worker_as_they_were_given(tmp_path):
    vllm = {"max_model_len": 4096, "speculative_config": {"method": "ngram"}, "dtype": "auto"}
    given = EVERYTHING["settings"] | {"vllm": vllm}
    manifests = render(values(**EVERYTHING | {"settings": given}))

    settings = read_settings(manifests, ("Deployment", "worker"), tmp_path)
    assert settings["text"] == given.pop("fields")["text"]
    assert {name: settings[name] for name in given} == given
    assert settings["redis"] == "redis://:sesame@ledger:6379/0"
    assert (tmp_path / "etc/aspectstream" / settings["domain"]).exists()


def test_a_replay_gets_its_range_its_own_settings_and_the_pool(tmp_path):
    manifests = everything("pool")
    settings = read_settings(manifests, ("Job", "replay"), tmp_path)
    assert (settings["name"], settings["since"]) == ("december", "2026-12-01")
    assert (settings["from_offset"], settings["to_offset"]) == (0, 30_000_000)
    assert (settings["strategy"], settings["output_topic"]) == ("single", "shoes")
    assert "strategy" not in manifests["ConfigMap", "worker"]["data"]["aspectstream.toml"]

    service = manifests["Service", "pool"]
    [port] = service["spec"]["ports"]
    _, server = pod_of(manifests["Deployment", "pool"])
    assert settings["server"] == f"http://{service['metadata']['name']}:{port['port']}"
    assert settings["model"] == server["args"][0] == hardware.GPU.model


def test_a_pool_serves_an_adapter_on_its_base_and_logs_no_requests():
    manifests = render(values("pool", pool={"base": "org/base"}, settings={"model": "/cache/m"}))
    _, server = pod_of(manifests["Deployment", "pool"])
    assert server["args"][0] == "org/base"
    assert {"--enable-lora", "--lora-modules=/cache/m=/cache/m"} <= {*server["args"]}

    variables = {variable["name"]: variable.get("value") for variable in server["env"]}
    file = variables["VLLM_LOGGING_CONFIG_PATH"].removeprefix("/etc/aspectstream/")
    loggers = json.loads(manifests["ConfigMap", "pool"]["data"][file])["loggers"]
    assert loggers["vllm.logging_utils.dump_input"] == {"level": "CRITICAL"}


def test_a_changed_replay_is_a_new_job_and_long_names_fit():
    release = "r" * 53
    first, second = (render(values("pool", replay={"name": name}), release) for name in "ab")
    assert first["Job", "replay"]["metadata"]["name"] != second["Job", "replay"]["metadata"]["name"]
    assert max(len(manifest["metadata"]["name"]) for manifest in first.values()) <= 63


@pytest.mark.parametrize("mode", MODES)
def test_only_the_pods_that_run_a_model_on_a_gpu_ask_for_one(mode):
    holders = [
        component
        for (kind, component), manifest in everything(mode).items()
        if kind == "Deployment" and "nvidia.com/gpu" in str(pod_of(manifest)[1]["resources"])
    ]
    assert holders == {"gpu": ["worker"], "pool": ["pool"]}.get(mode, [])


def test_images_are_those_of_this_release():
    manifests = everything("pool")
    assert pod_of(manifests["Deployment", "worker"])[1]["image"].endswith(
        f":{version('aspectstream')}-remote"
    )
    pool = pod_of(manifests["Deployment", "pool"])[1]["image"]
    assert f"FROM {pool} AS gpu" in (ROOT / "docker/Dockerfile").read_text()


@pytest.mark.parametrize("settings", [{}, {"drain_seconds": 90.5}])
def test_the_grace_period_covers_the_drain(settings):
    pod, _ = pod_of(render(values(settings=settings))["Deployment", "worker"])
    needed = WorkerSettings(**settings).drain_seconds + 2 * CLOSING_SECONDS
    assert pod["terminationGracePeriodSeconds"] > needed


@pytest.mark.parametrize("names", [{}, {"input_topic": "a", "output_topic": "b"}, {"group": "c"}])
def test_keda_watches_the_workers_own_group(names):
    manifests = render(values(settings=names, autoscaling={"enabled": True}))
    [trigger] = manifests["ScaledObject", "worker"]["spec"]["triggers"]
    assert trigger["metadata"]["topic"] == KafkaSettings(**names).input_topic
    assert trigger["metadata"]["consumerGroup"] == KafkaSettings(**names).consumer_group
    assert "replicas" not in manifests["Deployment", "worker"]["spec"]


def test_only_workers_and_replays_reach_the_pool_and_no_peers_admit_nobody():
    manifests = render(values("pool", networkPolicy={"from": []}))
    [rule] = manifests["NetworkPolicy", "pool"]["spec"]["ingress"]
    peers = [peer["podSelector"]["matchLabels"] for peer in rule["from"]]
    assert [peer["app.kubernetes.io/component"] for peer in peers] == ["worker", "replay"]
    assert "ingress" not in manifests["NetworkPolicy", "worker"]["spec"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (values(image={}), "set image.repository"),
        (values(settings={"kafka": ""}), "set settings.kafka"),
        (values(settings={"redis": ""}), "set settings.redis"),
        (values(settings={"redis": "redis://:sesame@redis"}), "as ASPECTSTREAM_REDIS"),
        (values(settings={"http_token": "sesame"}), "as ASPECTSTREAM_HTTP_TOKEN"),
        (values(settings={"http_port": 9000}), "is set by http.port"),
        (values(settings={"input-topic": "a"}), "input-topic"),
        (values("remote", {"server": ""}), "need each other"),
        (values(settings={"kafka_tls": True}, autoscaling={"enabled": True}), "authentication"),
        (values(autoscaling={"enabled": True, "minReplicas": 7}), "above maxReplicas"),
        (values(worker={"replica": 2}), "replica"),
        (values("tpu"), "mode"),
    ],
)
def test_bad_values_are_refused_by_name(given, message):
    answer = helm("template", "shop", given=given)
    assert answer.returncode != 0
    assert message in answer.stderr
    assert "sesame" not in answer.stderr
