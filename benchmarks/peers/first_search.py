"""A new process that opens a store, searches once and prints the hits. It imports little else."""

import json
import sys

from ..places import Place
from .contenders import CONTENDERS


def main() -> None:
    name, place, user, query, vector = json.loads(sys.argv[1])

    def embed(texts):
        if list(texts) == [query]:
            return [vector]
        # The ledger also embeds one stored text, to check that the model is the same.
        from .. import corpus

        return corpus.embed(texts)

    store = CONTENDERS[name].open(Place(*place), embed)
    print(json.dumps(store.search(user, query)), flush=True)
    store.close()


if __name__ == "__main__":
    main()
