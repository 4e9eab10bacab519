-- A volatile call is made once per row and never duplicated; now() is fixed for the job.
-- section: Numbers

-- case: random-per-row
-- shows: random
SELECT count(DISTINCT r) > 100, min(r) >= 0, max(r) < 1 FROM (SELECT random() AS r FROM sales);

-- case: random-read-twice
SELECT count(*) FROM (SELECT random() AS r FROM sales) WHERE r < 0.5 OR r >= 0.5;

-- case: random-projected-twice
SELECT max(abs(a - b)) FROM (SELECT r AS a, r AS b FROM (SELECT random() AS r FROM sales));

-- case: random-in-shared-cte
WITH r AS MATERIALIZED (SELECT id, random() AS r FROM sales) SELECT count(*)
FROM r a JOIN r b USING (id, r);

-- case: random-above-join
SELECT count(DISTINCT r) > 500 FROM (SELECT random() AS r FROM sales, teams);

-- case: now-is-fixed
SELECT count(DISTINCT t) FROM (SELECT now() AS t FROM sales UNION ALL SELECT now() FROM people);

-- case: random-filter-above-join
SELECT count(DISTINCT s.id) > 100, count(DISTINCT t.name) FROM sales s, teams t WHERE random() < 0.6;
