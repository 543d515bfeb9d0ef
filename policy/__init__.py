"""Evaluates the Rego decisions `admit`, `act` and `erase`."""

from .engine import DecisionName, Engine, PolicyError, Ruling, ServerAddress
from .wasm import WasmEngine, shipped_bundle

__all__ = [
    "DecisionName",
    "Engine",
    "PolicyError",
    "Ruling",
    "ServerAddress",
    "WasmEngine",
    "shipped_bundle",
]
