-- Counter readings of kernel runs, one row for each hardware instance.
CREATE VIEW pmc_events AS
SELECT
  reading.id,
  reading.guid,
  reading.pmc_id,
  reading.event_id,
  category.string AS category,
  symbol.display_name AS name, -- The kernel's name.
  dispatch.nid,
  process.pid,
  dispatch.dispatch_id,
  dispatch.start,
  dispatch."end",
  dispatch."end" - dispatch.start AS duration,
  counter.name AS counter_name,
  reading.value AS counter_value,
  coalesce(json_extract(reading.extdata, '$.replay_pass'), 0) AS replay_pass -- [if rocpd_event.parent_id] The pass of a replayed kernel.
FROM rocpd_pmc_event reading
JOIN rocpd_info_pmc counter ON counter.id = reading.pmc_id AND counter.guid = reading.guid
JOIN rocpd_kernel_dispatch dispatch ON dispatch.event_id = reading.event_id AND dispatch.guid = reading.guid
JOIN rocpd_info_process process ON process.id = dispatch.pid AND process.guid = dispatch.guid
LEFT JOIN rocpd_info_kernel_symbol symbol ON symbol.id = dispatch.kernel_id AND symbol.guid = dispatch.guid
LEFT JOIN rocpd_event event ON event.id = reading.event_id AND event.guid = reading.guid
LEFT JOIN rocpd_string category ON category.id = event.category_id AND category.guid = event.guid;
