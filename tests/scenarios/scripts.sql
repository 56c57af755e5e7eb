CREATE TABLE t (id INT, total INT);
BEGIN
  DECLARE total INT DEFAULT 0;
  DECLARE word = 'none';
  FOR r AS SELECT id, named_struct('twice', id * 2) AS s FROM range(4) DO
    IF r.id = 0 THEN SET word = 'zero';
    ELSEIF CASE WHEN id % 2 = 1 THEN true END THEN SET total = total + r.s.twice;
    ELSE SET VAR total = total + 100, word = word || '!';
    END IF;
  END FOR;
  SELECT total, word;
END;
SELECT step, depth, statement, input, output FROM sys.steps
--> Created table dbo.t
--> total: int | word: string
--> 108 | zero!
--> Ran a script of 15 steps
--> step: bigint | depth: bigint | statement: string | input: string | output: string
--> 1 | 0 | DECLARE total INT DEFAULT 0 | '' | total = 0
--> 2 | 0 | DECLARE word = 'none' | '' | word = none
--> 3 | 0 | FOR r AS SELECT id, named_struct('twice', id * 2) AS s FROM range(4) | '' | 4 rows
--> 4 | 1 | IF r.id = 0 | id = 0 | true: THEN is taken
--> 5 | 2 | SET word = 'zero' | word = none | word = zero
--> 6 | 1 | IF r.id = 0 | id = 1 | false: ELSEIF is tried
--> 7 | 1 | ELSEIF CASE WHEN id % 2 = 1 THEN true END | id = 1 | true: THEN is taken
--> 8 | 2 | SET total = total + r.s.twice | total = 0, s = {2} | total = 2
--> 9 | 1 | IF r.id = 0 | id = 2 | false: ELSEIF is tried
--> 10 | 1 | ELSEIF CASE WHEN id % 2 = 1 THEN true END | id = 2 | NULL: ELSE is taken
--> 11 | 2 | SET VAR total = total + 100, word = word || '!' | total = 2, word = zero | total = 102, word = zero!
--> 12 | 1 | IF r.id = 0 | id = 3 | false: ELSEIF is tried
--> 13 | 1 | ELSEIF CASE WHEN id % 2 = 1 THEN true END | id = 3 | true: THEN is taken
--> 14 | 2 | SET total = total + r.s.twice | total = 102, s = {6} | total = 108
--> 15 | 0 | SELECT total, word | total = 108, word = zero! | total = 108, word = zero!

INSERT INTO t VALUES (1, 10), (2, 20);
outer_block: BEGIN
  DECLARE total, n BIGINT;
  DECLARE name STRING DEFAULT 't';
  SET (total, n) = (SELECT sum(total), count(*) FROM IDENTIFIER('dbo.' || name));
  BEGIN
    DECLARE n DATE DEFAULT '2026-03-01';
    UPDATE t SET total = total + outer_block.n WHERE id = 1;
    SELECT id, total, outer_block.total AS all_of_them, n FROM t ORDER BY id;
  END;
END outer_block;
SELECT total FROM t ORDER BY id
--> Inserted 2 rows into dbo.t
--> id: int | total: int | all_of_them: bigint | n: date
--> 1 | 12 | 30 | 2026-03-01
--> 2 | 20 | 30 | 2026-03-01
--> Ran a script of 6 steps
--> total: int
--> 12
--> 20

SELECT name
--> error UNRESOLVED_COLUMN.WITHOUT_SUGGESTION at «name»
--> There is no column `name`.

DECLARE VARIABLE least_total = 15;
BEGIN SET least_total = least_total + 1; END;
SET VAR session.least_total = least_total + 1;
SELECT id, least_total FROM t WHERE total > least_total
--> Declared least_total
--> Ran a script of 1 step
--> Set session.least_total
--> id: int | least_total: int
--> 2 | 17

DECLARE least_total INT
--> error VARIABLE_ALREADY_EXISTS at «least_total»
--> There is already a variable `least_total`. Write DECLARE OR REPLACE.

SET VAR least_total = 'many'
--> error CAST_INVALID_INPUT at «least_total»
--> This value cannot be read as INT.

SET VAR least_totl = 1
--> error UNRESOLVED_VARIABLE at «least_totl»
--> There is no variable least_totl.
--> Did you mean `least_total`?

CREATE VIEW v AS SELECT least_total
--> error UNRESOLVED_COLUMN.WITHOUT_SUGGESTION at «least_total»
--> There is no column `least_total`.

DECLARE which = 't';
CREATE MATERIALIZED LAKE VIEW v AS SELECT * FROM IDENTIFIER(which)
--> Declared which
--> error UNSUPPORTED_FEATURE.PARAMETER_MARKER_IN_UNEXPECTED_STATEMENT at «which»
--> A view's definition cannot hold a parameter or a variable.

BEGIN INSERT INTO t VALUES (3, 30); IF false THEN SELEC 1; END IF; END
--> error PARSE_SYNTAX_ERROR at «SELEC»
--> Syntax error at or near 'SELEC': expected a statement.
--> Did you mean `SELECT`?

BEGIN INSERT INTO t VALUES (3, 30); SELECT nope FROM t; INSERT INTO t VALUES (4, 40); END
--> error UNRESOLVED_COLUMN.WITH_SUGGESTION at «nope»
--> There is no column `nope`.
--> The columns are `id`, `total`.

SELECT max(id) FROM t;
SELECT trigger, status, error FROM sys.runs LIMIT 1
--> max(id): int
--> 3
--> trigger: string | status: string | error: string
--> Script | Failed | [UNRESOLVED_COLUMN.WITH_SUGGESTION] There is no column `nope`.

BEGIN SELECT 1 END
--> error PARSE_SYNTAX_ERROR at «BEGIN»
--> This BEGIN has no END.
--> In a script each statement ends with a semicolon, the last one too.

BEGIN IF true THEN SELECT 1; END; END
--> error PARSE_SYNTAX_ERROR at «»
--> Syntax error at the end of the statement: expected `IF`.

BEGIN IF 1 THEN SELECT 1; END IF; END
--> error INVALID_BOOLEAN_STATEMENT at «1»
--> A condition must be true or false, and this is INT.

BEGIN DECLARE a INT; SET (a) = (SELECT id FROM t); END
--> error ROW_SUBQUERY_TOO_MANY_ROWS at «SELECT id FROM t»
--> This query must give one row, and gives more.

BEGIN WHILE true DO SELECT 1; END WHILE; END
--> error MLV_UNSUPPORTED at «WHILE»
--> mlv does not support WHILE in a script.
--> It has BEGIN, DECLARE, SET, IF and FOR.

IF true THEN SELECT 1; END IF
--> error PARSE_SYNTAX_ERROR at «IF»
--> Syntax error at or near 'IF': expected a statement.
--> IF and FOR belong in a script, between BEGIN and END.

BEGIN TRANSACTION
--> error MLV_UNSUPPORTED at «BEGIN»
--> mlv does not support transactions.
--> Each statement commits by itself. A script is BEGIN, statements, then END.

COMMIT
--> error MLV_UNSUPPORTED at «COMMIT»
--> mlv does not support COMMIT.

BEGIN END;
BEGIN SET spark.sql.session.timeZone = Asia/Tokyo; IF NULL THEN SELECT 1; ELSE SELECT current_timezone(); END IF; END
--> Ran a script of 0 steps
--> current_timezone(): string
--> Asia/Tokyo
--> Ran a script of 3 steps

BEGIN DECLARE api_token = 'hunter2'; SET fs.azure.account.key.x = hunter2; SELECT api_token AS copy; END;
SELECT statement, input, output FROM sys.steps LIMIT 3
--> copy: string
--> hunter2
--> Ran a script of 3 steps
--> statement: string | input: string | output: string
--> DECLARE api_token *** | '' | api_token = ***
--> SET fs.azure.account.key.x *** | '' | Set fs.azure.account.key.x
--> SELECT api_token AS copy | api_token = *** | copy = ***

SET mlv.run.timeout = 1 second;
BEGIN SELECT count(*) FROM range(100000000000) WHERE xxhash64(id) = 0; END
--> Set mlv.run.timeout
--> error MLV_RUN_TIMEOUT at «SELECT count(*) FROM range(100000000000) WHERE xxhash64(id) = 0»
--> The run timed out after 1 s.
--> Give it longer with SET mlv.run.timeout, or with a schedule's TIMEOUT.

SELECT status, error FROM sys.runs LIMIT 1
--> status: string | error: string
--> Failed | [MLV_RUN_TIMEOUT] The run timed out after 1 s.

CANCEL RUN 'zzz'
--> error MLV_RUN_NOT_FOUND at «'zzz'»
--> No run's id starts with 'zzz'. sys.runs lists them.

ADVANCE CLOCK BY INTERVAL 1 DAY
--> error MLV_REAL_CLOCK at «ADVANCE CLOCK BY INTERVAL 1 DAY»
--> This lake is on real time, which cannot be moved.
--> `mlv simulate` tries its schedules on a copy in memory. In the playground, a new lake is simulated.
