-- Summed time of the kernels on each device and the copies to it. Overlapping work counts twice;
-- `device_utilization` counts it once.
CREATE VIEW busy AS
WITH work AS (
  SELECT guid, agent_id, start, "end" FROM rocpd_kernel_dispatch
  UNION ALL
  SELECT guid, dst_agent_id, start, "end" FROM rocpd_memory_copy
), totals AS (
  SELECT
    guid,
    agent_id,
    sum("end" - start) AS work_ns,
    max(max("end")) OVER () - min(min(start)) OVER () AS wall_ns
  FROM work
  GROUP BY guid, agent_id
)
SELECT
  totals.agent_id,
  agent.type,
  totals.work_ns AS GpuTime, -- Summed time, in ns.
  totals.wall_ns AS WallTime, -- First start to last end of all such work in all inputs, in ns.
  totals.work_ns * 1.0 / totals.wall_ns AS Busy -- Their ratio. It can exceed 1.
FROM totals
JOIN rocpd_info_agent agent ON agent.id = totals.agent_id AND agent.guid = totals.guid
ORDER BY totals.agent_id, totals.guid;
