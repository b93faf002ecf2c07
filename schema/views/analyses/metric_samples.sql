-- Readings that rocprofiler-systems samples over time, such as power, load and memory in use.
CREATE VIEW metric_samples AS
-- Several readings can share an event. The n-th goes with the event's n-th sample.
WITH instants AS (
  SELECT
    guid, event_id, track_id, timestamp, rank, hostname, source,
    row_number() OVER (PARTITION BY guid, event_id ORDER BY id) AS nth
  FROM rocpd_sample
), readings AS (
  SELECT guid, event_id, pmc_id, value, row_number() OVER (PARTITION BY guid, event_id ORDER BY id) AS nth
  FROM rocpd_pmc_event
)
SELECT
  instant.guid,
  label.string AS name, -- The series.
  instant.timestamp, -- When it was read, in ns.
  reading.value, -- The reading.
  metric.units, -- Its unit.
  agent.absolute_index AS agent_abs_index, -- The CPU or GPU that was measured.
  instant.rank, -- [hidden]
  instant.hostname, -- [hidden]
  instant.source -- [hidden]
FROM instants instant
JOIN readings reading ON reading.guid = instant.guid AND reading.event_id = instant.event_id AND reading.nth = instant.nth
JOIN rocpd_track track ON track.id = instant.track_id AND track.guid = instant.guid
JOIN rocpd_info_pmc metric ON metric.id = reading.pmc_id AND metric.guid = reading.guid
LEFT JOIN rocpd_string label ON label.id = track.name_id AND label.guid = track.guid
LEFT JOIN rocpd_info_agent agent ON agent.id = metric.agent_id AND agent.guid = metric.guid
-- Streamed counters are in `spm_counters`.
WHERE label.string IS NOT 'SPM';
