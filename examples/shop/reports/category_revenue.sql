SELECT category, sum(units) AS units, sum(revenue) AS revenue
FROM gold.daily_sales
GROUP BY category
