-- Queries that sit where two rules, or a rule and the SQL writer, meet.

-- case: grouping-call-above-join
SELECT p.team_id, GROUPING(p.team_id) AS g, count(*) AS n
FROM people p JOIN sales s ON s.person_id = p.id GROUP BY p.team_id;

-- case: grouping-call-above-union
SELECT k, GROUPING(k) AS g, count(*) AS n FROM (SELECT qty AS k FROM sales UNION ALL SELECT id FROM people) GROUP BY k;

-- case: constant-in-subquery
SELECT id, 1 IN (SELECT p.team_id FROM teams) AS a, NULL IN (SELECT id FROM vacant) AS b, 1 IN (SELECT NULL) AS c
FROM people p;

-- case: constant-compared-with-all
SELECT id, 3 < ALL (SELECT qty FROM sales WHERE id = p.id) AS a, 2 > ANY (SELECT id FROM teams) AS b FROM people p;

-- case: constant-in-row-not-in-subquery
SELECT id FROM people WHERE (id, 1) NOT IN (SELECT id, parent_id FROM teams WHERE id > 1);

-- case: subquery-between
SELECT id FROM people p WHERE (SELECT count(*) FROM teams WHERE id < p.id) NOT BETWEEN 1 AND 2;

-- case: guard-within-or
SELECT id FROM entries WHERE (kind = 'number' AND txt::INTEGER > 0 AND id > 0) OR (kind = 'word' AND id > 0);

-- case: overflow-guard-within-or
SELECT id FROM extremes WHERE (id > 3 AND v * 2 > 0 AND id > 0) OR (id = 1 AND id > 0);

-- case: random-guards-join-condition
-- Half of 14,400 pairs match. A second draw for each would leave a quarter.
SELECT count(*) BETWEEN 6400 AND 8000 AS half FROM sales a LEFT JOIN sales b ON random() < 0.5 AND a.id * b.id > 0;

-- case: try-above-aggregate
SELECT try(v::INTEGER) AS a FROM (SELECT max(txt) AS v FROM entries GROUP BY kind) WHERE try(v::INTEGER) > 0;

-- case: try-above-window
SELECT try(v + 1) AS a FROM (SELECT row_number() OVER (ORDER BY id) AS v FROM entries);

-- case: try-catches-only-its-own-errors
-- error: convert
SELECT try(v + 1) AS a FROM (SELECT txt::INTEGER AS v FROM entries);

-- case: table-statement
TABLE teams UNION ALL SELECT * FROM ONLY teams;

-- case: rows-without-names
SELECT (1, id) AS r, {'a': (id, name)} AS s, [(name, '550e8400-e29b-41d4-a716-446655440000'::UUID)] AS l FROM teams;

-- case: readers-guard-shared-cte
WITH c AS (SELECT id, kind, txt::INTEGER AS v FROM entries)
SELECT v FROM c WHERE kind = 'number' UNION ALL SELECT v + 1 FROM c WHERE id = 1;

-- case: shared-cte-with-one-unfiltered-reader
WITH c AS (SELECT id, team_id FROM people)
SELECT a.id, b.id AS other FROM c a LEFT JOIN c b ON a.team_id = b.team_id AND b.id > 1;

-- case: semi-join-in-correlated-subquery
SELECT id, EXISTS (
    SELECT 1 FROM (SELECT count(*) AS n FROM sales WHERE qty < p.id) s WHERE n IN (SELECT id * 11 FROM teams)
) AS e FROM people p;

-- case: first-rows-of-each-partition-of-a-join
SELECT a, team_id FROM (
    SELECT n.a, p.team_id, row_number() OVER (PARTITION BY n.a, p.team_id ORDER BY s.qty) AS position
    FROM sales s JOIN (SELECT DISTINCT id::SMALLINT AS a FROM nums) n ON s.id = n.a JOIN people p ON s.qty = p.team_id
) WHERE position <= 2;

-- case: first-rows-of-each-partition-keep-duplicates
SELECT id, qty FROM (
    SELECT s.id, s.qty, row_number() OVER (PARTITION BY s.item ORDER BY s.id) AS position
    FROM sales s JOIN people p ON s.person_id = p.team_id
) WHERE position <= 2;

-- case: distinct-ordered-aggregate-of-computed-text
SELECT string_agg(DISTINCT k, '|' ORDER BY k DESC) AS s FROM (SELECT CASE WHEN id < 3 THEN 'a' ELSE 'B' END AS k FROM teams);

-- case: full-join-key-that-folds-to-a-constant
SELECT t.id, p.id FROM teams t FULL JOIN people p ON t.id = CASE p.id WHEN NULL::INTEGER THEN p.team_id ELSE 2 END;

-- case: row-in-cte-within-correlated-subquery
WITH steps (n) AS MATERIALIZED (SELECT id FROM teams WHERE id < 5)
SELECT n,
    (SELECT count(*) FROM people p WHERE p.id <= n OR (p.team_id, p.id) IN (SELECT n, n + 2 FROM steps)) AS among,
    (SELECT count(*) FROM people p WHERE p.id <= n OR (p.team_id, p.id) NOT IN (SELECT n, n + 2 FROM steps)) AS others,
    (SELECT count(*) FROM people p
        WHERE p.id <= n OR ((p.team_id, p.id) IN (SELECT nullif(n, 3), n + 2 FROM steps)) IS NULL) AS unknown
FROM steps;

-- case: decimal-rounded-past-all-its-digits
SELECT id, round(d, -7), round(d, -8), trunc(d, -8), trunc(d, -9) FROM nums;
