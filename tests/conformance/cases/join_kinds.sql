-- Each kind of join with each kind of condition. joins.sql has their meetings with other operators.
-- section: Joins

-- case: inner-equi
-- shows: INNER JOIN
SELECT p.id, t.name FROM people p INNER JOIN teams t ON p.team_id = t.id;

-- case: inner-equi-and-more
-- shows: INNER JOIN
SELECT p.id, t.name FROM people p INNER JOIN teams t ON p.team_id = t.id AND p.pay < t.budget AND t.name <> 'Core';

-- case: inner-non-equi
-- shows: INNER JOIN
SELECT p.id, t.name FROM people p INNER JOIN teams t ON p.age < t.id * 10;

-- case: inner-or
-- shows: INNER JOIN
SELECT p.id, t.name FROM people p INNER JOIN teams t ON p.team_id = t.id OR p.id = t.parent_id;

-- case: inner-null-safe
-- shows: INNER JOIN
SELECT p.id, t.name FROM people p INNER JOIN teams t ON p.team_id IS NOT DISTINCT FROM t.id;

-- case: left-equi
-- shows: LEFT JOIN
SELECT p.id, t.name FROM people p LEFT JOIN teams t ON p.team_id = t.id;

-- case: left-equi-and-more
-- shows: LEFT JOIN
SELECT p.id, t.name FROM people p LEFT JOIN teams t ON p.team_id = t.id AND p.pay < t.budget AND t.name <> 'Core';

-- case: left-non-equi
-- shows: LEFT JOIN
SELECT p.id, t.name FROM people p LEFT JOIN teams t ON p.age < t.id * 10;

-- case: left-or
-- shows: LEFT JOIN
SELECT p.id, t.name FROM people p LEFT JOIN teams t ON p.team_id = t.id OR p.id = t.parent_id;

-- case: left-null-safe
-- shows: LEFT JOIN
SELECT p.id, t.name FROM people p LEFT JOIN teams t ON p.team_id IS NOT DISTINCT FROM t.id;

-- case: right-equi
-- shows: RIGHT JOIN
SELECT p.id, t.name FROM people p RIGHT JOIN teams t ON p.team_id = t.id;

-- case: right-equi-and-more
-- shows: RIGHT JOIN
SELECT p.id, t.name FROM people p RIGHT JOIN teams t ON p.team_id = t.id AND p.pay < t.budget AND t.name <> 'Core';

-- case: right-non-equi
-- shows: RIGHT JOIN
SELECT p.id, t.name FROM people p RIGHT JOIN teams t ON p.age < t.id * 10;

-- case: right-or
-- shows: RIGHT JOIN
SELECT p.id, t.name FROM people p RIGHT JOIN teams t ON p.team_id = t.id OR p.id = t.parent_id;

-- case: right-null-safe
-- shows: RIGHT JOIN
SELECT p.id, t.name FROM people p RIGHT JOIN teams t ON p.team_id IS NOT DISTINCT FROM t.id;

-- case: full-equi
-- shows: FULL JOIN
SELECT p.id, t.name FROM people p FULL JOIN teams t ON p.team_id = t.id;

-- case: full-equi-and-more
-- shows: FULL JOIN
SELECT p.id, t.name FROM people p FULL JOIN teams t ON p.team_id = t.id AND p.pay < t.budget AND t.name <> 'Core';

-- case: full-non-equi
-- shows: FULL JOIN
SELECT p.id, t.name FROM people p FULL JOIN teams t ON p.age < t.id * 10;

-- case: full-or
-- shows: FULL JOIN
SELECT p.id, t.name FROM people p FULL JOIN teams t ON p.team_id = t.id OR p.id = t.parent_id;

-- case: full-null-safe
-- shows: FULL JOIN
SELECT p.id, t.name FROM people p FULL JOIN teams t ON p.team_id IS NOT DISTINCT FROM t.id;

-- case: semi-equi
-- shows: SEMI JOIN
SELECT p.id FROM people p SEMI JOIN teams t ON p.team_id = t.id;

-- case: semi-equi-and-more
-- shows: SEMI JOIN
SELECT p.id FROM people p SEMI JOIN teams t ON p.team_id = t.id AND p.pay < t.budget AND t.name <> 'Core';

-- case: semi-non-equi
-- shows: SEMI JOIN
SELECT p.id FROM people p SEMI JOIN teams t ON p.age < t.id * 10;

-- case: semi-or
-- shows: SEMI JOIN
SELECT p.id FROM people p SEMI JOIN teams t ON p.team_id = t.id OR p.id = t.parent_id;

-- case: semi-null-safe
-- shows: SEMI JOIN
SELECT p.id FROM people p SEMI JOIN teams t ON p.team_id IS NOT DISTINCT FROM t.id;

-- case: semi-empty
-- shows: SEMI JOIN
SELECT p.id FROM people p SEMI JOIN vacant v ON p.id = v.id UNION ALL SELECT v.id
FROM vacant v SEMI JOIN people p ON p.id > v.id;

-- case: anti-equi
-- shows: ANTI JOIN
SELECT p.id FROM people p ANTI JOIN teams t ON p.team_id = t.id;

-- case: anti-equi-and-more
-- shows: ANTI JOIN
SELECT p.id FROM people p ANTI JOIN teams t ON p.team_id = t.id AND p.pay < t.budget AND t.name <> 'Core';

-- case: anti-non-equi
-- shows: ANTI JOIN
SELECT p.id FROM people p ANTI JOIN teams t ON p.age < t.id * 10;

-- case: anti-or
-- shows: ANTI JOIN
SELECT p.id FROM people p ANTI JOIN teams t ON p.team_id = t.id OR p.id = t.parent_id;

-- case: anti-null-safe
-- shows: ANTI JOIN
SELECT p.id FROM people p ANTI JOIN teams t ON p.team_id IS NOT DISTINCT FROM t.id;

-- case: anti-empty
-- shows: ANTI JOIN
SELECT p.id FROM people p ANTI JOIN vacant v ON p.id = v.id UNION ALL SELECT v.id
FROM vacant v ANTI JOIN people p ON p.id > v.id;

-- case: inner-empty
-- shows: INNER JOIN
SELECT p.id, v.w FROM people p JOIN vacant v ON p.id > v.id;

-- case: left-never
-- shows: LEFT JOIN
SELECT p.id, t.name FROM people p LEFT JOIN teams t ON false;

-- case: left-on-one-side
-- shows: LEFT JOIN
SELECT p.id, t.name FROM people p LEFT JOIN teams t ON p.active;

-- case: right-from-empty
-- shows: RIGHT JOIN
SELECT v.w, p.id FROM vacant v RIGHT JOIN people p ON p.id = v.id;

-- case: full-empty
-- shows: FULL JOIN
SELECT p.id, v.id FROM people p FULL JOIN vacant v ON p.id < v.id;

-- case: full-always
-- shows: FULL JOIN
SELECT p.id, t.name FROM people p FULL JOIN teams t ON true;

-- case: full-on-one-side
-- shows: FULL JOIN
SELECT p.id, t.name FROM people p FULL JOIN teams t ON t.budget > 100;

-- case: full-of-constants
-- shows: FULL JOIN
SELECT * FROM (SELECT id, 1 AS a FROM people) p FULL JOIN (SELECT id, 2 AS b FROM teams) t ON p.id > t.id + 4;

-- case: full-of-three
-- shows: FULL JOIN
SELECT p.id, t.name, n.id FROM people p FULL JOIN teams t ON p.team_id < t.id FULL JOIN nums n ON n.b > t.id;

-- case: null-safe-on-each-type
-- shows: INNER JOIN
SELECT a.id, b.id FROM people a JOIN people b
ON a.name IS NOT DISTINCT FROM b.name AND a.pay IS NOT DISTINCT FROM b.pay AND a.score IS NOT DISTINCT FROM b.score
    AND a.active IS NOT DISTINCT FROM b.active AND a.seen IS NOT DISTINCT FROM b.seen;

-- case: null-safe-on-computed-keys
-- shows: LEFT JOIN
SELECT a.id, b.id FROM nums a LEFT JOIN nums b
ON a.a / a.b IS NOT DISTINCT FROM -b.a / -b.b AND a.id::SMALLINT IS NOT DISTINCT FROM b.id + 0;

-- case: natural
-- shows: NATURAL JOIN
FROM (SELECT id, name FROM people) NATURAL FULL JOIN (SELECT id, budget FROM teams);

-- case: cross-empty
-- shows: CROSS JOIN
SELECT count(*) FROM people, vacant;

-- case: blob-key
-- shows: INNER JOIN
SELECT a.id, b.id FROM blobs a JOIN blobs b USING (bytes);
