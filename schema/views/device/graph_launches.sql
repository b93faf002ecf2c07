-- Launches of HIP graphs.
-- [if rocpd_graph_launch.id]
CREATE VIEW graph_launches AS
SELECT
  launch.id,
  launch.guid,
  launch.nid,
  process.pid,
  thread.tid,
  launch.agent_id,
  agent.absolute_index AS agent_abs_index,
  agent.logical_index AS agent_log_index,
  agent.type_index AS agent_type_index,
  agent.type AS agent_type,
  launch.queue_id,
  queue.name AS queue,
  'Graph Execution' AS name, -- Always `Graph Execution`.
  launch.start,
  launch."end",
  launch."end" - launch.start AS duration,
  launch.graph_exec_id,
  launch.kernel_dispatch_count,
  launch.event_id,
  event.stack_id,
  event.parent_stack_id,
  event.correlation_id AS corr_id
FROM rocpd_graph_launch launch
JOIN rocpd_info_process process ON process.id = launch.pid AND process.guid = launch.guid
JOIN rocpd_info_thread thread ON thread.id = launch.tid AND thread.guid = launch.guid
LEFT JOIN rocpd_info_agent agent ON agent.id = launch.agent_id AND agent.guid = launch.guid
LEFT JOIN rocpd_info_queue queue ON queue.id = launch.queue_id AND queue.guid = launch.guid
LEFT JOIN rocpd_event event ON event.id = launch.event_id AND event.guid = launch.guid
WHERE launch.event_id IS NOT NULL;
