"""Prometheus metrics. Every label comes from a fixed set, never from a caller."""

import os

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_BUCKETS_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._requests = Counter(
            "memory_ledger_requests",
            "Requests answered.",
            ["method", "route", "status"],
            registry=self._registry,
        )
        self._errors = Counter(
            "memory_ledger_errors", "Errors, by their code.", ["code"], registry=self._registry
        )
        self._seconds = Histogram(
            "memory_ledger_request_seconds",
            "Time taken to answer.",
            ["method", "route"],
            buckets=_BUCKETS_SECONDS,
            registry=self._registry,
        )

    def count(self, method: str, route: str, status: int, code: str | None, seconds: float) -> None:
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(method, route).observe(seconds)
        if code is not None:
            self._errors.labels(code).inc()

    def render(self) -> bytes:
        """With several workers, each keeps its counts in a shared folder, and this adds them up."""
        if SHARED_FOLDER_VARIABLE not in os.environ:
            return generate_latest(self._registry)
        registry = CollectorRegistry()
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        return generate_latest(registry)
