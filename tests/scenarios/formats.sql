--! put Files/j/a.json "{\"id\": 1, \"tags\": [\"x\"], \"site\": {\"row\": 2}, \"big\": 12345678901234567890123}\n{\"ID\": 2, \"site\": {\"Field\": \"Top\"}, \"big\": 1, \"mixed\": 9007199254740993}\n"
--! put Files/j/b.json "[\n {\"id\": 3, \"mixed\": 0.5},\n {\"id\": 4, \"tags\": []}\n]"
CREATE TABLE j;
COPY INTO j FROM 'Files/j' FILEFORMAT = JSON COPY_OPTIONS (mergeSchema = true);
SELECT * FROM j ORDER BY id
--> notice: Databricks would need FORMAT_OPTIONS ('multiLine' = 'true') to read these files so.
--> Created table dbo.j
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 4 | 4 | 0
--> Loaded 4 rows from 2 files into dbo.j
--> big: decimal(23,0) | id: bigint | mixed: string | site: struct<Field:string,row:bigint> | tags: array<string>
--> 12345678901234567890123 | 1 | NULL | {null, 2} | [x]
--> 1 | 2 | 9007199254740993 | {Top, null} | NULL
--> NULL | 3 | 0.5 | NULL | NULL
--> NULL | 4 | NULL | NULL | []

--! put Files/typed.json "{\"id\": \"5\", \"day\": \"2026-03-01\", \"attrs\": {\"a\": 1}}\n{\"id\": 6.5}\n"
CREATE TABLE typed (id INT, day DATE, attrs MAP<STRING, INT>);
COPY INTO typed FROM 'Files/typed.json' FILEFORMAT = JSON
--> Created table dbo.typed
--> error MALFORMED_RECORD_IN_PARSING at «'Files/typed.json'»
--> Files/typed.json, line 2, column `id`: '6.5' cannot be read as INT.
--> 'mode' = 'PERMISSIVE' loads such rows with NULLs, and 'DROPMALFORMED' leaves them out.

COPY INTO typed FROM 'Files/typed.json' FILEFORMAT = JSON FORMAT_OPTIONS (mode = DROPMALFORMED);
SELECT * FROM typed
--> notice: Left out: 1 malformed row.
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 1 | 1 | 0
--> Loaded 1 row from 1 file into dbo.typed
--> id: int | day: date | attrs: map<string,int>
--> 5 | 2026-03-01 | {a -> 1}

--! put Files/cut/1.json "{\"id\": 7}\n"
--! put Files/cut/2.json "[{\"id\": 8}, {\"id\": 9}"
COPY INTO typed FROM 'Files/cut' FILEFORMAT = JSON
--> error FAILED_READ_FILE at «'Files/cut'»
--> Files/cut/2.json: Its brackets do not pair up, so it may be cut short.
--> To load the other files and leave this one for later, add FORMAT_OPTIONS ('ignoreCorruptFiles' = 'true').

COPY INTO typed FROM 'Files/cut' FILEFORMAT = JSON VALIDATE
--> notice: Corrupt, and not loaded: Files/cut/2.json: Its brackets do not pair up, so it may be cut short.
--> id: int | day: date | attrs: map<string,int>
--> 7 | NULL | NULL
--> Checked 1 row and wrote nothing, skipping 1 corrupt file
--> error FAILED_READ_FILE at «'Files/cut'»
--> Files/cut/2.json: Its brackets do not pair up, so it may be cut short.

COPY INTO typed FROM 'Files/cut' FILEFORMAT = JSON FORMAT_OPTIONS (ignoreCorruptFiles = true);
SELECT operationMetrics.numSkippedCorruptFiles FROM (DESCRIBE HISTORY typed LIMIT 1)
--> notice: Corrupt, and not loaded: Files/cut/2.json: Its brackets do not pair up, so it may be cut short.
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 1 | 1 | 1
--> Loaded 1 row from 1 file into dbo.typed, skipping 1 corrupt file
--> numSkippedCorruptFiles: string
--> 1

-- Once repaired, it loads.
--! put Files/cut/2.json "[{\"id\": 8}, {\"id\": 9}]"
COPY INTO typed FROM 'Files/cut/' FILEFORMAT = JSON FORMAT_OPTIONS (ignoreCorruptFiles = true);
SELECT id FROM typed ORDER BY id
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 2 | 2 | 0
--> Loaded 2 rows from 1 file into dbo.typed
--> id: int
--> 5
--> 7
--> 8
--> 9

--! put Files/bare.csv "1;007;2026-03-01\n2;+4420;2026-03-02\n"
CREATE TABLE p (id INT, code STRING, day DATE, origin STRING);
COPY INTO p BY POSITION FROM 'Files/bare.csv' FILEFORMAT = CSV
--> Created table dbo.p
--> error COPY_INTO_COLUMN_ARITY_MISMATCH at «'Files/bare.csv'»
--> Files/bare.csv has 3 columns, for these 4: id, code, day, origin.

COPY INTO p (id, code, day) FROM 'Files/bare.csv' FILEFORMAT = CSV VALIDATE 1 ROWS
--> notice: Databricks would need FORMAT_OPTIONS ('sep' = ';') to read these files so.
--> id: int | code: string | day: date | origin: string
--> 1 | 007 | 2026-03-01 | NULL
--> Checked 1 row and wrote nothing

COPY INTO p FROM (SELECT _c0::int id, _c1 code, _c2::date day, _metadata.file_name || ' ' || input_file_name() origin FROM 'Files/bare.csv')
FILEFORMAT = CSV FORMAT_OPTIONS (sep = ';');
SELECT * FROM p ORDER BY id
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 2 | 2 | 0
--> Loaded 2 rows from 1 file into dbo.p
--> id: int | code: string | day: date | origin: string
--> 1 | 007 | 2026-03-01 | bare.csv Files/bare.csv
--> 2 | +4420 | 2026-03-02 | bare.csv Files/bare.csv

-- Inference loses nothing.
--! put Files/codes.csv "zip,phone,exact,long,n\n007,+4420,0.12345678901234567890,9007199254740993,1\n120,5550,1.5,0.5,2.5\n"
CREATE TABLE codes;
COPY INTO codes FROM 'Files/codes.csv' FILEFORMAT = CSV FORMAT_OPTIONS (header = true, inferSchema = true) COPY_OPTIONS (mergeSchema = true);
SELECT * FROM codes ORDER BY n
--> Created table dbo.codes
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 2 | 2 | 0
--> Loaded 2 rows from 1 file into dbo.codes
--> zip: string | phone: string | exact: string | long: string | n: double
--> 007 | +4420 | 0.12345678901234567890 | 9007199254740993 | 1.0
--> 120 | 5550 | 1.5 | 0.5 | 2.5

--! put Files/notes.txt "one\r\n\r\nthree"
SELECT value, length(value) FROM text.`Files/notes.txt`;
SELECT path, length, hex(content) FROM binaryFile.`Files/notes.txt`
--> value: string | length(value): int
--> one | 3
--> '' | 0
--> three | 5
--> path: string | length: bigint | hex(content): string
--> Files/notes.txt | 12 | 6F6E650D0A0D0A7468726565

COPY INTO p FROM 'Files/bare.csv' FILEFORMAT = JSON FORMAT_OPTIONS (multilien = true)
--> error MLV_UNKNOWN_OPTION at «multilien»
--> mlv has no option 'multilien' in FORMAT_OPTIONS for this format.
--> Did you mean `multiLine`?

COPY INTO p FROM 'Files/bare.csv' WITH (CREDENTIAL (AWS_SECRET_KEY 'hunter2')) FILEFORMAT = CSV
--> error COPY_INTO_SYNTAX_ERROR.CREDENTIAL_SYNTAX at «(»
--> Write WITH (CREDENTIAL name), or WITH (CREDENTIAL (AWS_ACCESS_KEY = '...', AWS_SECRET_KEY = '...')).

-- A row may leave off its last fields, but not be cut short or broken in two.
--! put Files/short/ok.csv "id,code,day\n8,a\n9,b,2026-03-01\n"
COPY INTO p FROM 'Files/short/ok.csv' FILEFORMAT = CSV FORMAT_OPTIONS (header = true)
--> notice: Ended early, so NULL in the last columns: 1 row. 'mode' = 'FAILFAST' refuses such rows.
--> notice: The files have no `origin`, so the new rows are NULL there.
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 2 | 2 | 0
--> Loaded 2 rows from 1 file into dbo.p

--! put Files/short/cut.csv "id,code,day\n9,b,2026-03-01\n8,a"
COPY INTO p FROM 'Files/short/cut.csv' FILEFORMAT = CSV FORMAT_OPTIONS (header = true)
--> error MALFORMED_RECORD_IN_PARSING at «'Files/short/cut.csv'»
--> Files/short/cut.csv, line 3: The row has 2 fields, where the first has 3.
--> A value that holds the separator must be in quotes. If lines stand above the header, set 'skipRows'. In FORMAT_OPTIONS, 'mode' = 'PERMISSIVE' loads such rows with NULLs, and 'DROPMALFORMED' leaves them out.

--! put Files/short/broken.csv "code,origin,id\na,two\nlines,8\n"
COPY INTO p FROM 'Files/short/broken.csv' FILEFORMAT = CSV FORMAT_OPTIONS (header = true)
--> error MALFORMED_RECORD_IN_PARSING at «'Files/short/broken.csv'»
--> Files/short/broken.csv, line 2: The row has 2 fields, where the first has 3.
--> A value that holds the separator must be in quotes. If lines stand above the header, set 'skipRows'. In FORMAT_OPTIONS, 'mode' = 'PERMISSIVE' loads such rows with NULLs, and 'DROPMALFORMED' leaves them out.

--! put Files/odd/1.csv "x,at,day\n?,1.3.2026 8h05,2026-03-01\n"
--! put Files/odd/2.csv "other,names,here\nlots,2.3.2026 9h00,2026-03-02\n"
CREATE TABLE odd (x DOUBLE, at TIMESTAMP_NTZ);
COPY INTO odd FROM 'Files/odd' FILEFORMAT = CSV
FORMAT_OPTIONS (header = true, enforceSchema = true, nanValue = '?', positiveInf = 'lots', timestampNTZFormat = "d.M.yyyy H'h'mm",
  inferSchema = true, preferDate = false, maxCharsPerColumn = -1)
COPY_OPTIONS (mergeSchema = true);
SELECT * FROM odd ORDER BY at
--> Created table dbo.odd
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 2 | 2 | 0
--> Loaded 2 rows from 2 files into dbo.odd
--> x: double | at: timestamp_ntz | day: timestamp
--> NaN | 2026-03-01 08:05:00 | 2026-03-01 00:00:00
--> Infinity | 2026-03-02 09:00:00 | 2026-03-02 00:00:00

--! put Files/hollow.json "{\"a\": 1, \"b\": null, \"c\": {\"d\": []}}"
CREATE TABLE hollow;
COPY INTO hollow FROM 'Files/hollow.json' FILEFORMAT = JSON FORMAT_OPTIONS (dropFieldIfAllNull = true) COPY_OPTIONS (mergeSchema = true);
SELECT * FROM hollow
--> Created table dbo.hollow
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 1 | 1 | 0
--> Loaded 1 row from 1 file into dbo.hollow
--> a: bigint
--> 1

COPY INTO hollow FROM 'Files/hollow.json' FILEFORMAT = JSON FORMAT_OPTIONS (allowComments = true)
--> error MLV_INVALID_OPTION at «allowComments»
--> 'allowComments' takes only 'false' in mlv, not 'true'.

CREATE TABLE delta.`Files/odd` (id INT)
--> error DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION at «CREATE TABLE delta.`Files/odd`»
--> 'Files/odd' holds files already, and is not a Delta table.

SELECT collect_list(n) FILTER (WHERE json_array_length('[' || n || ']') = 1) AS json_numbers
FROM (SELECT explode(split('0 -0 10 0.5 -1.25 1e3 1E+3 1.5e-3 01 - 1. .5 +1 1e 1e+ 1.e3 1.2.3 1e3.0 1x', ' ')) AS n)
--> json_numbers: array<string>
--> [0, -0, 10, 0.5, -1.25, 1e3, 1E+3, 1.5e-3]
