-- Arguments named `stream` that record which stream they mean. No known profiler writes any.
CREATE VIEW stream_args AS
SELECT
  argument.id AS argument_id, -- The argument's row id.
  argument.event_id,
  argument.position AS arg_position, -- Position, from 0.
  argument.type AS arg_type, -- C type.
  argument.value AS arg_value, -- The value, formatted.
  json_extract(argument.extdata, '$.stream_id') AS stream_id,
  stream.nid,
  process.pid,
  stream.name AS stream_name,
  stream.extdata
FROM rocpd_arg argument
JOIN rocpd_info_stream stream
  ON stream.id = json_extract(argument.extdata, '$.stream_id') AND stream.guid = argument.guid
JOIN rocpd_info_process process ON process.id = stream.pid AND process.guid = stream.guid
WHERE argument.name = 'stream';
