-- Grouping, and aggregates over NULLs, empty inputs and sums wider than 64 bits.
-- section: Grouping

-- case: whole-table
SELECT count(*), count(age), sum(age), min(age), max(age), avg(age) FROM people;

-- case: empty-input
SELECT count(*), count(w), sum(id), max(w), avg(id) FROM vacant;

-- case: empty-input-grouped
-- shows: GROUP BY
SELECT w, count(*) FROM vacant GROUP BY w;

-- case: null-group
-- shows: GROUP BY
SELECT team_id, count(*), sum(pay), sum(score) FROM people GROUP BY team_id;

-- case: text-groups
-- shows: GROUP BY
SELECT w, count(*) FROM words GROUP BY w;

-- case: expression-groups
-- shows: GROUP BY
SELECT qty % 3, price > 5, count(*) FROM sales GROUP BY 1, 2;

-- case: constant-group
-- shows: GROUP BY
SELECT 2 AS two, count(*) FROM vacant GROUP BY two;

-- case: decimals
SELECT item, sum(price * qty), avg(price), min(price), max(price) FROM sales GROUP BY item;

-- case: wide-sum
SELECT sum(v), avg(v) FROM extremes WHERE v > 0;

-- case: min-max-of-each-type
SELECT min(name), max(name), min(born), max(seen), min(active), max(score) FROM people;

-- case: booleans
SELECT team_id, bool_and(active), bool_or(active) FROM people GROUP BY team_id;

-- case: distinct
-- shows: DISTINCT in an aggregate
SELECT person_id, count(DISTINCT item), sum(DISTINCT qty), count(*) FROM sales GROUP BY person_id;

-- case: filter
-- shows: FILTER in an aggregate
SELECT item, count(*) FILTER (qty > 5), sum(price) FILTER (qty > 99),
    count(DISTINCT qty) FILTER (price < 3) FROM sales GROUP BY item;

-- case: having
-- shows: HAVING
SELECT item FROM sales GROUP BY item HAVING sum(qty) > 96 AND item <> 'bolt';

-- case: statistics
SELECT team_id, stddev_samp(score), var_pop(score) FROM people GROUP BY team_id;

-- case: ordered-string-agg
-- shows: ORDER BY in an aggregate
SELECT team_id, string_agg(name, '|' ORDER BY id DESC) FROM people GROUP BY team_id;

-- case: rollup
-- shows: ROLLUP
SELECT item, person_id, sum(qty), grouping(item, person_id) FROM sales
GROUP BY ROLLUP (item, person_id);

-- case: cube-filtered-after
-- shows: CUBE
SELECT * FROM (SELECT team_id, active, count(*) FROM people GROUP BY CUBE (team_id, active))
WHERE team_id IS NULL;

-- case: grouping-sets-of-nothing
-- shows: GROUPING SETS
SELECT w, count(*) FROM vacant GROUP BY GROUPING SETS ((w), ());

-- case: over-join
SELECT p.team_id, count(*), sum(s.price), avg(s.qty), sum(p.pay)
FROM sales s JOIN people p ON s.person_id = p.team_id GROUP BY p.team_id;

-- case: over-left-join
SELECT p.id, count(*), count(s.id), sum(s.qty) FROM people p LEFT JOIN sales s ON s.person_id = p.id
GROUP BY p.id;

-- case: over-empty-join
SELECT count(*), sum(s.qty) FROM sales s JOIN vacant v ON s.person_id = v.id;

-- case: over-union
SELECT k, count(*), avg(v)
FROM (SELECT team_id k, age v FROM people UNION ALL SELECT person_id, qty FROM sales) GROUP BY k;

-- case: of-aggregates
SELECT n, count(*) FROM (SELECT qty, count(*) AS n FROM sales GROUP BY qty) GROUP BY n;
