-- Readings of streaming counters, one row each.
-- [if rocpd_pmc_event.sample_id]
CREATE VIEW spm_counters AS
SELECT
  reading.id,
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
  counter.xcc, -- [if rocpd_info_pmc.xcc] [unless rocpd_pmc_event.xcc]
  reading.xcc, -- [unless rocpd_info_pmc.xcc]
  coalesce(counter.xcc, reading.xcc) AS xcc, -- [if rocpd_info_pmc.xcc] [if rocpd_pmc_event.xcc]
  counter.shader_engine, -- [if rocpd_info_pmc.shader_engine] [unless rocpd_pmc_event.shader_engine]
  reading.shader_engine, -- [unless rocpd_info_pmc.shader_engine]
  coalesce(counter.shader_engine, reading.shader_engine) AS shader_engine, -- [if rocpd_info_pmc.shader_engine] [if rocpd_pmc_event.shader_engine]
  counter.shader_array, -- [if rocpd_info_pmc.shader_array]
  counter.wgp, -- [if rocpd_info_pmc.wgp]
  counter.instance, -- [if rocpd_info_pmc.instance] [unless rocpd_pmc_event.instance]
  reading.instance, -- [unless rocpd_info_pmc.instance]
  coalesce(counter.instance, reading.instance) AS instance, -- [if rocpd_info_pmc.instance] [if rocpd_pmc_event.instance]
  reading.value,
  instant.timestamp,
  counter.is_constant,
  counter.is_derived,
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
JOIN rocpd_sample instant ON instant.id = reading.sample_id AND instant.guid = reading.guid;
