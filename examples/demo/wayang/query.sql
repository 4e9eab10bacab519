SELECT region, SUM(amount) FROM fs.orders GROUP BY region ORDER BY region
