-- Subqueries and table functions that read the columns to their left.
-- section: Subqueries

-- case: values
-- shows: LATERAL
SELECT id, k, v FROM nums, LATERAL (VALUES ('a', a), ('b', b), ('sum', a + b)) AS t(k, v);

-- case: values-of-one-row
SELECT id, s FROM nums, LATERAL (VALUES (a + b)) AS t(s) WHERE s > 0;

-- case: values-with-a-condition
SELECT id, v FROM nums JOIN LATERAL (VALUES (a), (b)) AS t(v) ON v > id;

-- case: values-in-a-left-join
SELECT id, v FROM nums LEFT JOIN LATERAL (SELECT v FROM (VALUES (a), (b)) AS t(v) WHERE v > 5) ON true;

-- case: values-in-a-subquery
SELECT id, (SELECT max(v) FROM (VALUES (a), (b), (NULL)) AS t(v)) AS most FROM nums;

-- case: values-with-subqueries
SELECT * FROM (VALUES ('people', (SELECT count(*) FROM people)), ('teams', (SELECT count(*) FROM teams))) AS t(k, n);

-- case: values-behind-a-filter
SELECT id, v FROM (FROM extremes WHERE id > 3), LATERAL (VALUES (v + 5), (1)) AS t(w) WHERE w > 1;

-- case: unnest
-- shows: UNNEST
SELECT id, part FROM words, unnest(string_split(w, 'p')) AS t(part) WHERE id < 9;

-- case: unnest-with-ordinality
-- shows: UNNEST
SELECT id, v, n FROM nums, unnest([a, b]) WITH ORDINALITY AS t(v, n);

-- case: unnest-in-a-left-join
-- shows: UNNEST
SELECT id, v FROM nums LEFT JOIN unnest(range(b % 4)) AS t(v) ON true;

-- case: unnest-twice
SELECT id, v, g FROM nums, unnest([a % 3, b % 3]) AS t(v), range(v) AS u(g);

-- case: unnest-in-exists
SELECT id FROM words WHERE EXISTS (SELECT 1 FROM unnest(string_split(w, ' ')) AS t(part) WHERE part = 'ok');

-- case: series-of-integers
SELECT id, g FROM nums, generate_series(a, 0, -b) AS t(g) WHERE b <> 0;

-- case: series-of-months
SELECT id, g FROM people, generate_series(born, born + 70, INTERVAL 1 MONTH) AS t(g);

-- case: series-with-a-step-of-zero
-- error: interval.* cannot be 0
SELECT id, g FROM nums, range(0, 5, b) AS t(g);

-- case: series-between-subqueries
SELECT day::DATE AS day, count(id) AS n
FROM generate_series((SELECT min(sold) FROM sales), (SELECT max(sold) FROM sales WHERE person_id IN (SELECT id FROM people)), INTERVAL 9 DAY) AS t(day)
LEFT JOIN sales ON sold = day GROUP BY ALL;

-- case: top-two
-- shows: LATERAL
SELECT p.id, s.id AS sale FROM people p, LATERAL (SELECT id FROM sales WHERE person_id = p.id ORDER BY price DESC, id LIMIT 2) s;

-- case: left-join-with-an-offset
-- shows: LATERAL
SELECT p.id, s.id AS sale
FROM people p LEFT JOIN LATERAL (SELECT id FROM sales WHERE person_id = p.id ORDER BY id LIMIT 2 OFFSET 1) s ON true;

-- case: aggregate-of-no-rows
-- shows: LATERAL
SELECT t.id, n, most FROM teams t, LATERAL (SELECT count(*) AS n, max(age) AS most FROM people WHERE team_id = t.id);

-- case: chain
-- shows: LATERAL
SELECT t.id, p.id AS person, n
FROM teams t, LATERAL (SELECT id FROM people WHERE team_id = t.id) p,
     LATERAL (SELECT count(*) AS n FROM sales WHERE person_id = p.id AND qty > t.id);

-- case: union
SELECT t.id, u.x FROM teams t, LATERAL (SELECT age AS x FROM people WHERE team_id = t.id UNION SELECT t.parent_id) u;

-- case: window
SELECT t.id, u.id AS person, r
FROM teams t, LATERAL (SELECT id, rank() OVER (ORDER BY age) AS r FROM people WHERE team_id <= t.id) u;

-- case: outer-join-inside
SELECT t.id, u.* FROM teams t, LATERAL (
    SELECT p.id AS person, s.id AS sale FROM people p LEFT JOIN sales s ON s.person_id = p.id AND s.id < 9
    WHERE p.team_id = t.id) u;

-- case: three-levels
SELECT id, (SELECT sum((SELECT count(*) FROM sales s WHERE s.person_id = p.id
                        AND EXISTS (SELECT 1 FROM nums n WHERE n.id = s.qty AND n.id > t.id)))
            FROM people p WHERE p.team_id = t.id) AS n
FROM teams t;

-- case: cte-inside
SELECT id, (WITH m AS (SELECT age FROM people WHERE team_id = t.id) SELECT count(*) FROM m a, m b WHERE a.age >= b.age) AS n
FROM teams t;

-- case: except-inside
SELECT id FROM teams t
WHERE EXISTS (SELECT id FROM people WHERE team_id = t.id EXCEPT SELECT person_id FROM sales WHERE qty > t.id);

-- case: recursion-from-each-row
SELECT id, (WITH RECURSIVE r(n) AS (SELECT id UNION ALL SELECT n - 1 FROM r WHERE n > team_id) SELECT sum(n) FROM r) AS total
FROM people;

-- case: recursion-through-a-table
SELECT p.id, up.name FROM people p, LATERAL (
    WITH RECURSIVE up AS (SELECT name, parent_id FROM teams WHERE id = p.team_id
                          UNION SELECT t.name, t.parent_id FROM teams t JOIN up ON t.id = up.parent_id)
    SELECT name FROM up) up;

-- case: recursion-that-ends-only-for-the-outer-values
SELECT t.id, (WITH RECURSIVE r(n) AS (SELECT a FROM nums WHERE id = t.id UNION ALL SELECT n - 1 FROM r WHERE n <> 0)
              SELECT count(*) FROM r) AS steps
FROM (FROM teams WHERE id <> 2) t;

-- case: recursion-correlated-in-its-term
SELECT id FROM teams t
WHERE 6 IN (WITH RECURSIVE r(n) AS (SELECT 0::BIGINT UNION SELECT n + t.id FROM r WHERE n < 8) SELECT n FROM r);
