CREATE TABLE t (id INT, day DATE, seen TIMESTAMP, amount DECIMAL(8,2), note STRING)

--! put Files/spelt.csv "Id,Day,Seen,Amount,Note\n1.0,4 March 2026,4/13/2026 2:05 PM, 7 ,\"say \\\"hi\\\"\"\n2,\"Mar 5, 2026\",4/1/2026 09:30,,\n3,06.03.2026,2026-04-01T00:00:00+02:00,1,a\n"
COPY INTO t FROM 'Files/spelt.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true'); SELECT * FROM t ORDER BY id

--! put Files/german.csv "Umsatz, März;;\n\nid;amount;note\n4;1.234,5;NA\n"
COPY INTO t FROM 'Files/german.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')

COPY INTO t FROM 'Files/german.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true', 'locale' = 'de-DE', 'nullValue' = 'NA');
SELECT id, amount, note FROM t WHERE id = 4

-- A spreadsheet's serial number is not a year.
--! put Files/serial.csv "id,day\n5,45123\n"
COPY INTO t FROM 'Files/serial.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')

--! put Files/ambiguous.csv "id,day\n5,03/04/2026\n"
COPY INTO t FROM 'Files/ambiguous.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')

-- An open quote would swallow the rows below it.
--! put Files/open.csv "id,note\n5,\"a\nb\"\n6,\"open\n7,c\n"
COPY INTO t FROM 'Files/open.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')

--! put Files/ragged.csv "id,note\n10,a\n11\nx,c\n13,d,e\n"
COPY INTO t FROM 'Files/ragged.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')

CREATE TABLE u (id INT, note STRING);
COPY INTO u FROM 'Files/ragged.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true', 'mode' = 'DROPMALFORMED');
COPY INTO u FROM 'Files/ragged.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true', 'mode' = 'PERMISSIVE') COPY_OPTIONS ('force' = 'true');
SELECT * FROM u ORDER BY ALL

COPY INTO t FROM 'Files/ambiguous.csv' FILEFORMAT = CSV

-- With no columns to look for, a title could be a header.
--! put Files/titled.csv "Weekly visitors\nhall,visitors\nEast,310\n"
CREATE TABLE blank;
COPY INTO blank FROM 'Files/titled.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true') COPY_OPTIONS ('mergeSchema' = 'true')

--! put Files/odd/year=2026/a.csv "#made by hand\na||||A||flag||code\n1||2||3||TRUE||5f\n"
COPY INTO blank FROM 'Files/odd' FILEFORMAT = CSV
FORMAT_OPTIONS ('header' = 'true', 'sep' = '||', 'comment' = '#', 'inferSchema' = 'true') COPY_OPTIONS ('mergeSchema' = 'true');
SELECT * FROM blank
