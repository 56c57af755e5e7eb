"""Starts Spark, runs the tests that project_peer.py wrote for it, and fails if a query's rows are not as expected."""

import json
import sys
from pathlib import Path

from tests.spark.session import local_spark


def main() -> None:
    with local_spark() as spark:
        for test in json.loads(Path(sys.argv[1]).read_text()):
            for statement in test["setup"]:
                spark.sql(statement)
            for query, expected in test["expected"].items():
                found = [list(row) for row in spark.sql(query).collect()]
                if sorted(found, key=repr) != sorted(expected, key=repr):
                    sys.exit(f"{query} gives {found}, not {expected}")


if __name__ == "__main__":
    main()
