-- The functions that only windows have, and aggregates over a moving frame.
-- section: Window functions

-- case: row-number
-- shows: row_number
SELECT id, row_number() OVER w FROM people
WINDOW w AS (PARTITION BY team_id ORDER BY id);

-- case: rank
-- shows: rank, dense_rank
SELECT id, rank() OVER w, dense_rank() OVER w FROM people
WINDOW w AS (PARTITION BY active ORDER BY age DESC);

-- case: percent-rank
-- shows: percent_rank, cume_dist
SELECT id, percent_rank() OVER w, cume_dist() OVER w FROM people
WINDOW w AS (PARTITION BY active ORDER BY age DESC);

-- case: ntile
-- shows: ntile
SELECT id, ntile(1) OVER w, ntile(3) OVER w, ntile(20) OVER w FROM people
WINDOW w AS (ORDER BY id);

-- case: lag-lead
-- shows: lag, lead
SELECT id, lag(pay) OVER w, lead(name, 2) OVER w, lag(age, 0) OVER w, lead(pay, 1, 0) OVER w,
    lag(name, 1, name) OVER w FROM people
WINDOW w AS (PARTITION BY team_id ORDER BY id);

-- case: lag-backwards
-- shows: lag, lead
SELECT id, lag(age, -1) OVER w, lead(age, -2, 0) OVER w FROM people
WINDOW w AS (ORDER BY id);

-- case: lag-by-column
-- shows: lag, lead
SELECT id, lag(id, team_id) OVER w, lead(id, team_id) OVER w FROM people
WINDOW w AS (ORDER BY id);

-- case: first-last-value
-- shows: first_value, last_value
SELECT id, first_value(name) OVER w, last_value(pay) OVER w, last_value(seen) OVER w FROM people
WINDOW w AS (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING);

-- case: nth-value
-- shows: nth_value
SELECT id, nth_value(name, 1) OVER w, nth_value(age, 3) OVER w, nth_value(pay, 9) OVER w FROM people
WINDOW w AS (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING);

-- case: moving-sums
-- shows: count, sum, avg
SELECT id, count(age) OVER w, sum(age) OVER w, sum(pay) OVER w, sum(score) OVER w, avg(pay) OVER w,
    avg(score) OVER w FROM people
WINDOW w AS (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING);

-- case: moving-extremes
-- shows: min, max
SELECT id, min(name) OVER w, max(pay) OVER w, min(born) OVER w, max(active) OVER w FROM people
WINDOW w AS (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING);

-- case: moving-booleans
-- shows: bool_and, bool_or
SELECT id, bool_and(active) OVER w, bool_or(active) OVER w FROM people
WINDOW w AS (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING);

-- case: moving-string-agg
-- shows: string_agg
SELECT id, string_agg(name, '|') OVER w FROM people
WINDOW w AS (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING);

-- case: moving-variance
-- shows: stddev_samp, var_pop
SELECT id, stddev_samp(score) OVER w, var_pop(score) OVER w FROM people
WINDOW w AS (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING);

-- case: moving-median
-- shows: median
SELECT id, median(age) OVER w FROM people
WINDOW w AS (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING);
