"""The two kinds of column that the schemas are made of."""

from typing import Any

from sqlalchemy import Column


def key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def value(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)
