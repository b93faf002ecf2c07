-- The bytes that each process holds on each agent, after every change. A free releases the live
-- allocation at its address, or else changes nothing.
CREATE VIEW memory_usage AS
WITH calls AS (
  SELECT
    guid, id, start, type, size, address, agent_abs_index, rank, hostname, source,
    type IN ('ALLOC', 'REALLOC') AS allocates,
    -- Scratch has no address, but each queue has at most one block.
    CASE WHEN level = 'SCRATCH' THEN coalesce(queue_id, 0) END AS scratch_queue
  FROM memory_allocations
), paired AS (
  SELECT
    guid, id, start, type, size, agent_abs_index, allocates, rank, hostname, source,
    lag(size * allocates, 1, 0) OVER same_block AS held_bytes,
    lag(agent_abs_index) OVER same_block AS holder
  FROM calls
  WINDOW same_block AS (PARTITION BY guid, address, scratch_queue ORDER BY start, id)
), changes AS (
  SELECT
    guid, id, start, rank, hostname, source,
    CASE WHEN allocates THEN agent_abs_index ELSE holder END AS agent_abs_index,
    size * allocates - held_bytes * (type <> 'ALLOC') AS change_bytes
  FROM paired
)
SELECT
  guid,
  agent_abs_index, -- The CPU or GPU that holds the memory.
  start AS timestamp, -- Start of the call, in ns.
  sum(change_bytes) OVER (PARTITION BY guid, agent_abs_index ORDER BY start, id) AS live_bytes, -- Bytes held after it.
  change_bytes, -- [hidden] Bytes gained by it; negative for a free.
  rank, -- [hidden]
  hostname, -- [hidden]
  source -- [hidden]
FROM changes
WHERE change_bytes <> 0;
