-- Calls that allocate or free scratch memory, in order of start.
CREATE VIEW scratch_memory AS
SELECT
  allocation.id,
  allocation.guid,
  allocation.nid,
  process.pid,
  allocation.type AS operation,
  agent.name AS agent_name,
  agent.absolute_index AS agent_abs_index,
  agent.logical_index AS agent_log_index,
  agent.type_index AS agent_type_index,
  agent.type AS agent_type,
  allocation.queue_id,
  thread.tid,
  json_extract(allocation.extdata, '$.flags') AS alloc_flags, -- Bit 0 is "use once", bit 1 "alternate".
  allocation.start,
  allocation."end",
  allocation."end" - allocation.start AS duration,
  allocation.size,
  allocation.address,
  event.correlation_id,
  event.stack_id,
  event.parent_stack_id,
  event.correlation_id AS corr_id,
  category.string AS category,
  event.extdata AS event_extdata
FROM rocpd_memory_allocate allocation
JOIN rocpd_info_process process ON process.id = allocation.pid AND process.guid = allocation.guid
JOIN rocpd_info_thread thread ON thread.id = allocation.tid AND thread.guid = allocation.guid
LEFT JOIN rocpd_info_agent agent ON agent.id = allocation.agent_id AND agent.guid = allocation.guid
LEFT JOIN rocpd_event event ON event.id = allocation.event_id AND event.guid = allocation.guid
LEFT JOIN rocpd_string category ON category.id = event.category_id AND category.guid = event.guid
WHERE allocation.event_id IS NOT NULL AND allocation.level = 'SCRATCH'
ORDER BY allocation.start;
