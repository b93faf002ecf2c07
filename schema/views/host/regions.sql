-- Intervals on CPU threads: API calls and ROCTx ranges.
CREATE VIEW regions AS
SELECT
  region.id,
  region.guid,
  category.string AS category,
  label.string AS name, -- The function. For a ROCTx range's text, see `roctx_ranges`.
  region.nid,
  process.pid,
  thread.tid,
  region.start,
  region."end",
  region."end" - region.start AS duration,
  region.event_id,
  event.stack_id,
  event.parent_stack_id,
  event.correlation_id AS corr_id,
  event.extdata, -- Details as JSON. `message` holds the text of a ROCTx marker.
  event.call_stack,
  event.line_info
FROM rocpd_region region
JOIN rocpd_string label ON label.id = region.name_id AND label.guid = region.guid
JOIN rocpd_info_process process ON process.id = region.pid AND process.guid = region.guid
JOIN rocpd_info_thread thread ON thread.id = region.tid AND thread.guid = region.guid
LEFT JOIN rocpd_event event ON event.id = region.event_id AND event.guid = region.guid
LEFT JOIN rocpd_string category ON category.id = event.category_id AND category.guid = event.guid
WHERE region.event_id IS NOT NULL;
