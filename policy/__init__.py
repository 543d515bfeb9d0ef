"""Evaluates the Rego decisions `admit`, `act` and `erase`."""

from .engine import Engine, PolicyError, Ruling
from .wasm import WasmEngine, shipped_bundle

__all__ = ["Engine", "PolicyError", "Ruling", "WasmEngine", "shipped_bundle"]
