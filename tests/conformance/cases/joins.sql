-- Every kind of join, over NULL keys, duplicates and empty inputs.
-- section: Joins

-- case: inner
SELECT p.id, t.name FROM people p JOIN teams t ON p.team_id = t.id;

-- case: comma
SELECT s.id, p.name, t.name FROM sales s, teams t, people p
WHERE s.person_id = p.id AND p.team_id = t.id AND t.name = 'core';

-- case: text-key
SELECT a.id, b.id FROM words a JOIN words b ON a.w = b.w;

-- case: two-keys
-- shows: USING
SELECT a.id, b.id FROM people a JOIN people b USING (team_id, age);

-- case: mixed-type-key
SELECT n.id, p.id FROM nums n JOIN people p ON n.d = p.pay OR n.x = p.score;

-- case: null-safe-key
SELECT p.id, t.name FROM people p JOIN teams t ON p.team_id IS NOT DISTINCT FROM t.id;

-- case: left
SELECT p.id, t.name FROM people p LEFT JOIN teams t ON p.team_id = t.id;

-- case: left-with-on-filters
SELECT p.id, t.name FROM people p
LEFT JOIN teams t ON p.team_id = t.id AND p.active AND t.budget > 300;

-- case: left-then-where-null
SELECT p.id FROM people p LEFT JOIN teams t ON p.team_id = t.id WHERE t.budget IS NULL;

-- case: left-with-constant
SELECT p.id, t.one, t.b FROM people p
LEFT JOIN (SELECT id, 1 AS one, coalesce(budget, 0) AS b FROM teams) t ON p.team_id = t.id;

-- case: left-to-empty
SELECT p.id, v.w FROM people p LEFT JOIN vacant v ON p.id = v.id;

-- case: left-of-nested-inner
SELECT t.name, s.id FROM teams t
LEFT JOIN (people p JOIN sales s ON s.person_id = p.id AND s.qty = 9) ON p.team_id = t.id;

-- case: right
SELECT p.id, t.name FROM people p RIGHT JOIN teams t ON p.team_id = t.id AND p.age > 10;

-- case: full
SELECT p.id, t.name FROM people p FULL JOIN teams t ON p.team_id = t.id;

-- case: full-using
-- shows: USING
SELECT id, p.name, t.name FROM (FROM people WHERE active) p FULL JOIN teams t USING (id);

-- case: full-non-equi
SELECT p.id, t.name FROM people p FULL JOIN teams t ON p.pay > t.budget + 300;

-- case: cross
-- shows: CROSS JOIN
SELECT p.id, t.name FROM people p CROSS JOIN teams t;

-- case: non-equi
SELECT p.id, t.name FROM people p JOIN teams t ON p.pay < t.budget AND p.team_id <> t.id;

-- case: semi
SELECT p.id FROM people p SEMI JOIN sales s ON s.person_id = p.id AND s.qty > p.team_id;

-- case: anti
SELECT p.id FROM people p ANTI JOIN teams t ON p.team_id = t.id;

-- case: values
SELECT p.id, v.label
FROM people p JOIN (VALUES (1, 'one'), (2, NULL), (NULL, 'none')) v(k, label) ON p.team_id = v.k;

-- case: filter-stays-above-limit
SELECT p.id
FROM (SELECT id, team_id FROM people ORDER BY id LIMIT 3) p JOIN teams t ON p.team_id = t.id
WHERE t.id = 2;
