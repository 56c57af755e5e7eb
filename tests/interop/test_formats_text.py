"""JSON, CSV, text and Excel files from other writers, plain and compressed."""

import csv
import gzip
import json
import random
import re
from datetime import UTC, date, datetime, time
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

from tests.interop.readers import deltalake_rows, refusal

PIECES = ["a", "Größe", "山田", "😀", " ", ",", ";", '"', '""', "'", "\n", "\r\n", "\t", "\\", "{", "]", "#", "\u2028"]
PACKERS = {"gz": gzip.compress, "zst": lambda plain: pa.compress(plain, "zstd", asbytes=True)}


def awkward_texts(count):
    rng = random.Random(count)
    return ["".join(rng.choices(PIECES, k=rng.randint(1, 30))) for _ in range(count)]


def copy(source, file_format, options=""):
    format_options = f"FORMAT_OPTIONS ({options})" if options else ""
    return f"COPY INTO t FROM '{source}' FILEFORMAT = {file_format} {format_options} COPY_OPTIONS (mergeSchema = true)"


def loaded(lake, source, file_format, options="", columns=""):
    lake.sql(f"CREATE OR REPLACE TABLE t {columns}", copy(source, file_format, options))
    return deltalake_rows(lake, "t")


@pytest.mark.parametrize(
    "write",
    [
        lambda rows: "".join(json.dumps(row) + "\n" for row in rows),
        lambda rows: "\r\n".join(json.dumps(row, ensure_ascii=False) for row in rows),
        lambda rows: json.dumps(rows),
        lambda rows: json.dumps(rows, indent=2, ensure_ascii=False),
        lambda rows: "\n".join(json.dumps(row, indent=1) for row in rows),
    ],
    ids=["escaped lines", "raw lines", "array", "indented array", "indented objects"],
)
def test_json_keeps_every_value(lake, tmp_path, write):
    rng = random.Random(1)
    rows = [
        {
            "id": number,
            "large": rng.choice([-(2**63), 2**63 - 1, None]),
            "real": rng.uniform(-1, 1) * 10.0 ** rng.randint(-300, 300),
            "flag": rng.choice([True, False, None]),
            "text": text,
            "nest": rng.choice([None, {"lists": [[number, None], []], "notes": [{"text": text + "\x01"}, None]}]),
        }
        for number, text in enumerate(awkward_texts(300))
    ]
    (tmp_path / "rows.json").write_bytes(write(rows).encode())
    assert loaded(lake, tmp_path / "rows.json", "JSON") == rows


def test_a_csv_that_threads_share_is_never_cut_inside_quotes(lake, tmp_path):
    texts = awkward_texts(500)
    rows = [{"id": number, "text": texts[number % 500] * 8} for number in range(20_000)]
    with (tmp_path / "rows.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["id", "text"])
        writer.writeheader()
        writer.writerows(rows)
    assert (tmp_path / "rows.csv").stat().st_size > 5 << 20
    assert loaded(lake, tmp_path / "rows.csv", "CSV", "header = true, inferSchema = true") == rows


@pytest.mark.parametrize(
    ("options", "values"),
    [("", ['é "1"|', "", " 2 ", "|3"]), ("lineSep = '|'", ['é "1"', "\r\n\n 2 \r", "3"]), ("wholeText = true", None)],
)
def test_text_is_split_only_where_asked(lake, tmp_path, options, values):
    text = 'é "1"|\r\n\n 2 \r|3'
    (tmp_path / "a.txt").write_bytes(text.encode())
    rows = lake.sql("CREATE TABLE t", copy(tmp_path / "a.txt", "TEXT", options), "SELECT value FROM t")
    assert sorted(row["value"] for row in rows) == sorted(values or [text])


@pytest.mark.parametrize("suffix", PACKERS)
@pytest.mark.parametrize(("file_format", "head", "line"), [("CSV", "id\n", "%d\n"), ("JSON", "", '{"id": %d}\n')])
def test_every_member_of_a_packed_file_loads_and_none_of_a_damaged_one(lake, tmp_path, suffix, file_format, head, line):
    plain = (head + "".join(line % number for number in range(3000))).encode()
    first, second = PACKERS[suffix](plain[:1001]), PACKERS[suffix](plain[1001:])
    whole, folder = first + PACKERS[suffix](b"") + second, tmp_path / "in"
    damaged = [whole[:5], whole[: len(first) + 3], whole[: -len(second) // 2], whole[:-1], plain]
    folder.mkdir()
    for number, contents in enumerate([whole, *damaged]):
        (folder / f"{number}.{suffix}").write_bytes(contents)
    options = "ignoreCorruptFiles = true" + (", header = true" if head else "")
    [counts] = lake.sql("CREATE TABLE t (id INT)", copy(folder, file_format, options))
    assert counts["num_skipped_corrupt_files"] == len(damaged)
    assert deltalake_rows(lake, "t") == [{"id": number} for number in range(3000)]


def workbook(path, epoch=CALENDAR_WINDOWS_1900, **sheets):
    book = openpyxl.Workbook()
    book.epoch = epoch
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904], ids=["1900", "1904"])
def test_excel_cells_keep_their_values_and_types(lake, tmp_path, epoch):
    names = ["id", "text", "code", "real", "flag", "day", "seen", "clock"]
    rows = [
        [1, ' a, "b"\n\\', "007", 0.1, True, date(1904, 3, 1), datetime(2026, 3, 1, 23, 59, 59), time(8, 15)],
        [2, "山田 & <😀>", "120", -2.5e-9, False, date(9999, 12, 31), datetime(1969, 12, 31), time(0, 0, 1)],
    ]
    file = workbook(tmp_path / "a.xlsx", epoch, data=[names, *rows, [3]])
    expected = [dict(zip(names, [*row[:6], row[6].replace(tzinfo=UTC), str(row[7])], strict=True)) for row in rows]
    assert loaded(lake, file, "EXCEL", "headerRows = 1") == [*expected, dict.fromkeys(names) | {"id": 3}]


@pytest.mark.parametrize(
    ("address", "ids"),
    [(None, [1]), ("Q2", [5]), ("\\'q1 SALES\\'!B3:C5", [2, 3]), ("Q1 sales!$B$3", [2, 3, 4])],
)
def test_excel_reads_the_sheet_and_cells_asked_for(lake, tmp_path, address, ids):
    titled = [[None, "Sales by day"], [], [None, "id", "n"], [None, 2, 20], [None, 3, 30], [], [None, 4, 40]]
    file = workbook(
        tmp_path / "a.xlsx", first=[["id", "n"], [1, 10]], **{"Q1 sales": titled}, Q2=[["id", "n"], [5, 50]]
    )
    options = "headerRows = 1" + (f", dataAddress = '{address}'" if address else "")
    assert loaded(lake, file, "EXCEL", options) == [{"id": number, "n": number * 10} for number in ids]


def test_an_excel_title_is_passed_over_or_the_error_gives_an_option_that_does(lake, tmp_path):
    file = workbook(tmp_path / "a.xlsx", data=[["Sales by day"], [], ["id", "n"], [1, 10], [2, 20]])
    rows = [{"id": 1, "n": 10}, {"id": 2, "n": 20}]
    assert loaded(lake, file, "EXCEL", "headerRows = 1", "(id INT, n INT)") == rows
    error = lake.explanation(f"CREATE OR REPLACE TABLE t; {copy(file, 'EXCEL', 'headerRows = 1')}")
    advice = re.search(r"help: .*?('\w+' = '.+?')", error)[1]
    assert loaded(lake, file, "EXCEL", f"headerRows = 1, {advice}") == rows


def test_an_excel_cell_never_worked_out_is_not_a_silent_null(lake, tmp_path):
    file = workbook(tmp_path / "a.xlsx", data=[["id", "twice"], [1, "=A2*2"], [2, 4]])
    finished = lake.attempt("sql", f"CREATE TABLE t; {copy(file, 'EXCEL', 'headerRows = 1')}")
    assert "formula" in finished.stderr


def test_an_excel_error_cell_is_named_and_never_becomes_a_number(lake, tmp_path):
    file = workbook(tmp_path / "a.xlsx", data=[["id", "price"], [1, 1.1 * 3], [], [2, "#DIV/0!"]])
    lake.sql("CREATE TABLE t (id INT, price DECIMAL(5,2))")
    assert "line 4, column `price`: '#DIV/0!'" in refusal(lake, copy(file, "EXCEL", "headerRows = 1"))
    lake.sql(copy(file, "EXCEL", "headerRows = 1, nullValue = '#DIV/0!'"))
    assert deltalake_rows(lake, "t") == [{"id": 1, "price": Decimal("3.30")}, {"id": 2, "price": None}]


def nested(depth):
    return b'{"a":' * depth + b"1" + b"}" * depth


PAST_A_LIMIT = {
    "columns.csv": lambda: b",".join([b"1"] * 20_481),
    "columns.json": lambda: json.dumps({f"c{number}": 1 for number in range(20_481)}).encode(),
    "deep.json": lambda: nested(34),
    "record.text.zst": lambda: PACKERS["zst"](b"x" * (1 << 20)) * 80,
    "expansion.text.zst": lambda: PACKERS["zst"](b"x" * (1 << 20) + b"\n") * 2000,
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused(lake, tmp_path, name):
    (tmp_path / name).write_bytes(PAST_A_LIMIT[name]())
    lake.sql("CREATE TABLE t")
    assert "MLV_LIMIT" in refusal(lake, copy(tmp_path / name, name.split(".")[1]))
