CREATE TABLE t (id INT, day DATE, seen TIMESTAMP, amount DECIMAL(8,2), note STRING)
--> Created table dbo.t

--! put Files/spelt.csv "Id,Day,Seen,Amount,Note\n1.0,4 March 2026,4/13/2026 2:05 PM, 7 ,\"say \\\"hi\\\"\"\n2,\"Mar 5, 2026\",4/1/2026 09:30,,\n3,06.03.2026,2026-04-01T00:00:00+02:00,1,a\n"
COPY INTO t FROM 'Files/spelt.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true'); SELECT * FROM t ORDER BY id
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 3 | 3 | 0
--> Loaded 3 rows from 1 file into dbo.t
--> id: int | day: date | seen: timestamp | amount: decimal(8,2) | note: string
--> 1 | 2026-03-04 | 2026-04-13 14:05:00 | 7.00 | say "hi"
--> 2 | 2026-03-05 | 2026-04-01 09:30:00 | NULL | NULL
--> 3 | 2026-03-06 | 2026-03-31 22:00:00 | 1.00 | a

--! put Files/german.csv "Umsatz, März;;\n\nid;amount;note\n4;1.234,5;NA\n"
COPY INTO t FROM 'Files/german.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')
--> error MALFORMED_RECORD_IN_PARSING at «'Files/german.csv'»
--> Files/german.csv, line 4, column `amount`: '1.234,5' cannot be read as DECIMAL(8,2).
--> For 1.234,5 or 1,234.5 set 'locale' in FORMAT_OPTIONS; for a word that means NULL, 'nullValue'. 'mode' = 'PERMISSIVE' loads such rows with NULLs, and 'DROPMALFORMED' leaves them out.

COPY INTO t FROM 'Files/german.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true', 'locale' = 'de-DE', 'nullValue' = 'NA');
SELECT id, amount, note FROM t WHERE id = 4
--> notice: Files/german.csv: Skipped 1 line above the header.
--> notice: Databricks would need FORMAT_OPTIONS ('sep' = ';') to read these files so.
--> notice: The files have no `day`, `seen`, so the new rows are NULL there.
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 1 | 1 | 0
--> Loaded 1 row from 1 file into dbo.t
--> id: int | amount: decimal(8,2) | note: string
--> 4 | 1234.50 | NULL

--! put Files/report.csv "id, note, amount\n20, typed by hand, \"(1,234.50)\"\n21, b, −2\n22, c, 3.5-\n"
COPY INTO t FROM 'Files/report.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true');
SELECT id, note, amount FROM t WHERE id >= 20 ORDER BY id
--> notice: The files have no `day`, `seen`, so the new rows are NULL there.
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 3 | 3 | 0
--> Loaded 3 rows from 1 file into dbo.t
--> id: int | note: string | amount: decimal(8,2)
--> 20 | typed by hand | -1234.50
--> 21 | b | -2.00
--> 22 | c | -3.50

-- A thousand, or one and a bit?
--! put Files/comma.csv "id;amount\n23;1,234\n"
COPY INTO t FROM 'Files/comma.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')
--> error MALFORMED_RECORD_IN_PARSING at «'Files/comma.csv'»
--> Files/comma.csv, line 2, column `amount`: '1,234' cannot be read as DECIMAL(8,2).
--> For 1.234,5 or 1,234.5 set 'locale' in FORMAT_OPTIONS; for a word that means NULL, 'nullValue'. 'mode' = 'PERMISSIVE' loads such rows with NULLs, and 'DROPMALFORMED' leaves them out.

-- A spreadsheet's serial number is not a year.
--! put Files/serial.csv "id,day\n5,45123\n"
COPY INTO t FROM 'Files/serial.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')
--> error MALFORMED_RECORD_IN_PARSING at «'Files/serial.csv'»
--> Files/serial.csv, line 2, column `day`: '45123' cannot be read as DATE.
--> Give the pattern in FORMAT_OPTIONS, such as 'dateFormat' = 'dd/MM/yyyy'. 'mode' = 'PERMISSIVE' loads such rows with NULLs, and 'DROPMALFORMED' leaves them out.

--! put Files/ambiguous.csv "id,day\n5,03/04/2026\n"
COPY INTO t FROM 'Files/ambiguous.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')
--> error MLV_AMBIGUOUS_DATE at «'Files/ambiguous.csv'»
--> Files/ambiguous.csv, column `day`: Nothing shows whether dates such as '03/04/2026' put the day or the month first.
--> Give the pattern in FORMAT_OPTIONS, such as 'dateFormat' = 'dd/MM/yyyy'.

-- An open quote would swallow the rows below it.
--! put Files/open.csv "id,note\n5,\"a\nb\"\n6,\"open\n7,c\n"
COPY INTO t FROM 'Files/open.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')
--> error MALFORMED_RECORD_IN_PARSING at «'Files/open.csv'»
--> Files/open.csv, line 4: A quote is never closed.
--> A quote inside quotes must be doubled. If quotes are plain text here, set 'quote' = ''.

--! put Files/ragged.csv "id,note\n10,a\n11\nx,c\n13,d,e\n"
COPY INTO t FROM 'Files/ragged.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')
--> error MALFORMED_RECORD_IN_PARSING at «'Files/ragged.csv'»
--> Files/ragged.csv, line 3: The row has 1 field, where the first has 2.
--> A value that holds the separator must be in quotes. If lines stand above the header, set 'skipRows'. In FORMAT_OPTIONS, 'mode' = 'PERMISSIVE' loads such rows with NULLs, and 'DROPMALFORMED' leaves them out.

CREATE TABLE u (id INT, note STRING);
COPY INTO u FROM 'Files/ragged.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true', 'mode' = 'DROPMALFORMED');
COPY INTO u FROM 'Files/ragged.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true', 'mode' = 'PERMISSIVE') COPY_OPTIONS ('force' = 'true');
SELECT * FROM u ORDER BY ALL
--> notice: Left out: 3 malformed rows.
--> notice: Given NULLs or cut short: 3 malformed rows.
--> Created table dbo.u
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 1 | 1 | 0
--> Loaded 1 row from 1 file into dbo.u
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 4 | 4 | 0
--> Loaded 4 rows from 1 file into dbo.u
--> id: int | note: string
--> NULL | c
--> 10 | a
--> 10 | a
--> 11 | NULL
--> 13 | d

COPY INTO t FROM 'Files/ambiguous.csv' FILEFORMAT = CSV
--> error COPY_INTO_SCHEMA_MISMATCH_WITH_TARGET_TABLE at «t»
--> The files have `_c0`, `_c1`, which dbo.t lacks.
--> If the first line names the columns, add FORMAT_OPTIONS ('header' = 'true'). If not, write BY POSITION after the table's name.

-- With no columns to look for, a title could be a header.
--! put Files/titled.csv "Weekly visitors\nhall,visitors\nEast,310\n"
CREATE TABLE blank;
COPY INTO blank FROM 'Files/titled.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true') COPY_OPTIONS ('mergeSchema' = 'true')
--> Created table dbo.blank
--> error MLV_AMBIGUOUS_CSV at «'Files/titled.csv'»
--> Files/titled.csv: Its first line looks like a title, not like the rows below.
--> To pass over it, set 'skipRows' = '1' in FORMAT_OPTIONS; to keep it, 'skipRows' = '0'.

--! put Files/odd/year=2026/a.csv "#made by hand\na||||A||flag||code\n1||2||3||TRUE||5f\n"
COPY INTO blank FROM 'Files/odd' FILEFORMAT = CSV
FORMAT_OPTIONS ('header' = 'true', 'sep' = '||', 'comment' = '#', 'inferSchema' = 'true') COPY_OPTIONS ('mergeSchema' = 'true');
SELECT * FROM blank
--> num_affected_rows: bigint | num_inserted_rows: bigint | num_skipped_corrupt_files: bigint
--> 1 | 1 | 0
--> Loaded 1 row from 1 file into dbo.blank
--> a0: int | _c1: int | A2: int | flag: boolean | code: string | year: int
--> 1 | 2 | 3 | true | 5f | 2026
