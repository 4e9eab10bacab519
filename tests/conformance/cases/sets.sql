-- Set operations treat NULLs as equal, and the ALL forms count duplicates.

-- case: union-all
SELECT id, name FROM people UNION ALL SELECT id, name FROM teams UNION ALL FROM vacant;

-- case: union
SELECT item FROM sales UNION SELECT w FROM words;

-- case: union-widens-types
SELECT pay FROM people UNION SELECT d FROM nums;

-- case: intersect
SELECT team_id FROM people INTERSECT SELECT id FROM teams;

-- case: intersect-all
SELECT team_id FROM people INTERSECT ALL SELECT parent_id FROM teams;

-- case: except
SELECT team_id FROM people EXCEPT SELECT id FROM teams;

-- case: except-all
SELECT team_id FROM people EXCEPT ALL SELECT id FROM teams;

-- case: nested
SELECT id FROM people EXCEPT (SELECT id FROM teams UNION SELECT qty FROM sales WHERE qty > 6);

-- case: limited-branches
(SELECT id FROM people ORDER BY id LIMIT 2)
UNION ALL (SELECT id FROM sales ORDER BY id DESC LIMIT 2) ORDER BY id LIMIT 3;

-- case: column-unused-above
SELECT count(*) FROM (SELECT team_id, age FROM people UNION SELECT person_id, qty FROM sales)
WHERE team_id = 1;
