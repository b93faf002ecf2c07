-- PC samples, with their events and their undecoded blobs.
-- `rocpd_gpu_pc_sample_decoded` has the blobs' fields and the instructions.
-- [if rocpd_gpu_pc_sample.id]
CREATE VIEW pc_samples AS
SELECT
  taken.id,
  taken.guid,
  taken.timestamp,
  taken.nid,
  taken.pid, -- The process's row id.
  taken.tid, -- The row id of the thread that launched the kernel.
  taken.agent_id,
  taken.event_id,
  taken.dispatch_id,
  taken.correlation_id,
  taken.exec_mask,
  taken.code_object_id,
  taken.code_object_offset,
  taken.wave_issued,
  taken.inst_type,
  taken.stall_reason,
  taken.wave_count,
  event.stack_id,
  event.parent_stack_id,
  event.parent_id,
  packed.schema_id,
  packed.blob,
  agent.absolute_index AS agent_abs_index,
  code.uri AS code_object_uri
FROM rocpd_gpu_pc_sample taken
LEFT JOIN rocpd_event event ON event.id = taken.event_id AND event.guid = taken.guid
LEFT JOIN rocpd_blob_event packed ON packed.event_id = taken.event_id AND packed.guid = taken.guid
LEFT JOIN rocpd_info_agent agent ON agent.id = taken.agent_id AND agent.guid = taken.guid
LEFT JOIN rocpd_info_code_object code ON code.id = taken.code_object_id AND code.guid = taken.guid;
