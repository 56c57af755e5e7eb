"""Every example in the manual works: each page's in order, from an empty folder. `newcomer.py` has the rules."""

import os
import re
import shutil
from contextlib import ExitStack

import pytest

from tests.bench.locations import REPOSITORY
from tests.interop import emulators, manual, newcomer, spark_server

# tests/browser/docs.test.mjs runs these.
BROWSER_KINDS = ("js", "html", "markdown")
# For summaries of syntax, and layouts of files.
NOT_AN_EXAMPLE = "text"
# A pattern that a whole block matches, and why such a block is not run.
EXEMPT = {
    r"(\./dev .*\n)+": "./dev builds mlv and runs this test",
    r"(?s).*\b(mlv-VERSION|REPOSITORY_URL)\b.*": "it needs a release, which tests/release builds and installs",
}
BLOCKS = [block for page in manual.PAGES for block in manual.blocks(page)]


def is_exempt(block):
    return any(re.fullmatch(pattern, block.text) for pattern in EXEMPT)


EXAMPLES = [block for block in BLOCKS if (block.file or block.kind in newcomer.KINDS) and not is_exempt(block)]


def lack(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def in_the_shop(reader, _):
    shutil.copytree(
        REPOSITORY / "examples/shop", reader.folder, ignore=shutil.ignore_patterns("lake"), dirs_exist_ok=True
    )


def with_a_view(reader, _):
    reader.lake.sql("CREATE MATERIALIZED LAKE VIEW v AS SELECT 1 AS id")


def with_a_storage_account(reader, scratch):
    if reason := emulators.why_missing("azure"):
        lack(reason)
    store = reader.cleanup.enter_context(emulators.azure(scratch))
    store.lake("shop").sql(
        f"CREATE TABLE delta.`{store.url('sales')}` AS SELECT 1 AS id",
        "CREATE MATERIALIZED LAKE VIEW v AS SELECT 1 AS id",
    )
    reader.variables |= store.variables
    reader.stand_ins |= {
        "https://acct.blob.core.windows.net/box": f"{store.variables['AZURE_STORAGE_ENDPOINT']}/{emulators.BUCKET}",
        "sv=…&sig=…": store.grant,
        "az://box": store.base_url,
    }


def with_a_cluster(reader, scratch):
    if not spark_server.is_installed():
        lack("Spark 4 is missing: ./dev test installs it")
    reader.lake.sql(
        "CREATE SCHEMA silver",
        "CREATE TABLE orders AS SELECT 1 AS id",
        "CREATE MATERIALIZED LAKE VIEW silver.sales AS SELECT id FROM orders",
        "INSERT INTO orders VALUES (2)",
    )
    spark = reader.cleanup.enter_context(spark_server.spark_server(scratch, "local[1]", spark_server.QUICK_START))
    reader.stand_ins |= {"sc://spark.example.com:15002": spark.address, "/shared/lake": str(reader.lake.root)}


# What a page takes its reader to have already.
SET_UP = {
    "docs/projects.md": in_the_shop,
    "docs/server.md": with_a_view,
    "docs/spark.md": with_a_cluster,
    "docs/storage.md": with_a_storage_account,
    "examples/shop/README.md": in_the_shop,
}


@pytest.mark.parametrize("page", sorted({block.page for block in EXAMPLES}))
def test_a_pages_examples_work_in_order(page, tmp_path, tmp_path_factory):
    with ExitStack() as cleanup:
        reader = newcomer.Newcomer(tmp_path, cleanup)
        if set_up := SET_UP.get(page):
            set_up(reader, tmp_path_factory.mktemp("set-up"))
        for block in (block for block in EXAMPLES if block.page == page):
            try:
                reader.follow(block)
            except AssertionError as failure:
                failure.add_note(f"In the example at {block}:\n{block.text}")
                raise
        # Creating a schedule checks only its syntax.
        for row in reader.lake.sql("SELECT schedule FROM sys.schedules"):
            reader.lake.sql(f"RUN SCHEDULE {row['schedule']}")


def test_no_block_escapes_the_tests():
    others = [block for block in BLOCKS if block.kind not in (*BROWSER_KINDS, NOT_AN_EXAMPLE)]
    assert [f"{block} ({block.kind})" for block in others if block not in EXAMPLES and not is_exempt(block)] == []


def test_each_saved_file_is_used():
    def is_used(saved):
        # A file of the lake is named by its folder there.
        name = re.sub(r"^lake/(.*)/.*", r"\1", saved.file)
        return any(name in block.text for block in EXAMPLES if block.page == saved.page and block.line > saved.line)

    assert [str(block) for block in EXAMPLES if block.file and not is_used(block)] == []


def test_no_exemption_is_stale():
    assert [pattern for pattern in EXEMPT if not any(re.fullmatch(pattern, block.text) for block in BLOCKS)] == []
