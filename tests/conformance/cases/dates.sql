-- Dates and timestamps: month ends, leap days, fractions and days before 1970.
-- section: Dates and times

-- case: compare
SELECT id FROM people WHERE born >= DATE '1999-12-31' AND seen < TIMESTAMP '2024-02-29 00:00:00';

-- case: date-against-timestamp
SELECT id FROM people WHERE seen = DATE '2024-02-29' OR born > seen;

-- case: date-parts
SELECT id, year(born), month(born), day(born), extract(quarter FROM born) FROM people;

-- case: week-parts
SELECT id, extract(dow FROM born), extract(doy FROM born), extract(week FROM born) FROM people;

-- case: time-parts
SELECT id, hour(seen), minute(seen), extract(second FROM seen) FROM people;

-- case: add-days
-- shows: date + days, date - date
SELECT id, born + 1, born - 366, born - DATE '2000-01-01' FROM people;

-- case: add-months
-- shows: timestamp + interval
SELECT id, born + INTERVAL 1 MONTH, born - INTERVAL 1 YEAR FROM people;

-- case: add-time
-- shows: timestamp + interval
SELECT id, seen + INTERVAL 36 HOUR, seen - INTERVAL 1 SECOND FROM people;

-- case: constant-interval
SELECT id FROM sales WHERE sold < DATE '2023-11-30' + INTERVAL 1 MONTH;

-- case: truncate
-- shows: date_trunc
SELECT id, date_trunc('month', born), date_trunc('hour', seen) FROM people;

-- case: group-by-month
SELECT year(sold), month(sold), count(*), min(sold), max(sold) FROM sales GROUP BY ALL;

-- case: weeks-around-new-year
SELECT s.id, p.id, week(born + s.id - 60), dayofweek(born + s.id - 60), dayofyear(born + s.id - 60)
FROM (SELECT id, born FROM people) p, (SELECT id::INTEGER AS id FROM sales) s;
