-- In real-time.zip, the first statement finishes a rename that was cut short.
SELECT * FROM new_name
--> [2, "b"]

SELECT * FROM old_name
--> "TABLE_OR_VIEW_NOT_FOUND"

INSERT INTO new_name VALUES (3, 'c');
SELECT max(version), (SELECT count(*) FROM new_name VERSION AS OF 0) FROM (DESCRIBE HISTORY new_name)
--> [2, 2]

-- Both schedules' times have passed, and one has been claimed.
RUN DUE SCHEDULES
--> ["overdue", "Completed", null]

RUN DUE SCHEDULES;
SELECT * FROM fired ORDER BY schedule
--> ["claimed"]
--> ["overdue"]
