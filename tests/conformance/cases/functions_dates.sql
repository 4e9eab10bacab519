-- Functions of dates, times and intervals. A case whose name starts with `zoned` takes TIMESTAMPTZ.
-- section: Dates and times

-- case: year-month-day
-- shows: year, quarter, month, day
SELECT id, year(dt), year(stamp), quarter(dt), quarter(stamp), month(dt), month(stamp), day(dt), day(stamp)
FROM moments;

-- case: days-and-weeks
-- shows: dayofweek, dayofyear, week
SELECT id, dayofweek(dt), dayofweek(stamp), dayofyear(dt), dayofyear(stamp), week(dt), week(stamp) FROM moments;

-- case: isodow
-- shows: isodow
SELECT id, isodow(dt), isodow(stamp) FROM moments;

-- case: isoyear
-- shows: isoyear, yearweek
SELECT id, isoyear(dt), isoyear(stamp), yearweek(dt), yearweek(stamp) FROM moments;

-- case: decade-century
-- shows: decade, century
SELECT id, decade(dt), decade(stamp), century(dt), century(stamp) FROM moments;

-- case: hour-minute-second
-- shows: hour, minute, second
SELECT id, hour(stamp), hour(clock), minute(stamp), minute(clock), second(stamp), second(clock) FROM moments;

-- case: fractions-of-a-second
-- shows: millisecond, microsecond
SELECT id, millisecond(stamp), millisecond(clock), microsecond(stamp), microsecond(clock) FROM moments;

-- case: zoned-parts
-- shows: year, quarter, month, day, dayofweek, week, hour, minute, second
SELECT id, year(instant), quarter(instant), month(instant), day(instant), dayofweek(instant), week(instant),
    hour(instant), minute(instant), second(instant) FROM moments;

-- case: extract
-- shows: extract, date_part
SELECT id, extract(year FROM dt), extract(minute FROM stamp), date_part('month', stamp), date_part('doy', dt)
FROM moments;

-- case: epoch
-- shows: epoch
SELECT id, epoch(dt), epoch(stamp), epoch(instant), extract(epoch FROM stamp) FROM moments;

-- case: epoch-ms
-- shows: epoch_ms, epoch_us
SELECT id, epoch_ms(stamp), epoch_us(stamp) FROM moments;

-- case: to-timestamp
-- shows: to_timestamp
SELECT id, to_timestamp(n * 100000.5) FROM moments;

-- case: names
-- shows: dayname, monthname
SELECT id, dayname(dt), dayname(stamp), monthname(dt), monthname(stamp) FROM moments;

-- case: last-day
-- shows: last_day
SELECT id, last_day(dt), last_day(stamp) FROM moments;

-- case: date-trunc
-- shows: date_trunc
SELECT id, date_trunc('year', dt), date_trunc('quarter', stamp), date_trunc('month', stamp), date_trunc('week', dt),
    date_trunc('day', stamp), date_trunc('hour', stamp), date_trunc('minute', stamp),
    date_trunc('second', stamp) FROM moments;

-- case: zoned-date-trunc
-- shows: date_trunc
SELECT id, date_trunc('month', instant), date_trunc('day', instant), date_trunc('hour', instant) FROM moments;

-- case: date-diff
-- shows: date_diff
SELECT id, date_diff('year', dt, DATE '2024-01-01'), date_diff('month', dt, DATE '2024-01-01'),
    date_diff('day', dt, DATE '2024-01-01'), date_diff('day', dt, stamp), date_diff('hour', dt, stamp),
    date_diff('second', dt, stamp) FROM moments;

-- case: date-sub
-- shows: date_sub
SELECT id, date_sub('month', dt, stamp), date_sub('day', dt, stamp) FROM moments;

-- case: age
-- shows: age
SELECT id, age(stamp, dt::TIMESTAMP) FROM moments;

-- case: make-date
-- shows: make_date
SELECT id, make_date(2000 + n, id, 28) FROM moments;

-- case: make-date-out-of-range
-- shows: make_date
-- error: range
SELECT make_date(2023, 2, 25 + id) FROM moments;

-- case: make-timestamp
-- shows: make_timestamp
SELECT id, make_timestamp(2000 + n, id, 1, 23, 59, 1.5) FROM moments;

-- case: strftime
-- shows: strftime
SELECT id, strftime(dt, '%Y-%m-%d'), strftime(stamp, '%d/%m/%Y %H:%M:%S'), strftime(dt, '%Y-%m') FROM moments;

-- case: strptime
-- shows: strptime
SELECT id, strptime(moment, '%Y-%m-%d') FROM spellings WHERE id IN (1, 3, 5);

-- case: time-bucket
-- shows: time_bucket
SELECT id, time_bucket(INTERVAL 15 MINUTE, stamp), time_bucket(INTERVAL 7 DAY, dt) FROM moments;

-- case: date-plus-column
-- shows: date + days
SELECT id, dt + n::INTEGER, dt - n::INTEGER FROM moments;

-- case: date-plus-time
-- shows: date + time
SELECT id, dt + clock FROM moments;

-- case: timestamp-difference
-- shows: timestamp - timestamp
SELECT id, stamp - dt, stamp - TIMESTAMP '2000-01-01 12:00:00' FROM moments;

-- case: interval-from-column
-- shows: to_days, to_months, to_hours
SELECT id, dt + INTERVAL (n) DAY, dt + INTERVAL (n) MONTH, stamp - INTERVAL (n) HOUR FROM moments;

-- case: interval-arithmetic
-- shows: interval arithmetic
SELECT id, n * INTERVAL '1 month 2 days 3 hours', (stamp - dt) + INTERVAL 1 DAY, -(stamp - dt) FROM moments;

-- case: time-plus-interval
-- shows: time + interval
SELECT id, clock + INTERVAL 90 MINUTE, clock - INTERVAL 1 SECOND FROM moments;

-- case: zoned-plus-interval
-- shows: timestamp + interval
SELECT id, instant + INTERVAL 1 MONTH, instant - INTERVAL 36 HOUR, instant + INTERVAL 1 DAY FROM moments;

-- case: at-time-zone
-- shows: AT TIME ZONE
SELECT id, instant AT TIME ZONE 'UTC', stamp AT TIME ZONE 'UTC' FROM moments;

-- case: at-named-time-zone
-- shows: AT TIME ZONE
SELECT id, instant AT TIME ZONE 'America/Los_Angeles' FROM moments;

-- case: current-date
-- shows: now, current_date
SELECT id, instant < now(), dt < current_date FROM moments;

-- case: other-intervals-from-column
-- shows: to_years, to_weeks, to_minutes
SELECT id, dt + INTERVAL (n) YEAR, dt - INTERVAL (n) WEEK, stamp + INTERVAL (n) MINUTE FROM moments;
