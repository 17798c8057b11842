"""A real Kafka and a real Redis on loopback, without Docker."""

from scripts.services.kafka import Kafka
from scripts.services.programs import ServiceError
from scripts.services.redis import Redis

__all__ = ["Kafka", "Redis", "ServiceError"]
