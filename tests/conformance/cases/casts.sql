-- Casts round, print and fail as DuckDB's do.

-- case: double-to-integer
SELECT id, x::INTEGER FROM nums;

-- case: decimal-to-integer
SELECT id, d::BIGINT FROM nums;

-- case: decimal-rescale
SELECT id, d::DECIMAL(12, 3), d::DECIMAL(20, 8), a::DECIMAL(10, 2) FROM nums;

-- case: to-double
SELECT id, a::DOUBLE, d::DOUBLE FROM nums;

-- case: double-to-decimal
SELECT id, x::DECIMAL(10, 2) FROM nums;

-- case: exact-to-text
SELECT id, age::VARCHAR, pay::VARCHAR, active::VARCHAR FROM people;

-- case: double-to-text
SELECT id, x::VARCHAR FROM extremes;

-- case: temporal-to-text
SELECT id, born::VARCHAR, seen::VARCHAR FROM people;

-- case: date-and-timestamp
SELECT id, born::TIMESTAMP, seen::DATE FROM people;

-- case: boolean-and-integer
SELECT id, active::INTEGER, age::BOOLEAN FROM people;

-- case: try-cast
SELECT id, TRY_CAST(txt AS INTEGER), TRY_CAST(txt AS TINYINT) FROM entries;

-- case: bad-text
-- error: convert|invalid|cast
SELECT txt::INTEGER FROM entries;

-- case: narrowing
-- error: range|overflow|cast
SELECT a::SMALLINT FROM nums;

-- case: decimal-too-wide
-- error: range|overflow|cast
SELECT d::DECIMAL(6, 2) FROM nums;
