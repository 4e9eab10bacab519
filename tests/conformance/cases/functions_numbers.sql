-- Functions of numbers, one to a case. arithmetic.sql has the operators.
-- section: Numbers

-- case: abs
-- shows: abs
SELECT id, abs(a), abs(d), abs(x) FROM nums;

-- case: abs-overflow
-- shows: abs
-- error: overflow|range
SELECT abs(v) FROM extremes;

-- case: sign
-- shows: sign
SELECT id, sign(a), sign(d), sign(x), sign(a / b) FROM nums;

-- case: floor-ceil
-- shows: floor, ceil
SELECT id, floor(d), ceil(d), floor(x), ceil(x), floor(a), ceil(a / b) FROM nums;

-- case: trunc
-- shows: trunc
SELECT id, trunc(d), trunc(x), trunc(a) FROM nums;

-- case: round-integer
-- shows: round
SELECT id, round(a), round(a, 1), round(a, -1) FROM nums;

-- case: round-to-tens
-- shows: round
SELECT id, round(d, -1), round(x, -2) FROM nums;

-- case: remainder-of-decimals
-- shows: %
SELECT id, d % 0.3, d % b FROM nums;

-- case: remainder-of-doubles
-- shows: %
SELECT id, x % 2, x % b FROM nums;

-- case: float-arithmetic
-- shows: +, -, *, /
SELECT id, x::FLOAT + 0.1::FLOAT, x::FLOAT - a::FLOAT, x::FLOAT * x::FLOAT, x::FLOAT / b::FLOAT FROM nums;

-- case: hugeint-arithmetic
-- shows: +, -, *
SELECT id, v::HUGEINT + v, v::HUGEINT - 1, v::HUGEINT * 1000 FROM extremes;

-- case: sqrt
-- shows: sqrt
SELECT id, sqrt(abs(x)), sqrt(abs(a)) FROM nums;

-- case: sqrt-of-negative
-- shows: sqrt
-- error: negative
SELECT sqrt(x) FROM nums;

-- case: cbrt
-- shows: cbrt
SELECT id, cbrt(x) FROM nums;

-- case: power
-- shows: power
SELECT id, power(x, 2), pow(a, b), x ** 0.5, 2 ^ x FROM nums;

-- case: exp
-- shows: exp
SELECT id, exp(x), exp(a) FROM nums;

-- case: ln
-- shows: ln
SELECT id, ln(x) FROM nums WHERE x > 0;

-- case: ln-of-zero
-- shows: ln
-- error: zero
SELECT ln(abs(x)) FROM nums;

-- case: log
-- shows: log10, log2, log
SELECT id, log10(x), log(x), log2(x), log(3, x) FROM nums WHERE x > 0;

-- case: trigonometry
-- shows: sin, cos, tan
SELECT id, sin(x), cos(x), tan(x) FROM nums;

-- case: inverse-trigonometry
-- shows: asin, acos, atan, atan2
SELECT id, asin(x / 2000), acos(x / 2000), atan(x), atan2(x, b) FROM nums;

-- case: angles
-- shows: degrees, radians, pi
SELECT id, degrees(x), radians(x), x * pi() FROM nums;

-- case: isnan
-- shows: isnan
SELECT id, isnan(a / b) FROM nums;

-- case: isinf-isfinite
-- shows: isinf, isfinite
SELECT id, isinf(a / b), isfinite(a / b) FROM nums;

-- case: bitwise
-- shows: &, |, xor, ~
SELECT id, a & b, a | b, xor(a, b), ~a FROM nums;

-- case: shifts
-- shows: <<, >>
SELECT id, abs(a) << 3, a >> 1, a >> b FROM nums;

-- case: gcd-lcm
-- shows: gcd, lcm
SELECT id, gcd(a, b), lcm(a, b) FROM nums;
