"""Exact search: a scope's vectors are opened once, and every one is compared with the query."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..beliefs.record import Record
from ..recall.ranking import Scored
from ..state.chain import Chain
from ..state.view import View
from .coverage import Coverage
from .embedding import Floats, floats
from .rows import open_vectors


class Matrix(Coverage):
    """Only grows, so a search can use the rows that it saw without holding the lock."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: Floats = np.empty((0, 0), np.float32)
        self.records: list[Record] = []

    def _load(self, view: View, records: Sequence[Record]) -> list[int]:
        first = len(self.records)
        for record, vector in open_vectors(view, records, self.model):
            count, row = len(self.records), floats(vector)
            if count == len(self.rows):
                grown = np.empty((count + count // 2 + 4, len(row)), np.float32)
                if count:
                    grown[:count] = self.rows
                self.rows, self.weight_bytes = grown, grown.nbytes
            self.rows[count] = row
            self.records.append(record)
        return [record.number for record in self.records[first:]]


def nearest(view: View, chain: Chain, model: bytes, query: bytes) -> Iterator[Scored]:
    """Every record that has a vector, nearest first."""
    matrix = Matrix.of(view, chain, model)
    with chain.lock:
        rows = matrix.rows[: len(matrix.records)]
    if len(rows):
        scores = rows @ floats(query)
        for place in np.argsort(scores, kind="stable")[::-1]:
            yield Scored(float(scores[place]), matrix.records[place])
