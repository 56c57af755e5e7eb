"""The command line: python -m tests.spark examples|tpch|fuzz --out FILE.jsonl"""

import argparse
from pathlib import Path

from tests.spark.corpus import Failure, write_cases
from tests.spark.examples import record_examples
from tests.spark.fuzz import record_fuzz
from tests.spark.session import local_spark
from tests.spark.tpch import record_tpch


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m tests.spark",
        description="Records Spark 3.5's answers in FILE.jsonl. Where the cases need tables, FILE.setup.sql makes "
        "them, from the files in FILE.files/ if there is such a folder, which belong under the lake's Files/.",
    )
    parser.add_argument("suite", choices=["examples", "tpch", "fuzz"])
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.jsonl")
    parser.add_argument("--seed", type=int, default=1, help="fuzz: picks the expressions (default: %(default)s)")
    parser.add_argument("--count", type=int, default=600, help="fuzz: how many expressions (default: %(default)s)")
    parser.add_argument("--scale", type=float, default=0.05, help="tpch: the scale factor (default: %(default)s)")
    options = parser.parse_args()
    out: Path = options.out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)

    with local_spark() as spark:
        if options.suite == "examples":
            cases = list(record_examples(spark))
        elif options.suite == "tpch":
            cases = list(record_tpch(spark, out, options.scale))
        else:
            cases = record_fuzz(spark, out, options.seed, options.count)
    write_cases(out, cases)
    failures = sum(isinstance(case.answer, Failure) for case in cases)
    print(f"{out}: {len(cases)} cases, of which Spark rejects {failures}")


if __name__ == "__main__":
    main()
