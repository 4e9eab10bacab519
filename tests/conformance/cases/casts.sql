-- Casts round, print and fail as DuckDB's do.
-- section: Casts

-- case: double-to-integer
-- shows: number to integer
SELECT id, x::INTEGER FROM nums;

-- case: decimal-to-integer
-- shows: number to integer
SELECT id, d::BIGINT FROM nums;

-- case: decimal-rescale
-- shows: number to DECIMAL
SELECT id, d::DECIMAL(12, 3), d::DECIMAL(20, 8), a::DECIMAL(10, 2) FROM nums;

-- case: to-double
-- shows: number to DOUBLE
SELECT id, a::DOUBLE, d::DOUBLE FROM nums;

-- case: double-to-decimal
-- shows: number to DECIMAL
SELECT id, x::DECIMAL(10, 2) FROM nums;

-- case: exact-to-text
-- shows: number to text
SELECT id, age::VARCHAR, pay::VARCHAR, active::VARCHAR FROM people;

-- case: double-to-text
-- shows: number to text
SELECT id, x::VARCHAR FROM extremes;

-- case: temporal-to-text
-- shows: date or time to text
SELECT id, born::VARCHAR, seen::VARCHAR FROM people;

-- case: date-and-timestamp
-- shows: between dates and times
SELECT id, born::TIMESTAMP, seen::DATE FROM people;

-- case: boolean-and-integer
-- shows: number to BOOLEAN, BOOLEAN to integer
SELECT id, active::INTEGER, age::BOOLEAN FROM people;

-- case: try-cast
-- shows: TRY_CAST
SELECT id, TRY_CAST(txt AS INTEGER), TRY_CAST(txt AS TINYINT) FROM entries;

-- case: bad-text
-- shows: text to integer
-- error: convert|invalid|cast
SELECT txt::INTEGER FROM entries;

-- case: narrowing
-- shows: number to integer
-- error: range|overflow|cast
SELECT a::SMALLINT FROM nums;

-- case: decimal-too-wide
-- shows: number to DECIMAL
-- error: range|overflow|cast
SELECT d::DECIMAL(6, 2) FROM nums;
