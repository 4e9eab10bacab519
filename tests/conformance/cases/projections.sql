-- Select lists and conditional expressions.

-- case: repeated-and-reordered
SELECT name, id, name AS again, id AS "Odd ""name""" FROM people;

-- case: constants
SELECT id, 1 AS i, 2.50 AS d, 1e0 AS f, 'x' AS t, true AS b, NULL AS n FROM teams;

-- case: no-columns-read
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
