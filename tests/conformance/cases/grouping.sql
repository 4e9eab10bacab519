-- Grouping sets, and the clauses of an aggregate's call.
-- section: Grouping

-- case: sets
-- shows: GROUPING SETS, grouping
SELECT team_id, active, grouping(active, team_id), grouping(team_id), count(*), sum(pay), avg(age), max(name)
FROM people GROUP BY GROUPING SETS ((team_id), (active), (team_id, active), ());

-- case: repeated-sets
-- shows: GROUPING SETS
SELECT team_id, count(*) FROM people GROUP BY GROUPING SETS ((team_id), (team_id), (), ());

-- case: one-set
-- shows: GROUPING SETS, grouping
SELECT team_id, grouping(team_id), count(*) FROM people GROUP BY GROUPING SETS ((team_id));

-- case: only-the-empty-set
-- shows: GROUPING SETS
SELECT 1 AS one FROM vacant GROUP BY GROUPING SETS ((), ());

-- case: sets-without-aggregates
-- shows: ROLLUP
SELECT team_id, active FROM people GROUP BY ROLLUP (team_id, active);

-- case: sets-only-counted
-- shows: CUBE
SELECT count(*) FROM (SELECT team_id, active FROM people GROUP BY CUBE (team_id, active));

-- case: rollup-of-expressions
-- shows: ROLLUP
SELECT qty % 2 AS odd, item || '!' AS loud, 7 AS seven, sum(price * qty) FROM sales GROUP BY ROLLUP (odd, loud, seven);

-- case: rollup-of-empty-input
-- shows: ROLLUP
SELECT id, w, count(*), sum(id) FROM vacant GROUP BY ROLLUP (id, w);

-- case: rollup-aggregates-its-key
-- shows: ROLLUP
SELECT team_id, sum(team_id), count(DISTINCT team_id), string_agg(name, '|' ORDER BY id) FILTER (team_id < 3)
FROM people GROUP BY ROLLUP (team_id);

-- case: partial-cube
-- shows: CUBE
SELECT person_id, item, qty > 4 AS many, count(*) FROM sales GROUP BY person_id, CUBE (item, many);

-- case: rollup-having-sorted
-- shows: ROLLUP, HAVING
SELECT item, person_id, sum(qty) AS n FROM sales GROUP BY ROLLUP (item, person_id)
HAVING grouping(person_id) = 1 OR person_id = 2 ORDER BY grouping(item, person_id) DESC, item, n LIMIT 7;

-- case: rollup-over-join-under-window
-- shows: ROLLUP
SELECT p.name, s.item, rank() OVER (PARTITION BY grouping(s.item) ORDER BY sum(s.price))
FROM sales s JOIN people p ON p.id = s.person_id GROUP BY ROLLUP (p.name, s.item);

-- case: rollup-of-rollup
-- shows: ROLLUP
SELECT n, count(*) FROM (SELECT count(*) AS n FROM people GROUP BY ROLLUP (team_id)) GROUP BY ROLLUP (n);

-- case: rollup-behind-its-filter
-- shows: ROLLUP
SELECT v::INTEGER AS k, sum(v::SMALLINT) FROM extremes WHERE id > 4 GROUP BY ROLLUP (k);

-- case: rollup-of-random-values
SELECT abs(sum(CASE g WHEN 0 THEN total ELSE -total END)) < 1e-6 AS adds_up
FROM (SELECT grouping(item) AS g, sum(random()) AS total FROM sales GROUP BY ROLLUP (item));

-- case: group-by-all
-- shows: GROUP BY
SELECT active, born < DATE '2000-01-01', count(*) FROM people GROUP BY ALL;

-- case: keys-of-each-type
-- shows: GROUP BY
SELECT pay, score, seen, count(*) FROM people GROUP BY ALL;

-- case: keys-with-nan
-- shows: GROUP BY
SELECT abs(a / b), count(*) FROM nums GROUP BY ALL;

-- case: blob-keys
-- shows: GROUP BY
SELECT bytes, count(*) FROM blobs GROUP BY bytes;

-- case: having-without-groups
-- shows: HAVING
SELECT count(*) FROM people HAVING min(age) = 0 UNION ALL SELECT count(*) FROM vacant HAVING max(id) > 0;

-- case: having-subquery
-- shows: HAVING
SELECT team_id FROM people GROUP BY team_id HAVING count(*) > (SELECT min(id) FROM teams);

-- case: distinct-of-each-type
-- shows: DISTINCT in an aggregate
SELECT count(DISTINCT name), sum(DISTINCT pay), avg(DISTINCT age), sum(DISTINCT score), max(DISTINCT name),
    count(DISTINCT seen) FROM people;

-- case: distinct-of-empty-input
-- shows: DISTINCT in an aggregate
SELECT count(DISTINCT w), sum(DISTINCT id) FROM vacant;

-- case: distinct-in-order
-- shows: DISTINCT in an aggregate, ORDER BY in an aggregate
SELECT person_id, string_agg(DISTINCT item, ', ' ORDER BY item DESC) FROM sales GROUP BY person_id;

-- case: filter-on-each-function
-- shows: FILTER in an aggregate
SELECT team_id, avg(pay) FILTER (active), min(name) FILTER (age > 9), sum(score) FILTER (NULL),
    count(age) FILTER (id IN (1, 3, 4)) FROM people GROUP BY team_id;

-- case: order-by-several-keys
-- shows: ORDER BY in an aggregate
SELECT string_agg(name, '|' ORDER BY active DESC NULLS FIRST, name), string_agg(name, '' ORDER BY pay, id) FROM people;
