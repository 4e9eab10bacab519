-- Select lists and conditional expressions.
-- section: Queries

-- case: repeated-and-reordered
-- shows: SELECT
SELECT name, id, name AS again, id AS "Odd ""name""" FROM people;

-- case: constants
-- shows: SELECT
SELECT id, 1 AS i, 2.50 AS d, 1e0 AS f, 'x' AS t, true AS b, NULL AS n FROM teams;

-- case: no-columns-read
-- shows: SELECT
SELECT 1 AS one FROM people;

-- case: predicates-as-values
SELECT id, age > 30, active AND age > 30, active OR age > 30, active IS TRUE FROM people;

-- case: case
SELECT id, CASE WHEN age < 18 THEN 'minor' WHEN age < 60 THEN name END,
    CASE team_id WHEN 1 THEN pay ELSE 0 END FROM people;

-- case: coalesce-nullif
SELECT id, coalesce(age, team_id, -1), nullif(name, 'ada'), coalesce(pay, 0.001) FROM people;

-- case: greatest-least
SELECT id, greatest(a, b), least(a, b, 1) FROM nums;

-- case: nested
SELECT id, y * y FROM (SELECT id, z + 1 AS y FROM (SELECT id, a - b AS z FROM nums)) WHERE y <> 6;

-- case: values-alone
-- shows: VALUES
SELECT * FROM (VALUES (1, 'a', 1.5, DATE '2024-02-29'), (NULL, NULL, 20.25, NULL), (1, 'a', 1.5, NULL)) v(i, t, d, dt)
WHERE EXISTS (FROM teams);

-- case: values-of-expressions
-- shows: VALUES
SELECT id, v.* FROM teams, (VALUES (1 + 1, 'it''s' || '\'), (9223372036854775807, '')) v(n, t);

-- case: odd-aliases
-- shows: SELECT
SELECT "select", "a b", "1", "é""", "?", "$1"
FROM (SELECT id "select", age "a b", pay "1", name "é""", born "?", seen "$1" FROM people ORDER BY id LIMIT 5) "from";

-- case: odd-columns
-- shows: SELECT
SELECT "group", "Mixed Case", "a""b", "ü.{0}", "true", "false", c0, t1 FROM oddities WHERE "group" > 0;

-- case: columns-called-true-and-false
-- shows: SELECT
SELECT a."group", b."a""b", count(*) FROM oddities a, oddities b
WHERE a.c0 > 0 AND (a.c0 * a.t1 > 5 OR a.t1 IS NULL) AND EXISTS (FROM oddities WHERE t1 > b.c0) GROUP BY ALL;
