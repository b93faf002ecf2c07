-- The value of each counter for each kernel run: the sum over its hardware instances. Columns that
-- are not aggregated come from the first reading.
CREATE VIEW counters_collection AS
SELECT
  min(reading.id) AS id, -- The first reading's row id.
  reading.guid,
  dispatch.dispatch_id,
  dispatch.kernel_id,
  reading.event_id,
  event.correlation_id,
  event.stack_id,
  event.parent_stack_id,
  process.pid,
  thread.tid,
  dispatch.agent_id,
  agent.absolute_index AS agent_abs_index,
  agent.logical_index AS agent_log_index,
  agent.type_index AS agent_type_index,
  agent.type AS agent_type,
  dispatch.queue_id,
  dispatch.grid_size_x,
  dispatch.grid_size_y,
  dispatch.grid_size_z,
  dispatch.grid_size_x * dispatch.grid_size_y * dispatch.grid_size_z AS grid_size, -- Work-items in the grid.
  symbol.display_name AS kernel_name,
  range_text.string AS kernel_region, -- The innermost ROCTx range at launch.
  dispatch.workgroup_size_x,
  dispatch.workgroup_size_y,
  dispatch.workgroup_size_z,
  dispatch.workgroup_size_x * dispatch.workgroup_size_y * dispatch.workgroup_size_z AS workgroup_size, -- Work-items in the workgroup.
  dispatch.group_segment_size AS lds_block_size,
  dispatch.private_segment_size AS scratch_size,
  symbol.arch_vgpr_count AS vgpr_count, -- Vector registers.
  symbol.accum_vgpr_count,
  symbol.sgpr_count,
  counter.name AS counter_name,
  counter.symbol AS counter_symbol,
  counter.component,
  counter.description,
  counter.block,
  counter.expression,
  counter.value_type,
  counter.id AS counter_id, -- The counter's row id.
  sum(reading.value) AS value, -- [unless rocpd_event.parent_id] Sum over the hardware instances.
  sum(reading.value) / count(DISTINCT coalesce(json_extract(reading.extdata, '$.replay_pass'), 0)) AS value, -- [if rocpd_event.parent_id] That sum, averaged over the passes of a replayed kernel.
  dispatch.start,
  dispatch."end",
  counter.is_constant,
  counter.is_derived,
  dispatch."end" - dispatch.start AS duration,
  category.string AS category,
  dispatch.nid,
  event.extdata,
  symbol.code_object_id
FROM rocpd_pmc_event reading
JOIN rocpd_info_pmc counter ON counter.id = reading.pmc_id AND counter.guid = reading.guid
JOIN rocpd_kernel_dispatch dispatch ON dispatch.event_id = reading.event_id AND dispatch.guid = reading.guid
JOIN rocpd_info_process process ON process.id = dispatch.pid AND process.guid = dispatch.guid
JOIN rocpd_info_agent agent ON agent.id = dispatch.agent_id AND agent.guid = dispatch.guid
JOIN rocpd_info_kernel_symbol symbol ON symbol.id = dispatch.kernel_id AND symbol.guid = dispatch.guid
JOIN rocpd_info_thread thread ON thread.id = dispatch.tid AND thread.guid = dispatch.guid
LEFT JOIN rocpd_string range_text ON range_text.id = dispatch.region_name_id AND range_text.guid = dispatch.guid
LEFT JOIN rocpd_event event ON event.id = reading.event_id AND event.guid = reading.guid
LEFT JOIN rocpd_string category ON category.id = event.category_id AND category.guid = event.guid
WHERE reading.sample_id IS NULL -- [if rocpd_pmc_event.sample_id]
GROUP BY reading.guid, dispatch.dispatch_id, counter.name, dispatch.agent_id
ORDER BY reading.guid, dispatch.dispatch_id, counter.name, dispatch.agent_id;
