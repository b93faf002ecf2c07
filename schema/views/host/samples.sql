-- Instants on CPU threads, such as ROCTx marks. For series without a thread, see `metric_samples`.
CREATE VIEW samples AS
SELECT
  instant.id,
  instant.guid,
  category.string AS category,
  label.string AS name, -- The series' name.
  track.nid,
  process.pid,
  thread.tid,
  instant.timestamp,
  instant.event_id,
  event.stack_id,
  event.parent_stack_id,
  event.correlation_id AS corr_id,
  event.extdata, -- Details as JSON. `message` holds the text of a ROCTx marker.
  event.call_stack,
  event.line_info
FROM rocpd_sample instant
JOIN rocpd_track track ON track.id = instant.track_id AND track.guid = instant.guid
JOIN rocpd_info_process process ON process.id = track.pid AND process.guid = track.guid
JOIN rocpd_info_thread thread ON thread.id = track.tid AND thread.guid = track.guid
LEFT JOIN rocpd_string label ON label.id = track.name_id AND label.guid = track.guid
LEFT JOIN rocpd_event event ON event.id = instant.event_id AND event.guid = instant.guid
LEFT JOIN rocpd_string category ON category.id = event.category_id AND category.guid = event.guid
WHERE instant.event_id IS NOT NULL;
