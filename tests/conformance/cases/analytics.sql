-- Clauses that analytical queries use.
-- section: Queries

-- case: percentiles-in-descending-order
SELECT percentile_cont(0.25) WITHIN GROUP (ORDER BY score DESC) AS c, percentile_disc(0.25) WITHIN GROUP (ORDER BY age DESC) AS d
FROM people;

-- case: limit-by-subqueries
SELECT id FROM sales ORDER BY price DESC, id LIMIT (SELECT count(*) FROM teams) OFFSET (SELECT min(id) FROM teams);

-- case: limit-by-a-null
SELECT count(*) AS n FROM (FROM sales LIMIT (SELECT max(id) FROM vacant) OFFSET 5);

-- case: limit-by-a-negative-number
-- error: negative|out of range
SELECT id FROM sales LIMIT (SELECT min(a) FROM nums);

-- case: pivot
-- shows: PIVOT
PIVOT (SELECT person_id, item, qty FROM sales) ON item IN ('nut', 'bolt') USING sum(qty), count(*) GROUP BY person_id;

-- case: union-by-name
SELECT id, name FROM teams UNION ALL BY NAME SELECT age, id FROM people;

-- case: sample-of-all-rows
SELECT id FROM teams USING SAMPLE 9 ROWS;
