"""Every setting, with its default and its help. This module stays light, so --help is quick."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from aspectstream.errors import SettingsError

_URL = r"https?://([^/@\s]+@)?([\w.-]+|\[[\w:]+\])(:\d{1,5})?([/?][!-~]*)?"

EngineName = Literal["vllm", "remote", "portable"]
TaskName = Literal["acos", "asqp", "tasd", "aste", "acsa", "e2e"]
StrategyName = Literal[
    "adaptive", "mvp", "mvp-eff", "single", "self-consistency", "reasoning", "cot", "umr"
]


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    model: str | None = None
    """A Hugging Face id or a folder. By default Gemma 4 31B on a GPU, ecommerce-135m on a CPU."""

    vllm: dict[str, Any] = field(default_factory=dict)
    """vLLM's own engine arguments, as in --vllm.max-model-len=4096."""

    engine: EngineName | None = None
    """What runs the model. By default remote with a --server, else vllm if it is installed."""

    server: str | None = None
    """The URL of a `vllm serve` that has the model, as in http://pool:8000."""

    server_key: str | None = field(default=None, repr=False)
    """Its API key. Set it as ASPECTSTREAM_SERVER_KEY."""

    server_requests: int = 128
    """The most requests that this process has open with the server."""

    def __post_init__(self) -> None:
        _require_url(self, "server")
        _require_at_least(1, self, "server_requests")
        if self.server and urlsplit(self.server).username:
            raise SettingsError("--server takes no login: set ASPECTSTREAM_SERVER_KEY")
        if self.engine and (self.engine == "remote") != bool(self.server):
            raise SettingsError("--engine remote and --server need each other")


@dataclass(frozen=True, kw_only=True)
class MethodSettings:
    """What is unset here follows from a tuned model, or for `evaluate` from the data set."""

    domain: str | None = None
    """A built-in domain, or the path of a domain file. By default ecommerce."""

    task: TaskName | None = None
    """Which elements an opinion has. By default acos: all four, and terms may be implicit."""

    strategy: StrategyName = "adaptive"
    """Which views are run, and how they vote."""

    shots: int | None = None
    """How many of the domain's examples the prompt shows. By default 100 on a GPU, 14 on a CPU."""

    unit: Literal["sentence", "review"] | None = None
    """Whether the model reads one sentence at a time, the default, or a title and text whole."""

    require_opinion: bool | None = None
    """Forbid the answer "no opinion", as benchmarks do. On real reviews this invents opinions."""

    languages: tuple[str, ...] = ()
    """Analyse only reviews in these languages, or in `any`. By default a tuned model's own."""

    constrained: bool = True
    """Decode under the sentence's grammar."""

    lead: int | None = None
    """adaptive: by how many votes each tuple must be in or out. By default 2; 3 on tuned quads."""

    sure: float | None = None
    """adaptive: a first view below this entropy decides alone. By default for tuned models only."""

    max_views: int | None = None
    """adaptive: the most views for one sentence. By default 7, or fewer for smaller tuples."""

    m: int | None = None
    """mvp and mvp-eff: how many of the most confident views vote. By default the task's."""

    thinking_tokens: int | None = None
    """The budget for free text. By default 256 for reasoning, 512 for cot and 1024 for umr."""

    def __post_init__(self) -> None:
        _require_at_least(0, self, "shots", "sure")
        _require_at_least(1, self, "lead", "max_views", "m", "thinking_tokens")


@dataclass(frozen=True, kw_only=True)
class TuneSettings:
    base: str = "HuggingFaceTB/SmolLM2-360M-Instruct"
    """The model to start from: a Hugging Face id or a folder."""

    full: bool = False
    """Train every weight but the embeddings, and not a LoRA adapter."""

    rank: int = 16
    """The rank of the LoRA adapter."""

    views: Literal["all", "one"] = "all"
    """Teach every order of the elements, so that the views can vote, or only the first."""

    epochs: int = 3
    """How often each sentence is shown."""

    sentences_per_step: int = 8
    """The batch size."""

    learning_rate: float | None = None
    """The peak rate. By default 0.001 for LoRA, and 0.0004 with --full."""

    held_out: int = 100
    """How many sentences are scored before and after: from the dev split, or else held back."""

    min_agreement: float = 0.7
    """When learning from results: the share of views that must agree on a sentence."""

    seed: int = 0
    """Decides the first weights, the order of the sentences and their views."""

    def __post_init__(self) -> None:
        _require_at_least(0, self, "held_out", "learning_rate", "min_agreement", "seed")
        _require_at_least(1, self, "rank", "epochs", "sentences_per_step")
        if self.min_agreement > 1:
            raise SettingsError(f"--min-agreement is a share from 0 to 1, not {self.min_agreement}")


@dataclass(frozen=True, kw_only=True)
class KafkaSettings:
    kafka: str = "127.0.0.1:9092"
    """Kafka's bootstrap servers, separated by commas."""

    input_topic: str = "reviews"
    """The topic of reviews."""

    output_topic: str = "aspects"
    """The topic of results. The other output topics, the group and the keys are named after it."""

    group: str | None = None
    """The workers' consumer group. By default aspectstream.OUTPUT_TOPIC."""

    partitions: int = 6
    """How many partitions a topic gets if it has to be created."""

    create_topics: bool = True
    """Create the topics that are missing. Otherwise a missing topic is an error."""

    schema_registry: str | None = field(default=None, repr=False)
    """The URL of a Confluent-compatible registry, for Avro, Protobuf and JSON Schema."""

    kafka_tls: bool | None = None
    """Connect with TLS. By default on if a certificate or SASL is set."""

    kafka_ca: Path | None = None
    """The authority that signed the brokers' certificates, in PEM. By default the system's."""

    kafka_certificate: Path | None = None
    """Our own certificate in PEM, for mutual TLS."""

    kafka_key: Path | None = None
    """Its private key, unless that is in the same file."""

    kafka_sasl: Literal["plain", "scram-sha-256", "scram-sha-512", "oauthbearer"] | None = None
    """How to log in."""

    kafka_user: str | None = None
    """The user's name, or OAuth's client id."""

    kafka_password: str | None = field(default=None, repr=False)
    """The password, the client secret or the token. Set it as ASPECTSTREAM_KAFKA_PASSWORD."""

    kafka_password_file: Path | None = None
    """A file that holds it. A token is read from there again for each connection."""

    kafka_token_url: str | None = None
    """oauthbearer: where the client id and secret are exchanged for tokens."""

    kafka_scope: str | None = None
    """oauthbearer: the scope to ask for there."""

    def __post_init__(self) -> None:
        _require_at_least(1, self, "partitions")
        _require_url(self, "schema_registry", "kafka_token_url")
        if bool(self.kafka_sasl) != bool(self.kafka_password or self.kafka_password_file):
            raise SettingsError("--kafka-sasl and a Kafka password need each other")
        for topic in (self.input_topic, self.output_topic):
            if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", topic):
                raise SettingsError(f"{topic!r} is no topic name: use letters, digits, . _ and -")
        derived = (self.windows_topic, self.alerts_topic, self.dead_letters_topic)
        if self.input_topic in (self.output_topic, *derived):
            raise SettingsError(f"{self.input_topic!r} cannot be both the input and an output")

    @property
    def uses_tls(self) -> bool:
        implied = bool(self.kafka_ca or self.kafka_certificate or self.kafka_sasl)
        return implied if self.kafka_tls is None else self.kafka_tls

    @property
    def windows_topic(self) -> str:
        return f"{self.output_topic}.windows"

    @property
    def alerts_topic(self) -> str:
        return f"{self.output_topic}.alerts"

    @property
    def consumer_group(self) -> str:
        return self.group or f"aspectstream.{self.output_topic}"

    @property
    def dead_letters_topic(self) -> str:
        return f"{self.output_topic}.dead-letters"


@dataclass(frozen=True, kw_only=True)
class LedgerSettings:
    redis: str = field(default="redis://127.0.0.1:6379/0", repr=False)
    """The URL of the Redis that holds the ledger: redis://, rediss:// or redis+sentinel://."""

    redis_password_file: Path | None = None
    """A file that holds the password, if the URL does not."""

    window_minutes: tuple[int, ...] = (60, 1440)
    """The windows' lengths; repeat the flag for several. A ledger keeps those it started with."""

    time_zone: str = "UTC"
    """Windows follow this zone's clock, as in Europe/Berlin. A ledger keeps it."""

    quoted_reviews: int = 50_000
    """How many of the latest reviews' sentences are kept, for the dashboard and for alerts."""

    def __post_init__(self) -> None:
        _require_at_least(0, self, "quoted_reviews")
        if not self.window_minutes or min(self.window_minutes) < 1:
            raise SettingsError("--window-minutes must be at least 1")
        try:
            ZoneInfo(self.time_zone)
        except (KeyError, OSError, ValueError):
            raise SettingsError(
                f"--time-zone must be a name such as Europe/Berlin, not {self.time_zone!r}"
            ) from None


@dataclass(frozen=True, kw_only=True)
class WorkerSettings:
    webhook: str | None = field(default=None, repr=False)
    """A Slack-compatible URL that gets each alert."""

    alert_hours: float = 72
    """A review that is older when it arrives is history, and alerts nobody. 0 turns alerts off."""

    batch_size: int = 256
    """The most records in a micro-batch."""

    linger_ms: int = 5
    """How long a micro-batch waits to fill."""

    max_in_flight: int = 1024
    """Fetching pauses while this many records are unfinished."""

    cache_size: int = 200_000
    """How many sentences the shared cache holds. 0 turns it off."""

    drain_seconds: float = 15
    """How long a stopping worker waits for reviews in flight. The rest are read again."""

    session_timeout_ms: int = 30_000
    """How long Kafka waits for a silent worker before it hands its partitions to another."""

    engine_seconds: float = 300
    """How long the engine may take over one answer, before that counts as its failure."""

    stuck_seconds: float = 600
    """Liveness fails once work has stood still for this long, with no outage to explain it."""

    def __post_init__(self) -> None:
        _require_at_least(0, self, "alert_hours", "linger_ms", "cache_size", "drain_seconds")
        _require_at_least(1, self, "batch_size", "max_in_flight", "engine_seconds", "stuck_seconds")
        _require_at_least(1000, self, "session_timeout_ms")
        _require_url(self, "webhook")


@dataclass(frozen=True, kw_only=True)
class WebSettings:
    http_host: str = "127.0.0.1"
    """The address of the dashboard, health and metrics. Off loopback, the first needs a token."""

    http_port: int | None = None
    """By default 8377, or any free port if that is taken."""

    http_token: str | None = field(default=None, repr=False)
    """The dashboard's password and the API's bearer token. Set it as ASPECTSTREAM_HTTP_TOKEN."""

    def __post_init__(self) -> None:
        if not 0 <= (self.http_port or 0) < 1 << 16:
            raise SettingsError(f"--http-port must be from 0 to 65535, not {self.http_port}")


def _require_at_least(least: int, settings: object, *names: str) -> None:
    for name in names:
        value = getattr(settings, name)
        if value is not None and value < least:
            raise SettingsError(f"--{name.replace('_', '-')} must be at least {least}, not {value}")


def _require_url(settings: object, *names: str) -> None:
    for name in names:
        if (url := getattr(settings, name)) and not re.fullmatch(_URL, url):
            raise SettingsError(
                f"--{name.replace('_', '-')} must be a URL such as https://host/path"
            )
