-- GPU barriers of `hipEventRecord` and `hipStreamWaitEvent`.
-- [if rocpd_hip_event.id]
CREATE VIEW hip_events AS
SELECT
  barrier.id,
  barrier.guid,
  category.string AS category,
  barrier.nid,
  process.pid,
  thread.tid,
  barrier.start,
  barrier."end",
  barrier."end" - barrier.start AS duration,
  label.string AS name, -- The operation.
  barrier.stream_id,
  barrier.queue_id,
  stream.name AS stream_name,
  queue.name AS queue_name,
  agent.name AS device,
  agent.absolute_index AS agent_abs_index,
  agent.logical_index AS agent_log_index,
  agent.type_index AS agent_type_index,
  agent.type AS agent_type,
  barrier.hip_event_handle,
  barrier.source_queue_id,
  event.stack_id,
  event.parent_stack_id,
  event.correlation_id AS corr_id
FROM rocpd_hip_event barrier
JOIN rocpd_string label ON label.id = barrier.name_id AND label.guid = barrier.guid
JOIN rocpd_info_process process ON process.id = barrier.pid AND process.guid = barrier.guid
JOIN rocpd_info_thread thread ON thread.id = barrier.tid AND thread.guid = barrier.guid
LEFT JOIN rocpd_info_agent agent ON agent.id = barrier.agent_id AND agent.guid = barrier.guid
LEFT JOIN rocpd_info_queue queue ON queue.id = barrier.queue_id AND queue.guid = barrier.guid
LEFT JOIN rocpd_info_stream stream ON stream.id = barrier.stream_id AND stream.guid = barrier.guid
LEFT JOIN rocpd_event event ON event.id = barrier.event_id AND event.guid = barrier.guid
LEFT JOIN rocpd_string category ON category.id = event.category_id AND category.guid = event.guid
WHERE barrier.event_id IS NOT NULL;
