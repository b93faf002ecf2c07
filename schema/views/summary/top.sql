-- Kernels, copies and regions together by total time, largest first. Nested regions count in full.
CREATE VIEW top AS
WITH totals AS (
  SELECT
    symbol.display_name AS name,
    symbol.id IS NOT NULL AS is_named,
    count(*) AS calls,
    sum(dispatch."end" - dispatch.start) AS total_ns
  FROM rocpd_kernel_dispatch dispatch
  LEFT JOIN rocpd_info_kernel_symbol symbol ON symbol.id = dispatch.kernel_id AND symbol.guid = dispatch.guid
  GROUP BY 1, 2
  UNION ALL
  SELECT
    label.string AS name,
    label.id IS NOT NULL AS is_named,
    count(*) AS calls,
    sum(transfer."end" - transfer.start) AS total_ns
  FROM rocpd_memory_copy transfer
  LEFT JOIN rocpd_string label ON label.id = transfer.name_id AND label.guid = transfer.guid
  GROUP BY 1, 2
  UNION ALL
  SELECT
    label.string AS name,
    label.id IS NOT NULL AS is_named,
    count(*) AS calls,
    sum(region."end" - region.start) AS total_ns
  FROM rocpd_region region
  LEFT JOIN rocpd_string label ON label.id = region.name_id AND label.guid = region.guid
  GROUP BY 1, 2
), shares AS (
  SELECT
    name,
    is_named,
    sum(calls) AS calls,
    sum(total_ns) AS total_ns,
    sum(sum(total_ns)) OVER () AS overall_ns
  FROM totals
  GROUP BY name, is_named
)
SELECT
  name, -- The kernel, direction or function.
  calls AS total_calls, -- Number of runs.
  total_ns / 1000.0 AS total_duration, -- Total time, in microseconds.
  (total_ns / calls) / 1000.0 AS average, -- Mean time in microseconds, cut to whole ns.
  total_ns * 100.0 / overall_ns AS percentage -- Share of all that time.
FROM shares
WHERE is_named
ORDER BY total_duration DESC, name;
