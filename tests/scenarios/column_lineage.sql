CREATE TABLE t (a INT, b INT, list ARRAY<INT>, unused INT);
CREATE TABLE u (a INT, d INT);
CREATE MATERIALIZED LAKE VIEW joined AS SELECT t.a, u.a AS other, b + d AS total, 1 AS one FROM t JOIN u ON b = d;
SELECT * FROM sys.column_lineage ORDER BY column, source, source_column
--> Created table dbo.t
--> Created table dbo.u
--> Created materialized lake view dbo.joined with 0 rows
--> view: string | column: string | source: string | source_column: string | role: string
--> dbo.joined | NULL | dbo.t | b | rows
--> dbo.joined | NULL | dbo.u | d | rows
--> dbo.joined | a | dbo.t | a | copy
--> dbo.joined | other | dbo.u | a | copy
--> dbo.joined | total | dbo.t | b | computed
--> dbo.joined | total | dbo.u | d | computed

CREATE MATERIALIZED LAKE VIEW grouped AS SELECT a, sum(total) AS total FROM joined WHERE other > 0 GROUP BY a;
SELECT * FROM sys.column_lineage WHERE view = 'dbo.grouped' ORDER BY column, source, source_column
--> Created materialized lake view dbo.grouped with 0 rows
--> view: string | column: string | source: string | source_column: string | role: string
--> dbo.grouped | NULL | dbo.joined | a | rows
--> dbo.grouped | NULL | dbo.joined | other | rows
--> dbo.grouped | a | dbo.joined | a | copy
--> dbo.grouped | total | dbo.joined | total | computed

CREATE VIEW plain AS SELECT d + 1 AS e FROM u;
CREATE MATERIALIZED LAKE VIEW stacked AS SELECT a FROM t UNION ALL SELECT e FROM plain;
SELECT * FROM sys.column_lineage WHERE view = 'dbo.stacked' ORDER BY column, source, source_column
--> Created view dbo.plain
--> Created materialized lake view dbo.stacked with 0 rows
--> view: string | column: string | source: string | source_column: string | role: string
--> dbo.stacked | a | dbo.t | a | copy
--> dbo.stacked | a | dbo.u | d | computed

CREATE MATERIALIZED LAKE VIEW ranked AS
SELECT item, rank() OVER (PARTITION BY a ORDER BY b) AS place FROM t LATERAL VIEW explode(list) l AS item;
SELECT * FROM sys.column_lineage WHERE view = 'dbo.ranked' ORDER BY column, source, source_column
--> Created materialized lake view dbo.ranked with 0 rows
--> view: string | column: string | source: string | source_column: string | role: string
--> dbo.ranked | item | dbo.t | list | computed
--> dbo.ranked | place | dbo.t | a | computed
--> dbo.ranked | place | dbo.t | b | computed

CREATE MATERIALIZED LAKE VIEW matched AS SELECT a FROM t WHERE EXISTS (SELECT 1 FROM u WHERE d = b);
SELECT * FROM sys.column_lineage WHERE view = 'dbo.matched' ORDER BY column, source, source_column
--> Created materialized lake view dbo.matched with 0 rows
--> view: string | column: string | source: string | source_column: string | role: string
--> dbo.matched | NULL | dbo.t | b | rows
--> dbo.matched | NULL | dbo.u | d | rows
--> dbo.matched | a | dbo.t | a | copy

CREATE MATERIALIZED LAKE VIEW checked (CONSTRAINT drops CHECK (a > 0) ON MISMATCH DROP, CONSTRAINT fails CHECK (b > 0))
AS SELECT a, b FROM t;
SELECT * FROM sys.column_lineage WHERE view = 'dbo.checked' ORDER BY column, source, source_column
--> Created materialized lake view dbo.checked with 0 rows
--> view: string | column: string | source: string | source_column: string | role: string
--> dbo.checked | NULL | dbo.t | a | rows
--> dbo.checked | a | dbo.t | a | copy
--> dbo.checked | b | dbo.t | b | copy

DROP TABLE u;
SELECT DISTINCT view FROM sys.column_lineage ORDER BY view
--> notice: dbo.u is still read by dbo.joined, dbo.matched, dbo.plain, which will fail until it is back or they are redefined.
--> Dropped table dbo.u
--> view: string
--> dbo.checked
--> dbo.grouped
--> dbo.ranked
