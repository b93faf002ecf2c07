-- Arguments of API calls, one row each.
CREATE VIEW region_args AS
SELECT
  region.id, -- The call's row id in `regions`.
  region.guid,
  region.nid,
  process.pid,
  argument.type,
  argument.name,
  argument.value
FROM rocpd_arg argument
JOIN rocpd_region region ON region.event_id = argument.event_id AND region.guid = argument.guid
JOIN rocpd_info_process process ON process.id = region.pid AND process.guid = region.guid;
