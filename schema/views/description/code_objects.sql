-- GPU binaries, once for each device that loaded them.
CREATE VIEW code_objects AS
SELECT
  code.id,
  code.guid,
  code.nid,
  process.pid,
  agent.absolute_index AS agent_abs_index,
  code.uri,
  code.load_base,
  code.load_size,
  code.load_delta,
  code.storage_type AS storage_type_str, -- `FILE` or `MEMORY`.
  json_extract(code.extdata, '$.size') AS code_object_size, -- Size of the profiler's C struct, not of the code.
  json_extract(code.extdata, '$.storage_type') AS storage_type, -- 1 for a file, 2 for memory.
  json_extract(code.extdata, '$.memory_base') AS memory_base, -- Address of a binary loaded from memory.
  json_extract(code.extdata, '$.memory_size') AS memory_size -- Its size, in bytes.
FROM rocpd_info_code_object code
JOIN rocpd_info_agent agent ON agent.id = code.agent_id AND agent.guid = code.guid
JOIN rocpd_info_process process ON process.id = code.pid AND process.guid = code.guid;
