-- PC samples, with their events and their undecoded blobs.
-- `rocpd_gpu_pc_sample_decoded` has the blobs' fields and the instructions.
-- [if rocpd_gpu_pc_sample.id]
CREATE VIEW pc_samples AS
SELECT
  sample.id,
  sample.guid,
  sample.timestamp,
  sample.nid,
  sample.pid,
  sample.tid,
  sample.agent_id,
  sample.event_id,
  sample.dispatch_id,
  sample.correlation_id,
  sample.exec_mask,
  sample.code_object_id,
  sample.code_object_offset,
  sample.wave_issued,
  sample.inst_type,
  sample.stall_reason,
  sample.wave_count,
  event.stack_id,
  event.parent_stack_id,
  event.parent_id,
  extension.schema_id,
  extension.blob,
  agent.absolute_index AS agent_abs_index,
  code.uri AS code_object_uri
FROM rocpd_gpu_pc_sample sample
LEFT JOIN rocpd_event event ON event.id = sample.event_id AND event.guid = sample.guid
LEFT JOIN rocpd_blob_event extension ON extension.event_id = sample.event_id AND extension.guid = sample.guid
LEFT JOIN rocpd_info_agent agent ON agent.id = sample.agent_id AND agent.guid = sample.guid
LEFT JOIN rocpd_info_code_object code ON code.id = sample.code_object_id AND code.guid = sample.guid;
