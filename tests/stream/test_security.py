"""Each way to log in, on a real broker and Redis. confluent-kafka writes and reads beside us."""

import asyncio
import json
from base64 import urlsafe_b64encode
from copy import copy
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from time import time

import pytest
import trustme
from confluent_kafka import Consumer, Producer
from confluent_kafka.admin import AclBinding, AdminClient
from cryptography.hazmat.primitives import serialization
from redis.asyncio import Redis as RedisClient

from aspectstream.errors import AspectstreamError
from aspectstream.stream import audit, worker
from scripts.services import Kafka, Redis
from scripts.services.server import HOST, free_port
from tests.shop import Shop, eventually, review

PASSWORD = "hunter2-secret"

PROPERTIES = """
listeners=PLAINTEXT://{plain},CONTROLLER://$controller,TLS://{tls},MUTUAL://{mutual},SASL://{sasl}
advertised.listeners=PLAINTEXT://{plain},TLS://{tls},MUTUAL://{mutual},SASL://{sasl}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,TLS:SSL,MUTUAL:SSL,SASL:SASL_SSL
ssl.keystore.type=PEM
ssl.keystore.location={files}/server.pem
ssl.truststore.type=PEM
ssl.truststore.location={files}/ca.pem
listener.name.mutual.ssl.client.auth=required
ssl.principal.mapping.rules=RULE:.*CN=([^,]*).*/$$1/,DEFAULT
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
{listener}.plain.sasl.jaas.config={module}.plain.PlainLoginModule required \\
  user_shop="{password}" user_guest="{password}";
{listener}.scram-sha-256.sasl.jaas.config={module}.scram.ScramLoginModule required;
{listener}.scram-sha-512.sasl.jaas.config={module}.scram.ScramLoginModule required;
{listener}.oauthbearer.sasl.jaas.config={module}.oauthbearer.OAuthBearerLoginModule required \\
  unsecuredLoginStringClaim_sub="shop";
connection.failed.authentication.delay.ms=0
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS;User:shop
"""


def unsigned_token(seconds=3600):
    parts = ({"alg": "none"}, {"sub": "shop", "iat": time() - 7200, "exp": time() + seconds})
    return "".join(
        f"{urlsafe_b64encode(json.dumps(p).encode()).decode().rstrip('=')}." for p in parts
    )


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("secrets"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other-ca.pem")
    for name in ("server", "shop"):
        issued = authority.issue_cert(HOST, common_name=name)
        key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
        plain = (serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        pem = key.private_bytes(serialization.Encoding.PEM, *plain)
        (folder / f"{name}.pem").write_bytes(pem + issued.cert_chain_pems[0].bytes())
    (folder / "password").write_text(f"{PASSWORD}\n")
    (folder / "token").write_text(unsigned_token())
    return folder


@pytest.fixture(scope="module")
def broker(files):
    server = Kafka(files / "kafka")
    server.listeners = {name: f"{HOST}:{free_port()}" for name in ("tls", "mutual", "sasl")}
    server.more_properties = PROPERTIES.format(
        **server.listeners,
        plain=server.address,
        files=files,
        password=PASSWORD,
        listener="listener.name.sasl",
        module="org.apache.kafka.common.security",
    )
    server.format_options = tuple(
        f"--add-scram=SCRAM-SHA-{bits}=[name=shop,password={PASSWORD}]" for bits in (256, 512)
    )
    with server:
        yield server


@pytest.fixture(scope="module")
def token_url():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            login = urlsafe_b64encode(f"shop:{PASSWORD}".encode()).decode()
            self.send_response(200 if self.headers["authorization"] == f"Basic {login}" else 401)
            self.end_headers()
            self.wfile.write(json.dumps({"access_token": unsigned_token()}).encode())

    with HTTPServer((HOST, 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://{HOST}:{server.server_port}/token"
        server.shutdown()


def login(mechanism, **changes):
    return {"kafka_sasl": mechanism, "kafka_user": "shop", "kafka_password": PASSWORD} | changes


def secured(broker, redis, files, listener, **settings):
    shop = Shop(broker.listeners[listener], redis.url, partitions=1)
    shop.topics = replace(shop.topics, **{"kafka_ca": files / "ca.pem"} | settings)
    return shop


@pytest.mark.parametrize(
    "mode", ["tls", "mutual", "plain", "scram-sha-256", "scram-sha-512", "token file", "token URL"]
)
async def test_a_review_goes_through_in_each_mode(broker, redis, files, token_url, mode, caplog):
    theirs = {"security.protocol": "SASL_SSL", "ssl.ca.location": str(files / "ca.pem")}
    listener, ours = "sasl", login(mode)
    if mode in ("tls", "mutual"):
        listener, ours = mode, {"kafka_certificate": files / "shop.pem"} if mode == "mutual" else {}
        own = dict.fromkeys(
            ("ssl.certificate.location", "ssl.key.location"), str(files / "shop.pem")
        )
        theirs |= {"security.protocol": "SSL"} | own
    elif mode.startswith("token"):
        from_file = login("oauthbearer", kafka_password=None, kafka_password_file=files / "token")
        ours = (
            from_file if mode == "token file" else login("oauthbearer", kafka_token_url=token_url)
        )
        theirs |= {
            "sasl.mechanism": "OAUTHBEARER",
            "oauth_cb": lambda _: (unsigned_token(), time() + 600),
        }
    else:
        theirs |= {
            "sasl.mechanism": mode.upper(),
            "sasl.username": "shop",
            "sasl.password": PASSWORD,
        }
    shop = await secured(broker, redis, files, listener, **ours).create_topics()
    theirs |= {"bootstrap.servers": shop.topics.kafka}

    def write_and_read():
        producer = Producer(theirs)
        producer.produce(shop.topics.input_topic, json.dumps(review("r1", "The tea is good")))
        producer.flush(30)
        consumer = Consumer(theirs | {"group.id": mode, "auto.offset.reset": "earliest"})
        consumer.subscribe([shop.topics.output_topic])
        message = consumer.poll(60)
        consumer.close()
        return json.loads(message.value())

    async with shop.worker():
        assert (await asyncio.to_thread(write_and_read))["categories"] == {"taste": "positive"}
    assert PASSWORD not in caplog.text + repr(shop.topics)


async def refusal(shop):
    with pytest.raises(AspectstreamError) as raised:
        async with asyncio.timeout(30), shop.worker() as running:
            await running
    message = str(raised.value)
    assert PASSWORD not in message
    assert "\n" not in message
    return message


async def test_kafka_refusals_end_the_worker_with_their_cause(broker, redis, files, token_url):
    wrong = {"kafka_password": f"{PASSWORD}?"}
    for listener, settings, cause in (
        ("sasl", login("plain", **wrong), "refuses the login"),
        ("sasl", login("scram-sha-512", **wrong), "refuses the login"),
        ("sasl", login("oauthbearer", kafka_password=unsigned_token(-600)), "refuses the login"),
        ("sasl", login("oauthbearer", kafka_token_url=token_url, **wrong), "status 401"),
        ("tls", {"kafka_ca": files / "other-ca.pem"}, "certificate verify failed"),
        ("mutual", {}, "TLS with Kafka"),
        ("sasl", login("plain", kafka_user="guest"), "TopicAuthorizationFailed"),
        ("tls", {"create_topics": False}, "missing, or hidden from this user"),
    ):
        assert cause in await refusal(secured(broker, redis, files, listener, **settings))


async def test_a_worker_that_may_not_read_its_output_warns_and_goes_on(
    broker, redis, files, monkeypatch, caplog
):
    for module in (audit, worker):
        monkeypatch.setattr(module, "AUDIT_SECONDS", 1)
    shop = await Shop(broker.address, redis.url, partitions=1).create_topics()
    guest, topics = copy(shop), shop.topics
    own = {"kafka": broker.listeners["sasl"], "kafka_ca": files / "ca.pem"}
    guest.topics = replace(topics, **own, **login("plain", kafka_user="guest"))
    admin = AdminClient({"bootstrap.servers": broker.address})
    rights = [
        AclBinding(kind, name, "prefixed", "User:guest", "*", operation, "allow")
        for kind, name, operation in (
            ("topic", topics.input_topic, "read"),
            ("topic", topics.output_topic, "write"),
            ("group", topics.consumer_group, "read"),
        )
    ]
    await asyncio.gather(*map(asyncio.wrap_future, admin.create_acls(rights).values()))

    async def has_warned():
        return "let the worker read its output topics" in caplog.text

    async with guest.worker():
        assert await goes_through(shop)
        async with RedisClient.from_url(redis.url) as client:
            await client.delete(f"aspectstream:{{{topics.output_topic}}}:checked")
        await eventually(has_warned, 30)
        assert await goes_through(shop, "r2")


async def goes_through(shop, name="r1"):
    await shop.send(review(name, "The tea is good"))
    await shop.settle()
    return name in {result["review_id"] for result in await shop.results()}


async def test_redis_with_tls_and_an_acl(shop, files):
    server, port = Redis(files / "redis"), free_port()
    server.more_options = (
        *("--tls-port", str(port), "--tls-ca-cert-file", files / "ca.pem"),
        *("--tls-cert-file", files / "server.pem", "--tls-key-file", files / "server.pem"),
        *f"--user shop on >{PASSWORD} ~aspectstream:* +@all -@dangerous +info".split(),
        *f"--user guest on >{PASSWORD} ~aspectstream:* +@all -hset -hsetnx".split(),
    )

    def use(user, authority="ca"):
        tls = f"ssl_ca_certs={files}/{authority}.pem&ssl_certfile={files}/shop.pem"
        url = f"rediss://{user}@{HOST}:{port}/0?{tls}"
        shop.ledger = replace(shop.ledger, redis=url, redis_password_file=files / "password")
        return shop

    with server:
        assert "invalid username-password" in await refusal(use(f"shop:{PASSWORD}x"))
        assert "certificate verify failed" in await refusal(use("shop", "other-ca"))
        assert "ACL failure" in await refusal(use("guest"))
        async with use("shop").worker():
            assert await goes_through(shop)


class Sentinel(Redis):
    def is_serving(self):
        return self._ask(b"PING\r\n").startswith(b"-NOAUTH")

    def prepare(self):
        settings = self.directory / "sentinel.conf"
        settings.write_text(
            f"requirepass {PASSWORD}\nsentinel monitor ledger {HOST} {self.master.port} 1\n"
            "sentinel down-after-milliseconds ledger 1000\nsentinel failover-timeout ledger 2000\n"
        )
        return [self.install(), settings, "--sentinel", "--bind", HOST, "--port", str(self.port)]


async def test_a_worker_follows_a_failover_of_sentinel(shop, tmp_path):
    master, replica, sentinel = (
        Redis(tmp_path / "a"),
        Redis(tmp_path / "b"),
        Sentinel(tmp_path / "s"),
    )
    master.more_options = ("--repl-diskless-sync-delay", "0")
    replica.more_options = ("--replicaof", HOST, str(master.port))
    sentinel.master = master
    url = f"redis+sentinel://{HOST}:{free_port()},{sentinel.address}/ledger/0?sentinel_password="

    async def replicating():
        async with RedisClient.from_url(replica.url) as client:
            return (await client.info())["master_link_status"] == "up"

    with master, replica:
        await eventually(replicating)
        with sentinel:
            shop.ledger = replace(shop.ledger, redis=f"{url}{PASSWORD}x")
            assert "AuthenticationError" in await refusal(shop)
            shop.ledger = replace(shop.ledger, redis=url + PASSWORD)
            async with shop.worker():
                assert await goes_through(shop)
                await asyncio.to_thread(master.stop)
                assert await goes_through(shop, "r2")
    assert (await shop.totals()).total() == 4
