"""Evaluates the Rego decisions `admit`, `act` and `erase`."""

from .engine import DecisionName, Engine, PolicyError, Ruling
from .wasm import WasmEngine, shipped_bundle

__all__ = ["DecisionName", "Engine", "PolicyError", "Ruling", "WasmEngine", "shipped_bundle"]
