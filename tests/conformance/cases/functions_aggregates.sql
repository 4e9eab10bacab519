-- Aggregate functions, over groups with no value, with one and with several.
-- section: Aggregate functions

-- case: count
-- shows: count
SELECT team_id, count(*), count(name), count(pay), count(seen) FROM people GROUP BY team_id;

-- case: count-if
-- shows: count_if
SELECT team_id, count_if(active), count_if(age > 30) FROM people GROUP BY team_id;

-- case: sum
-- shows: sum
SELECT team_id, sum(age), sum(pay), sum(score) FROM people GROUP BY team_id;

-- case: sum-of-booleans
-- shows: sum
SELECT team_id, sum(active) FROM people GROUP BY team_id;

-- case: avg
-- shows: avg
SELECT team_id, avg(age), avg(pay), avg(score) FROM people GROUP BY team_id;

-- case: sum-of-infinities
-- shows: sum, avg
SELECT b, sum(a / b), avg(a / b) FROM nums GROUP BY b;

-- case: min-max
-- shows: min, max
SELECT team_id, min(age), max(pay), min(score), max(name), min(born), max(seen), max(active)
FROM people GROUP BY team_id;

-- case: min-max-of-nan
-- shows: min, max
SELECT min(a / b), max(a / b) FROM nums;

-- case: min-max-of-times
-- shows: min, max
SELECT min(instant), max(instant), min(clock), max(clock) FROM moments;

-- case: min-max-of-blobs
-- shows: min, max
SELECT min(bytes), max(bytes) FROM blobs;

-- case: bool-and-or
-- shows: bool_and, bool_or
SELECT team_id, bool_and(active), bool_or(age > 40) FROM people GROUP BY team_id;

-- case: bit-and-or-xor
-- shows: bit_and, bit_or, bit_xor
SELECT team_id, bit_and(age), bit_or(age), bit_xor(age) FROM people GROUP BY team_id;

-- case: any-value
-- shows: any_value
SELECT id, any_value(name), any_value(pay) FROM people GROUP BY id;

-- case: first-last
-- shows: first, last
SELECT team_id, first(name ORDER BY id), last(age ORDER BY id) FROM people GROUP BY team_id;

-- case: arg-min-max
-- shows: arg_min, arg_max
SELECT team_id, arg_min(name, id), arg_max(pay, id) FROM people GROUP BY team_id;

-- case: string-agg
-- shows: string_agg
SELECT team_id, string_agg(name ORDER BY id), string_agg(name, '' ORDER BY name DESC) FROM people GROUP BY team_id;

-- case: list
-- shows: list
SELECT team_id, list(age ORDER BY id) FROM people GROUP BY team_id;

-- case: product
-- shows: product
SELECT team_id, product(score) FROM people GROUP BY team_id;

-- case: stddev
-- shows: stddev_samp, stddev_pop
SELECT team_id, stddev_samp(score), stddev_pop(score), stddev(age), stddev_pop(pay) FROM people GROUP BY team_id;

-- case: variance
-- shows: var_samp, var_pop
SELECT team_id, var_samp(score), var_pop(score), variance(age), var_pop(pay) FROM people GROUP BY team_id;

-- case: covariance
-- shows: covar_samp, covar_pop
SELECT item, covar_samp(qty, price), covar_pop(qty, price) FROM sales GROUP BY item;

-- case: corr
-- shows: corr
SELECT item, corr(qty, price) FROM sales GROUP BY item;

-- case: corr-of-constants
-- shows: corr
SELECT team_id, corr(age, score) FROM people GROUP BY team_id;

-- case: regression
-- shows: regr_slope, regr_intercept, regr_count
SELECT item, regr_slope(price, qty), regr_intercept(price, qty), regr_count(price, qty) FROM sales GROUP BY item;

-- case: median
-- shows: median
SELECT team_id, median(age), median(score) FROM people GROUP BY team_id;

-- case: median-of-decimals
-- shows: median
SELECT item, median(price) FROM sales GROUP BY item;

-- case: quantile-cont
-- shows: quantile_cont
SELECT item, quantile_cont(qty, 0.3), percentile_cont(0.9) WITHIN GROUP (ORDER BY qty) FROM sales GROUP BY item;

-- case: quantile-disc
-- shows: quantile_disc
SELECT item, quantile_disc(qty, 0.3), percentile_disc(0.5) WITHIN GROUP (ORDER BY price) FROM sales GROUP BY item;

-- case: mode
-- shows: mode
SELECT mode(team_id), mode(age) FROM people;
