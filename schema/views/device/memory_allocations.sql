-- Calls that allocate or free memory, scratch included. The times are those of the call.
CREATE VIEW memory_allocations AS
SELECT
  allocation.id,
  allocation.guid,
  category.string AS category,
  allocation.nid,
  process.pid,
  thread.tid,
  allocation.start,
  allocation."end",
  allocation."end" - allocation.start AS duration,
  allocation.type,
  allocation.level,
  agent.name AS agent_name,
  agent.absolute_index AS agent_abs_index,
  agent.logical_index AS agent_log_index,
  agent.type_index AS agent_type_index,
  agent.type AS agent_type,
  allocation.address,
  allocation.size,
  allocation.queue_id,
  queue.name AS queue_name,
  allocation.stream_id,
  stream.name AS stream_name,
  event.stack_id,
  event.parent_stack_id,
  event.correlation_id AS corr_id,
  allocation.event_id -- [hidden]
FROM rocpd_memory_allocate allocation
JOIN rocpd_info_process process ON process.id = allocation.pid AND process.guid = allocation.guid
JOIN rocpd_info_thread thread ON thread.id = allocation.tid AND thread.guid = allocation.guid
LEFT JOIN rocpd_info_agent agent ON agent.id = allocation.agent_id AND agent.guid = allocation.guid
LEFT JOIN rocpd_info_queue queue ON queue.id = allocation.queue_id AND queue.guid = allocation.guid
LEFT JOIN rocpd_info_stream stream ON stream.id = allocation.stream_id AND stream.guid = allocation.guid
LEFT JOIN rocpd_event event ON event.id = allocation.event_id AND event.guid = allocation.guid
LEFT JOIN rocpd_string category ON category.id = event.category_id AND category.guid = event.guid
WHERE allocation.event_id IS NOT NULL;
