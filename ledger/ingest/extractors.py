from typing import Any

Extractor = Any


def parse_extractor(value: object) -> Extractor:
    return value
