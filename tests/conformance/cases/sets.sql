-- Set operations treat NULLs as equal, and the ALL forms count duplicates.
-- section: Queries

-- case: union-all
-- shows: UNION ALL
SELECT id, name FROM people UNION ALL SELECT id, name FROM teams UNION ALL FROM vacant;

-- case: union
-- shows: UNION
SELECT item FROM sales UNION SELECT w FROM words;

-- case: union-widens-types
-- shows: UNION
SELECT pay FROM people UNION SELECT d FROM nums;

-- case: intersect
-- shows: INTERSECT
SELECT team_id FROM people INTERSECT SELECT id FROM teams;

-- case: intersect-all
-- shows: INTERSECT ALL
SELECT team_id FROM people INTERSECT ALL SELECT parent_id FROM teams;

-- case: except
-- shows: EXCEPT
SELECT team_id FROM people EXCEPT SELECT id FROM teams;

-- case: except-all
-- shows: EXCEPT ALL
SELECT team_id FROM people EXCEPT ALL SELECT id FROM teams;

-- case: nested
-- shows: EXCEPT
SELECT id FROM people EXCEPT (SELECT id FROM teams UNION SELECT qty FROM sales WHERE qty > 6);

-- case: limited-branches
-- shows: UNION ALL
(SELECT id FROM people ORDER BY id LIMIT 2)
UNION ALL (SELECT id FROM sales ORDER BY id DESC LIMIT 2) ORDER BY id LIMIT 3;

-- case: column-unused-above
SELECT count(*) FROM (SELECT team_id, age FROM people UNION SELECT person_id, qty FROM sales)
WHERE team_id = 1;

-- case: union-by-name
-- shows: UNION
SELECT id, name FROM teams UNION BY NAME SELECT age, name FROM people;

-- case: intersect-rows
-- shows: INTERSECT
SELECT person_id, item FROM sales WHERE id < 20 INTERSECT SELECT person_id, item FROM sales WHERE id > 95;

-- case: except-text
-- shows: EXCEPT
SELECT w FROM words EXCEPT SELECT w FROM words WHERE id IN (2, 7);

-- case: intersect-all-rows
-- shows: INTERSECT ALL
SELECT person_id, item FROM sales WHERE id < 75 INTERSECT ALL SELECT person_id, item FROM sales WHERE qty > 4;

-- case: except-all-rows
-- shows: EXCEPT ALL
SELECT item, qty > 4 FROM sales EXCEPT ALL SELECT item, price > 5 FROM sales WHERE id > 20;

-- case: except-all-twice
-- shows: EXCEPT ALL
SELECT qty FROM sales EXCEPT ALL SELECT team_id FROM people EXCEPT ALL SELECT parent_id FROM teams;

-- case: all-of-constants
-- shows: INTERSECT ALL, EXCEPT ALL
SELECT count(*) FROM (SELECT 1 FROM sales INTERSECT ALL (SELECT 1 FROM people EXCEPT ALL SELECT 1 FROM teams));

-- case: all-of-one-column-twice
-- shows: EXCEPT ALL
SELECT team_id, team_id AS again FROM people EXCEPT ALL SELECT id, parent_id + 1 FROM teams;

-- case: empty-sides
-- shows: INTERSECT ALL, EXCEPT ALL
(SELECT team_id FROM people EXCEPT ALL SELECT id FROM vacant)
UNION ALL (SELECT id FROM vacant INTERSECT ALL SELECT id FROM people);
