--! put Files/in/1.csv "id,day,price\n1,2026-01-01,1.5\n"
--! put Files/in/_SUCCESS "x"
--! put Files/in/older/0.csv "id\n0\n"
COPY INTO t FROM 'Files/in' FILEFORMAT = CSV
--> error DELTA_MISSING_DELTA_TABLE_COPY_INTO at «t»
--> There is no table t, and COPY INTO makes none. First run CREATE TABLE t.

CREATE TABLE t; SELECT * FROM t
--> Created table dbo.t
--> error DELTA_READ_TABLE_WITHOUT_COLUMNS at «t»
--> dbo.t has no columns yet. COPY INTO with 'mergeSchema' gives it some.

COPY INTO t FROM 'Files/in' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')
--> notice: Left out 1 file in folders below Files/in. FORMAT_OPTIONS ('recursiveFileLookup' = 'true') loads them.
--> error COPY_INTO_SCHEMA_MISMATCH_WITH_TARGET_TABLE at «t»
--> The files have `id`, `day`, `price`, which dbo.t lacks.
--> To add new columns to the table, add COPY_OPTIONS ('mergeSchema' = 'true').

COPY INTO t FROM 'Files/in' FILEFORMAT = CSV FORMAT_OPTIONS (header = true, inferSchema = true) COPY_OPTIONS ('mergeSchema' = 'true');
SELECT * FROM t
--> notice: Left out 1 file in folders below Files/in. FORMAT_OPTIONS ('recursiveFileLookup' = 'true') loads them.
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 1 | 1 | 0
--> Loaded 1 row from 1 file into dbo.t
--> id: int | day: date | price: double
--> 1 | 2026-01-01 | 1.5

-- Each file loads once, under any spelling of its path, and a changed one is named.
--! reopen
--! put Files/in/1.csv "id,day,price\n1,2026-01-01,1.75\n"
--! put Files/in/2.csv "PRICE;ID\n2.5;2\n"
COPY INTO t FROM './files//in/*.csv' FILEFORMAT = csv FORMAT_OPTIONS ('header' = 'true'); SELECT * FROM t ORDER BY id
--> notice: Skipped, although changed since it was loaded: Files/in/1.csv. COPY_OPTIONS ('force' = 'true') adds a file's rows again.
--> notice: Databricks would need FORMAT_OPTIONS ('sep' = ';') to read these files so.
--> notice: The files have no `day`, so the new rows are NULL there.
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 1 | 1 | 0
--> Loaded 1 row from 1 file into dbo.t
--> id: int | day: date | price: double
--> 1 | 2026-01-01 | 1.5
--> 2 | NULL | 2.5

COPY INTO t FROM 'Files/in/2.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 0 | 0 | 0
--> No new files for dbo.t

COPY INTO t FROM 'Files/in' FILEFORMAT = CSV FILES = ('1.csv') FORMAT_OPTIONS ('header' = 'true') COPY_OPTIONS ('force' = 'true')
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 1 | 1 | 0
--> Loaded 1 row from 1 file into dbo.t

-- A replaced table starts afresh.
CREATE OR REPLACE TABLE t (key BIGINT, origin STRING);
COPY INTO t FROM (SELECT id::bigint key, 'shop' AS origin FROM 'Files/in') FILEFORMAT = CSV
FORMAT_OPTIONS ('header' = 'true', 'recursiveFileLookup' = 'true');
SELECT * FROM t ORDER BY key
--> notice: The files' headers differ, so their columns were matched by name. Databricks goes by position.
--> notice: Databricks would need FORMAT_OPTIONS ('sep' = ';') to read these files so.
--> Replaced table dbo.t
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 3 | 3 | 0
--> Loaded 3 rows from 3 files into dbo.t
--> key: bigint | origin: string
--> 0 | shop
--> 1 | shop
--> 2 | shop

COPY INTO t FROM 'Files/in' FILEFORMAT = CSV FORMAT_OPTIONS ('haeder' = 'true')
--> error MLV_UNKNOWN_OPTION at «'haeder'»
--> mlv has no option 'haeder' in FORMAT_OPTIONS for this format.
--> Did you mean `header`?

COPY INTO t FROM 'Files/in' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'yes')
--> error MLV_INVALID_OPTION at «'header'»
--> 'header' takes true or false, not 'yes'.

COPY INTO t FROM 'Files/in' FILEFORMAT = XML
--> error COPY_INTO_SOURCE_FILE_FORMAT_NOT_SUPPORTED at «XML»
--> mlv does not load XML. It loads CSV, JSON, PARQUET, AVRO, ORC, EXCEL, TEXT, BINARYFILE.

COPY INTO t FROM 'Files/in' FILEFORMAT = PARQUET PATTERN = '1.*' COPY_OPTIONS ('force' = 'true')
--> error FAILED_READ_FILE at «'Files/in'»
--> Files/in/1.csv: Parquet error: Invalid Parquet file. Corrupt footer
--> To load the other files and leave this one for later, add FORMAT_OPTIONS ('ignoreCorruptFiles' = 'true').

COPY INTO t FROM 'Files/nothing' FILEFORMAT = CSV
--> error COPY_INTO_SOURCE_SCHEMA_INFERENCE_FAILED at «'Files/nothing'»
--> There are no files in Files/nothing.

COPY INTO t FROM 'Files/../_mlv' FILEFORMAT = CSV
--> error MLV_INVALID_PATH at «'Files/../_mlv'»
--> 'Files/../_mlv' is not a path under the lake's Files/ folder.

COPY INTO t FROM 'Files/in' FILEFORMAT = CSV FILES = ('3.csv')
--> error PATH_NOT_FOUND at «'3.csv'»
--> There is no file Files/in/3.csv.
