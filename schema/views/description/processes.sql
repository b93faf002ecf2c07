-- The profiled processes, with their hosts.
CREATE VIEW processes AS
SELECT
  node.id AS nid,
  node.machine_id,
  node.system_name,
  node.hostname,
  node."release" AS system_release, -- Kernel release.
  node.version AS system_version, -- Kernel version.
  process.guid,
  process.ppid,
  process.pid,
  process.init,
  process.start,
  process."end",
  process.fini,
  process.command
FROM rocpd_info_process process
JOIN rocpd_info_node node ON node.id = process.nid AND node.guid = process.guid;
