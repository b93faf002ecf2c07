-- The intervals in which work may have run on a GPU without being recorded. They can overlap
-- recorded work, and intervals with different causes can overlap each other.
-- [kept]
CREATE VIEW unobserved_time AS
WITH lapses AS (
  SELECT guid, NULL AS agent_abs_index, start, "end", 'pause' AS cause FROM whole.pauses
  UNION ALL
  SELECT guid, NULL, start, "end", iif(is_pause, 'pause', 'missing_kernels') FROM whole.unrecorded_launches WHERE "end" IS NOT NULL
  UNION ALL
  SELECT guid, agent_abs_index, start, "end", 'missing_kernels' FROM whole.dispatch_holes
), by_device AS (
  SELECT device, cause, max(lapse.start, used.start) AS start, min(coalesce(lapse."end", used."end"), used."end") AS "end"
  FROM lapses lapse
  JOIN whole.recording_gpus used ON used.guid = lapse.guid
  WHERE coalesce(lapse.agent_abs_index = used.agent_abs_index, 1)
  UNION ALL
  SELECT device, 'between_recordings', start, "end"
  FROM interval_gaps((SELECT device, guid AS name, start, "end" FROM whole.recording_gpus), 'device')
)
SELECT
  run,
  hostname,
  agent_abs_index, -- The GPU, within its host.
  rank, -- NULL where ranks share the GPU.
  max(lapse.start, gpu.start) AS start,
  min(lapse."end", gpu."end") AS "end",
  min(lapse."end", gpu."end") - max(lapse.start, gpu.start) AS duration,
  cause, -- `between_recordings`, `pause` or `missing_kernels`.
  gpu.device -- [hidden] Its number in `gpu_devices`.
FROM interval_union((SELECT * FROM by_device WHERE start < "end"), 'device', 'cause') lapse
JOIN gpu_devices gpu ON gpu.device = lapse.device
WHERE max(lapse.start, gpu.start) < min(lapse."end", gpu."end");
