-- Window functions, with ties, NULL keys and each kind of frame.
-- section: Windows

-- case: row-number
SELECT id, row_number() OVER (PARTITION BY team_id ORDER BY pay DESC, id) FROM people;

-- case: ranks
SELECT id, rank() OVER win, dense_rank() OVER win FROM words WINDOW win AS (ORDER BY w);

-- case: distribution
SELECT id, percent_rank() OVER (ORDER BY age), cume_dist() OVER (ORDER BY age),
    ntile(3) OVER (ORDER BY id) FROM people;

-- case: lag-lead
SELECT id, lag(name) OVER (ORDER BY id), lead(age, 2, -1) OVER (ORDER BY id) FROM people;

-- case: first-last-nth
SELECT id, first_value(pay) OVER w, last_value(pay) OVER w, nth_value(pay, 2) OVER w FROM people
WINDOW w AS (PARTITION BY team_id ORDER BY id);

-- case: whole-partition
-- shows: PARTITION BY
SELECT id, sum(price) OVER (PARTITION BY item), count(*) OVER (), max(item) OVER () FROM sales;

-- case: running-with-peers
-- shows: RANGE
SELECT id, sum(pay) OVER (ORDER BY age) FROM people;

-- case: rows-frame
-- shows: ROWS
SELECT id, sum(qty) OVER w, avg(price) OVER w FROM sales
WINDOW w AS (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING);

-- case: range-frame
-- shows: RANGE with an offset
SELECT id, count(*) OVER (ORDER BY age RANGE BETWEEN 15 PRECEDING AND CURRENT ROW) FROM people;

-- case: filter-clause
-- shows: FILTER
SELECT id, count(*) FILTER (active) OVER (ORDER BY id) FROM people;

-- case: over-aggregate
SELECT item, sum(qty), rank() OVER (ORDER BY sum(qty) DESC) FROM sales GROUP BY item;

-- case: qualify
-- shows: QUALIFY
SELECT id FROM sales QUALIFY row_number() OVER (PARTITION BY item ORDER BY price, id) <= 2;

-- case: filter-stays-above
SELECT * FROM (SELECT id, count(*) OVER (PARTITION BY team_id) AS n FROM people) WHERE id > 2;
