-- The ranges that a thread's launches fall inside: its own, the process-wide ones, and those of the
-- main thread, if it launches work on its behalf. Marks and RCCL's ranges are left out.
CREATE VIEW lane_ranges AS
WITH ranges AS (
  SELECT
    guid, name, start, "end", id, occurrence, run, rank, hostname, source,
    CASE WHEN is_process_wide THEN -1 WHEN tid = pid THEN 0 ELSE tid END AS owner
  FROM roctx_ranges
  WHERE NOT (is_mark OR is_rccl)
), lanes AS (
  SELECT guid, 0 AS lane, 0 AS helps_main FROM recordings
  UNION ALL
  SELECT guid, tid, helps_main FROM range_threads
), sharing AS (
  SELECT guid, lane, lane AS owner FROM lanes
  UNION ALL
  SELECT guid, lane, -1 FROM lanes
  UNION ALL
  SELECT guid, lane, 0 FROM lanes WHERE helps_main
)
SELECT
  ranges.guid,
  lane, -- The id of one of `range_threads`, or 0 for the main thread and all that open no range.
  name, -- The range's text.
  start,
  "end",
  id, -- Row id of the region.
  occurrence, -- As in `roctx_ranges`.
  run, -- [hidden]
  rank, -- [hidden]
  hostname, -- [hidden]
  source -- [hidden]
FROM ranges
JOIN sharing ON sharing.guid = ranges.guid AND sharing.owner = ranges.owner;
