-- IN, EXISTS, scalar, correlated and lateral subqueries.

-- case: in
SELECT id FROM people WHERE team_id IN (SELECT id FROM teams);

-- case: not-in-with-null
SELECT id FROM people WHERE team_id NOT IN (SELECT id FROM teams);

-- case: not-in-without-null
SELECT id FROM people WHERE team_id NOT IN (SELECT id FROM teams WHERE id > 1);

-- case: not-in-empty
SELECT id FROM people WHERE team_id NOT IN (SELECT id FROM vacant);

-- case: not-in-correlated
SELECT id FROM people p
WHERE p.id NOT IN (SELECT qty FROM sales s WHERE s.person_id = p.team_id AND s.id < 30);

-- case: exists
SELECT id FROM people p WHERE EXISTS (FROM sales s WHERE s.person_id = p.id AND s.qty > p.age);

-- case: not-exists
SELECT name FROM teams t WHERE NOT EXISTS (FROM people p WHERE p.team_id = t.id);

-- case: exists-uncorrelated
SELECT id, EXISTS (FROM vacant), EXISTS (FROM teams) FROM people;

-- case: mark-in-select-list
SELECT id, team_id IN (SELECT id FROM teams) AS a,
    team_id IN (SELECT id FROM teams WHERE id < 3) AS b FROM people;

-- case: mark-under-or
SELECT id FROM people p
WHERE age > 60 OR EXISTS (FROM teams t WHERE t.id = p.team_id AND budget > 500);

-- case: mark-on-two-columns
SELECT id, (team_id, id) IN (SELECT id, parent_id + 2 FROM teams) AS found FROM people;

-- case: any-all
SELECT id, pay > ANY (SELECT budget FROM teams) AS a, age >= ALL (SELECT qty FROM sales) AS b
FROM people;

-- case: scalar
SELECT id FROM people WHERE age > (SELECT avg(age) FROM people);

-- case: scalar-no-row
SELECT id, (SELECT w FROM vacant) AS w FROM teams;

-- case: scalar-too-many-rows
-- error: more than one row
SELECT id, (SELECT name FROM teams) FROM people;

-- case: scalar-correlated
SELECT id, (SELECT t.name FROM teams t WHERE t.id = p.team_id) AS team FROM people p;

-- case: scalar-correlated-too-many-rows
-- error: more than one row
SELECT id, (SELECT p.name FROM people p WHERE p.team_id = t.id) FROM teams t;

-- case: correlated-count
SELECT name, (SELECT count(*) FROM people p WHERE p.team_id = t.id) AS n FROM teams t;

-- case: correlated-count-is-zero
SELECT name FROM teams t WHERE (SELECT count(*) FROM people p WHERE p.team_id = t.id) = 0;

-- case: correlated-aggregate
SELECT id FROM sales s WHERE price > (SELECT 1.5 * avg(price) FROM sales o WHERE o.item = s.item);

-- case: correlated-non-equi
SELECT id, (SELECT sum(o.pay) FROM people o WHERE o.age < p.age) AS below FROM people p;

-- case: correlated-on-null
SELECT id, (SELECT count(*) FROM teams t WHERE t.id = p.team_id OR p.team_id IS NULL) AS n
FROM people p;

-- case: two-levels
SELECT name FROM teams t
WHERE EXISTS (FROM people p WHERE p.team_id = t.id AND EXISTS (FROM sales s WHERE s.person_id = p.id
    AND s.price * 50 > t.budget));

-- case: lateral-top-n
SELECT p.id, s.id
FROM people p,
    LATERAL (SELECT id FROM sales WHERE person_id = p.id ORDER BY price DESC, id LIMIT 2) s;

-- case: lateral-left
SELECT t.name, p.id FROM teams t
LEFT JOIN LATERAL (SELECT id FROM people WHERE team_id = t.id AND active) p ON true;
