-- IN, EXISTS, scalar, correlated and lateral subqueries.
-- section: Subqueries

-- case: in
-- shows: IN
SELECT id FROM people WHERE team_id IN (SELECT id FROM teams);

-- case: not-in-with-null
-- shows: IN
SELECT id FROM people WHERE team_id NOT IN (SELECT id FROM teams);

-- case: not-in-without-null
-- shows: IN
SELECT id FROM people WHERE team_id NOT IN (SELECT id FROM teams WHERE id > 1);

-- case: not-in-empty
-- shows: IN
SELECT id FROM people WHERE team_id NOT IN (SELECT id FROM vacant);

-- case: not-in-correlated
-- shows: IN
SELECT id FROM people p
WHERE p.id NOT IN (SELECT qty FROM sales s WHERE s.person_id = p.team_id AND s.id < 30);

-- case: exists
-- shows: EXISTS
SELECT id FROM people p WHERE EXISTS (FROM sales s WHERE s.person_id = p.id AND s.qty > p.age);

-- case: not-exists
-- shows: EXISTS
SELECT name FROM teams t WHERE NOT EXISTS (FROM people p WHERE p.team_id = t.id);

-- case: exists-uncorrelated
-- shows: EXISTS
SELECT id, EXISTS (FROM vacant), EXISTS (FROM teams) FROM people;

-- case: mark-in-select-list
-- shows: IN
SELECT id, team_id IN (SELECT id FROM teams) AS a,
    team_id IN (SELECT id FROM teams WHERE id < 3) AS b FROM people;

-- case: mark-under-or
-- shows: EXISTS
SELECT id FROM people p
WHERE age > 60 OR EXISTS (FROM teams t WHERE t.id = p.team_id AND budget > 500);

-- case: mark-on-two-columns
-- shows: IN on several columns
SELECT id, (team_id, id) IN (SELECT id, parent_id + 2 FROM teams) AS found FROM people;

-- case: any-all
-- shows: ANY, ALL
SELECT id, pay > ANY (SELECT budget FROM teams) AS a, age >= ALL (SELECT qty FROM sales) AS b
FROM people;

-- case: scalar
-- shows: scalar subquery
SELECT id FROM people WHERE age > (SELECT avg(age) FROM people);

-- case: scalar-no-row
-- shows: scalar subquery
SELECT id, (SELECT w FROM vacant) AS w FROM teams;

-- case: scalar-too-many-rows
-- shows: scalar subquery
-- error: more than one row
SELECT id, (SELECT name FROM teams) FROM people;

-- case: scalar-correlated
-- shows: scalar subquery
SELECT id, (SELECT t.name FROM teams t WHERE t.id = p.team_id) AS team FROM people p;

-- case: scalar-correlated-too-many-rows
-- shows: scalar subquery
-- error: more than one row
SELECT id, (SELECT p.name FROM people p WHERE p.team_id = t.id) FROM teams t;

-- case: correlated-count
-- shows: scalar subquery
SELECT name, (SELECT count(*) FROM people p WHERE p.team_id = t.id) AS n FROM teams t;

-- case: correlated-count-is-zero
SELECT name FROM teams t WHERE (SELECT count(*) FROM people p WHERE p.team_id = t.id) = 0;

-- case: correlated-aggregate
-- shows: scalar subquery
SELECT id FROM sales s WHERE price > (SELECT 1.5 * avg(price) FROM sales o WHERE o.item = s.item);

-- case: correlated-non-equi
-- shows: scalar subquery
SELECT id, (SELECT sum(o.pay) FROM people o WHERE o.age < p.age) AS below FROM people p;

-- case: correlated-on-null
-- shows: scalar subquery
SELECT id, (SELECT count(*) FROM teams t WHERE t.id = p.team_id OR p.team_id IS NULL) AS n
FROM people p;

-- case: two-levels
-- shows: EXISTS
SELECT name FROM teams t
WHERE EXISTS (FROM people p WHERE p.team_id = t.id AND EXISTS (FROM sales s WHERE s.person_id = p.id
    AND s.price * 50 > t.budget));

-- case: lateral-top-n
-- shows: LATERAL
SELECT p.id, s.id
FROM people p,
    LATERAL (SELECT id FROM sales WHERE person_id = p.id ORDER BY price DESC, id LIMIT 2) s;

-- case: lateral-left
-- shows: LATERAL
SELECT t.name, p.id FROM teams t
LEFT JOIN LATERAL (SELECT id FROM people WHERE team_id = t.id AND active) p ON true;

-- case: any-of-each-comparison
-- shows: ANY
SELECT id,
    team_id = ANY (SELECT id FROM teams WHERE id IN (2, 3)),
    team_id <> ANY (SELECT id FROM teams WHERE id IN (2, 3)),
    team_id < ANY (SELECT id FROM teams WHERE id IN (2, 3)),
    team_id <= ANY (SELECT id FROM teams WHERE id IN (2, 3)),
    team_id > ANY (SELECT id FROM teams WHERE id IN (2, 3)),
    team_id >= ANY (SELECT id FROM teams WHERE id IN (2, 3))
FROM people p;

-- case: all-with-null
-- shows: ALL
SELECT id,
    team_id = ALL (SELECT id FROM teams),
    team_id <> ALL (SELECT id FROM teams),
    team_id < ALL (SELECT id FROM teams),
    team_id <= ALL (SELECT id FROM teams),
    team_id > ALL (SELECT id FROM teams),
    team_id >= ALL (SELECT id FROM teams)
FROM people p;

-- case: any-all-of-one-value
-- shows: ANY, ALL
SELECT id,
    team_id <> ANY (SELECT team_id FROM people WHERE id < 3),
    team_id = ALL (SELECT team_id FROM people WHERE id < 3)
FROM people p;

-- case: any-all-of-none
-- shows: ANY, ALL
SELECT id,
    team_id < ANY (SELECT id FROM vacant),
    team_id <> ANY (SELECT id FROM vacant),
    team_id >= ALL (SELECT id FROM vacant)
FROM people p;

-- case: any-all-of-only-nulls
-- shows: ANY, ALL
SELECT id,
    team_id < ANY (SELECT id FROM teams WHERE id IS NULL),
    team_id <> ANY (SELECT id FROM teams WHERE id IS NULL),
    team_id >= ALL (SELECT id FROM teams WHERE id IS NULL)
FROM people p;

-- case: any-all-of-text
-- shows: ANY, ALL
SELECT id,
    name < ANY (SELECT w FROM words WHERE id < 4),
    name > ALL (SELECT w FROM words WHERE id < 4)
FROM people p;

-- case: any-all-correlated
-- shows: ANY, ALL
SELECT id,
    id < ANY (SELECT qty FROM sales WHERE person_id = p.team_id AND id < 40),
    id <= ALL (SELECT qty FROM sales WHERE person_id = p.team_id AND id < 40)
FROM people p;

-- case: any-all-correlated-by-range
-- shows: ANY, ALL
SELECT id,
    pay < ANY (SELECT o.pay FROM people o WHERE o.id < p.id),
    pay >= ALL (SELECT o.pay FROM people o WHERE o.id < p.id)
FROM people p;

-- case: all-in-where
-- shows: ALL
SELECT id FROM people p WHERE age >= ALL (SELECT age FROM people WHERE team_id = p.team_id);

-- case: rows-in-rows-without-null
-- shows: IN on several columns
SELECT id, (team_id, age) IN (SELECT team_id, age FROM people WHERE id < 3) AS found FROM people;

-- case: rows-not-in-rows
-- shows: IN on several columns
SELECT id FROM people WHERE (team_id, name) NOT IN (SELECT team_id, name FROM people WHERE id IN (1, 3));

-- case: rows-in-none
-- shows: IN on several columns
SELECT id, (team_id, name) IN (FROM vacant) AS found FROM people;

-- case: rows-in-where
-- shows: IN on several columns
SELECT id FROM sales WHERE (item, price) IN (SELECT item, max(price) FROM sales GROUP BY item);

-- case: scalar-of-one-row
-- shows: scalar subquery
SELECT id, (SELECT name FROM teams WHERE id = 3) AS name FROM people;

-- case: scalar-duplicates-match-no-row
-- shows: scalar subquery
SELECT id, (SELECT p.name FROM people p WHERE p.team_id = t.id) AS name FROM teams t WHERE id > 2 OR id IS NULL;

-- case: scalar-equal-rows-are-too-many
-- shows: scalar subquery
-- error: more than one row
SELECT (SELECT p.age FROM people p WHERE p.team_id = t.id AND p.age = 36) FROM teams t;

-- case: scalar-by-range
-- shows: scalar subquery
SELECT id, (SELECT t.name FROM teams t WHERE t.id > p.team_id AND t.id < p.team_id + 2) AS name FROM people p;

-- case: scalar-by-range-too-many-rows
-- shows: scalar subquery
-- error: more than one row
SELECT id, (SELECT t.name FROM teams t WHERE t.id > p.team_id) FROM people p;

-- case: scalar-in-where-too-many-rows
-- shows: scalar subquery
-- error: more than one row
SELECT id FROM teams t WHERE (SELECT p.id FROM people p WHERE p.team_id = t.id) > 7;

-- case: scalar-top-1
-- shows: scalar subquery
SELECT id, (SELECT item FROM sales WHERE person_id = p.id ORDER BY price DESC, id LIMIT 1) AS item FROM people p;

-- case: scalar-in-join-condition
-- shows: scalar subquery
SELECT p.id, t.name FROM people p JOIN teams t ON t.id = (SELECT parent_id FROM teams WHERE id = p.team_id);

-- case: exists-under-aggregate
-- shows: EXISTS
SELECT team_id, count(*) FILTER (EXISTS (FROM sales WHERE person_id = p.id AND qty = 9))
FROM people p GROUP BY team_id;

-- case: exists-of-union
-- shows: EXISTS
SELECT id FROM people p
WHERE EXISTS (SELECT 1 FROM teams WHERE id = p.id + 2 UNION SELECT 1 FROM nums WHERE a = p.age);

-- case: lateral-aggregate
-- shows: LATERAL
SELECT p.id, s.* FROM people p, LATERAL (SELECT count(*), max(price) FROM sales WHERE qty > p.age) s;

-- case: lateral-expressions
-- shows: LATERAL
SELECT id, twice, more FROM people, LATERAL (SELECT age * 2 AS twice), LATERAL (SELECT twice + id AS more);

-- case: lateral-window
-- shows: LATERAL
SELECT t.name, p.* FROM teams t,
    LATERAL (SELECT id, rank() OVER (ORDER BY age) FROM people WHERE team_id <= t.id) p;

-- case: lateral-except-all
-- shows: LATERAL
SELECT t.name, x FROM teams t,
    LATERAL (SELECT team_id AS x FROM people EXCEPT ALL SELECT team_id FROM people WHERE id <= t.id);
