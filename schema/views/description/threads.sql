-- The profiled threads, with their hosts.
CREATE VIEW threads AS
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
  thread.tid,
  thread.start,
  thread."end",
  thread.name
FROM rocpd_info_thread thread
JOIN rocpd_info_node node ON node.id = thread.nid AND node.guid = thread.guid
JOIN rocpd_info_process process ON process.id = thread.pid AND process.guid = thread.guid;
