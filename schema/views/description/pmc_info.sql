-- Definitions of the counters that belong to a device.
CREATE VIEW pmc_info AS
SELECT
  counter.id,
  counter.guid,
  counter.nid,
  process.pid,
  agent.absolute_index AS agent_abs_index,
  counter.is_constant,
  counter.is_derived,
  counter.name,
  counter.description,
  counter.block,
  counter.expression
FROM rocpd_info_pmc counter
JOIN rocpd_info_agent agent ON agent.id = counter.agent_id AND agent.guid = counter.guid
JOIN rocpd_info_process process ON process.id = counter.pid AND process.guid = counter.guid;
