-- Kernels by total time, largest first.
CREATE VIEW top_kernels AS
WITH totals AS (
  SELECT
    symbol.display_name AS name,
    symbol.id IS NOT NULL AS is_named,
    count(*) AS calls,
    sum(dispatch."end" - dispatch.start) AS total_ns
  FROM rocpd_kernel_dispatch dispatch
  LEFT JOIN rocpd_info_kernel_symbol symbol ON symbol.id = dispatch.kernel_id AND symbol.guid = dispatch.guid
  GROUP BY 1, 2
), shares AS (
  SELECT *, sum(total_ns) OVER () AS overall_ns FROM totals
)
SELECT
  name, -- Demangled name.
  calls AS total_calls, -- Number of runs.
  total_ns / 1000.0 AS total_duration, -- Total time, in microseconds.
  (total_ns / calls) / 1000.0 AS average, -- Mean time in microseconds, cut to whole ns.
  total_ns * 100.0 / overall_ns AS percentage, -- Share of all kernel time.
  total_ns / 1000.0 AS duration -- [hidden] Same as `total_duration`.
FROM shares
WHERE is_named
ORDER BY total_duration DESC, name;
