"""Times the ledger beside Mem0 and LangGraph's stores. docs/performance.md has the method."""

import argparse
from dataclasses import replace
from importlib.metadata import version

from .. import publishing
from . import chart, report
from .contenders import CONTENDERS
from .rounds import ROWS, measure
from .targets import outcomes
from .work import SMALL, Sizes

LIBRARIES = {
    "mem0_store": ("mem0ai", "qdrant-client"),
    "langgraph_store": ("langgraph-checkpoint-sqlite", "langgraph-checkpoint-postgres"),
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, metavar="ROW", help=", ".join(ROWS))
    parser.add_argument(
        "--only", nargs="+", choices=CONTENDERS, metavar="STORE", help=", ".join(CONTENDERS)
    )
    parser.add_argument("--rounds", type=int, choices=range(1, 100), metavar="N")
    parser.add_argument("--turn-seconds", type=float, metavar="S", help="the longest turn")
    parser.add_argument("--entries", type=int, nargs=2, metavar="N", help="the logs to verify")
    publishing.add_options(parser)
    options = parser.parse_args(arguments)
    if options.publish and (options.rows or options.only or options.entries):
        parser.error("only a whole run can be published")
    given = {
        "rounds": options.rounds,
        "turn_seconds": options.turn_seconds,
        "entries": tuple(options.entries or ()),
    }
    sizes = replace(SMALL if options.small else Sizes(), **{k: v for k, v in given.items() if v})
    contenders = [each for name, each in CONTENDERS.items() if name in (options.only or CONTENDERS)]

    setting = [publishing.machine()]
    results = measure(contenders, options.rows or ROWS, sizes)
    setting += [f"PostgreSQL {results.postgres}"] if results.postgres else []
    for module in dict.fromkeys(contender.module for contender in contenders):
        setting += [f"{name} {version(name)}" for name in LIBRARIES.get(module, ())]
    blocks = report.blocks(results, ", ".join(setting))
    data = {"setting": setting, **vars(results), "targets": list(outcomes(results.figures))}
    publishing.deliver(options, "peers", data, blocks, chart.draw(results))
    print(report.cpu_times(results))


if __name__ == "__main__":
    main()
