--! put Files/in/1.csv "id,day,price\n1,2026-01-01,1.5\n"
--! put Files/in/_SUCCESS "x"
--! put Files/in/older/0.csv "id\n0\n"
COPY INTO t FROM 'Files/in' FILEFORMAT = CSV

CREATE TABLE t; SELECT * FROM t

COPY INTO t FROM 'Files/in' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')

COPY INTO t FROM 'Files/in' FILEFORMAT = CSV FORMAT_OPTIONS (header = true, inferSchema = true) COPY_OPTIONS ('mergeSchema' = 'true');
SELECT * FROM t

-- Each file loads once, under any spelling of its path, and a changed one is named.
--! reopen
--! put Files/in/1.csv "id,day,price\n1,2026-01-01,1.75\n"
--! put Files/in/2.csv "PRICE;ID\n2.5;2\n"
COPY INTO t FROM './files//in/*.csv' FILEFORMAT = csv FORMAT_OPTIONS ('header' = 'true'); SELECT * FROM t ORDER BY id

COPY INTO t FROM 'Files/in/2.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')

COPY INTO t FROM 'Files/in' FILEFORMAT = CSV FILES = ('1.csv') FORMAT_OPTIONS ('header' = 'true') COPY_OPTIONS ('force' = 'true')

-- A replaced table starts afresh.
CREATE OR REPLACE TABLE t (key BIGINT, origin STRING);
COPY INTO t FROM (SELECT id::bigint key, 'shop' AS origin FROM 'Files/in') FILEFORMAT = CSV
FORMAT_OPTIONS ('header' = 'true', 'recursiveFileLookup' = 'true');
SELECT * FROM t ORDER BY key

COPY INTO t FROM 'Files/in' FILEFORMAT = CSV FORMAT_OPTIONS ('haeder' = 'true')

COPY INTO t FROM 'Files/in' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'yes')

COPY INTO t FROM 'Files/in' FILEFORMAT = JSON

COPY INTO t FROM 'Files/in' FILEFORMAT = PARQUET PATTERN = '1.*' COPY_OPTIONS ('force' = 'true')

COPY INTO t FROM 'Files/nothing' FILEFORMAT = CSV

COPY INTO t FROM 'Files/../_mlv' FILEFORMAT = CSV

COPY INTO t FROM 'Files/in' FILEFORMAT = CSV FILES = ('3.csv')
