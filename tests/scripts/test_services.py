import os
import socket
import subprocess

import psutil
import pytest
import redis
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from scripts.services import Kafka, Redis, ServiceError, programs


def listening_hosts(server):
    connections = psutil.Process(server.pid).net_connections()
    return [each.laddr.ip for each in connections if each.status == psutil.CONN_LISTEN]


async def test_kafka_stays_on_loopback_and_keeps_records_through_a_restart(tmp_path):
    with Kafka(tmp_path) as kafka:
        assert listening_hosts(kafka) == ["127.0.0.1", "127.0.0.1"]

        admin = AIOKafkaAdminClient(bootstrap_servers=kafka.address)
        await admin.start()
        await admin.create_topics([NewTopic("reviews", num_partitions=1, replication_factor=1)])
        await admin.close()
        async with AIOKafkaProducer(bootstrap_servers=kafka.address) as producer:
            await producer.send_and_wait("reviews", b"kept")

        kafka.stop()
        kafka.start()

        async with AIOKafkaConsumer(
            "reviews", bootstrap_servers=kafka.address, auto_offset_reset="earliest"
        ) as consumer:
            assert (await consumer.getone()).value == b"kept"


def test_redis_stays_on_loopback_and_keeps_keys_through_a_restart(tmp_path):
    with Redis(tmp_path) as server:
        assert listening_hosts(server) == ["127.0.0.1"]
        with redis.from_url(server.url) as client:
            client.set("review", "kept")

        server.stop()
        server.start()

        with redis.from_url(server.url) as client:
            assert client.get("review") == b"kept"


def test_a_server_is_out_of_reach_of_ctrl_c_and_stops_with_its_caller(tmp_path):
    with Redis(tmp_path) as server:
        pid = server.pid
        assert os.getsid(pid) != os.getsid(0)

    assert not psutil.pid_exists(pid)


def test_a_later_caller_finds_the_running_server_and_can_stop_it(tmp_path):
    with Redis(tmp_path) as server:
        pid = server.pid
        later = Redis(tmp_path, server.port)

        later.start()
        assert later.pid == pid

        later.stop()
        assert not server.is_serving()


def test_stop_spares_a_process_that_reuses_the_pid(tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        (tmp_path / "server.pid").write_text(f"{bystander.pid} an-earlier-process")
        Redis(tmp_path).stop()
        assert bystander.poll() is None


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        with pytest.raises(ServiceError, match=f"another program is listening on .*:{port}"):
            Redis(tmp_path, port).start()


def test_a_failed_start_shows_the_end_of_the_log(tmp_path):
    class Broken(Redis):
        def prepare(self):
            return [*super().prepare(), "--no-such-setting", "1"]

    with pytest.raises(ServiceError, match=r"(?s)exited while starting.*no-such-setting"):
        Broken(tmp_path).start()


def test_an_install_runs_again_only_if_it_was_interrupted_or_its_recipe_changed(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(programs, "HOME", tmp_path)
    installs = []

    def install(directory):
        directory.mkdir()
        installs.append(directory)

    def interrupted(directory):
        directory.mkdir()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        programs.install_once("kafka", "4.2", interrupted)

    programs.install_once("kafka", "4.2", install)
    programs.install_once("kafka", "4.2", install)
    assert len(installs) == 1

    programs.install_once("kafka", "4.3", install)
    assert len(installs) == 2


def test_a_program_that_cannot_be_installed_is_named_with_its_command(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ServiceError, match="sudo apt-get install redis-server"):
        programs.REDIS.locate()


@pytest.mark.parametrize(("version", "suitable"), [("1.8.0", False), ("17.0.15", True)])
def test_an_old_java_is_passed_over(tmp_path, version, suitable):
    java = tmp_path / "java"
    java.write_text(f"#!/bin/sh\necho 'openjdk version \"{version}\"' >&2\n")
    java.chmod(0o755)
    assert programs.JAVA.is_suitable(java) is suitable
