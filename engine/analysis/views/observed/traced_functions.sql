-- The recorded calls that other views treat specially: those of HSA and RCCL, graph launches and pauses.
-- Other views skip their work when a profile has none.
-- [kept]
CREATE VIEW traced_functions AS
SELECT
  name, -- The function.
  count(*) AS calls -- Its calls.
FROM (
  SELECT name FROM regions WHERE name REGEXP '^(hsa_|nccl|roctxProfilerPause$|(hip|cuda|cu)GraphLaunch)'
  UNION ALL
  SELECT name FROM graph_launches
)
GROUP BY name;
