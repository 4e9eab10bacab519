-- Lists, and the clauses that are computed with them.
-- section: Queries

-- case: unpivot
-- shows: UNPIVOT
UNPIVOT (SELECT id, a, b FROM nums) ON a, b INTO NAME k VALUE v;

-- case: unpivot-with-nulls-and-pairs
-- shows: UNPIVOT
FROM (SELECT id, a, b, a + 1 AS c, b + 1 AS d FROM nums) UNPIVOT INCLUDE NULLS ((v, w) FOR k IN ((a, b) AS ab, (c, d) AS cd));

-- case: unpivot-all-other-columns
-- shows: UNPIVOT
UNPIVOT (SELECT id, a, b FROM nums) ON COLUMNS(* EXCLUDE id);

-- case: unpivot-expressions
UNPIVOT nums ON a + 1, b * 2;

-- case: lambda
-- shows: lambdas over lists
SELECT id, list_transform([a, b], lambda v: v * id + 1) AS l FROM nums WHERE id < 8;

-- case: lambdas-within-lambdas
-- shows: lambdas over lists
SELECT id, list_transform([a, b], lambda v, i: list_filter([1, 7, id], lambda w, j: w + j > v + i - b)) AS l FROM nums;

-- case: lambda-reads-another
SELECT id, list_transform([1, 2], lambda v: v + len(l)) AS m FROM (SELECT id, [w FOR w IN [a, b] IF w > id] AS l FROM nums);

-- case: lambda-over-aggregates
SELECT team_id, list_transform(list(age ORDER BY id), lambda v: v - min(age)) AS l FROM people GROUP BY team_id;

-- case: reduce
-- shows: lambdas over lists
SELECT id, list_reduce([a, b, 1], lambda s, v: s - v) AS r, list_reduce([a, b], lambda s, v, i: s + v * i + id, 100) AS t FROM nums;

-- case: list-aggregates
SELECT id, list_sum([a, b]) AS s, array_to_string([a, b, id], '-') AS t, list_aggregate([a, b], 'quantile_cont', 0.25) AS q FROM nums;

-- case: open-slices
SELECT id, w[2:] AS rest, w[:2] AS start, string_split(w, 'p')[2:] AS parts,
       list_reverse([id, 1, 2]) AS reversed, [id, 1, 2][2:-:-1] AS back
FROM words;

-- case: several-quantiles
SELECT quantile_disc(qty, [0.1, 0.9]) AS d, quantile_cont(qty, [0.5]) AS c, approx_quantile(qty // 100, 0.5) AS a, mad(qty) AS m FROM sales;
