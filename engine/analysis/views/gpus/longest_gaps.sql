-- The 20 longest gaps of each run.
-- [report gaps 4] The 20 longest. The view `gpu_gaps` has all.
-- [needs kernels]
CREATE VIEW longest_gaps AS
SELECT
  hostname,
  agent_abs_index, -- The GPU, within its host.
  start,
  gap."end",
  duration,
  previous_name, -- The kernel or copy whose end began the gap.
  next_name, -- The kernel or copy whose start ended it.
  run,
  rank, -- NULL where ranks share the GPU.
  cause, -- As in `gpu_gaps`.
  host_activity -- The innermost range or call that fills most of it.
FROM (
  SELECT *, device, row_number() OVER (PARTITION BY run ORDER BY duration DESC, device, start) AS place FROM idle_time
) gap
LEFT JOIN gap_reasons reason ON reason.device = gap.device AND reason."end" = gap."end"
WHERE place <= 20
ORDER BY run, place;
