-- Queries of the kinds that users type, for `sweep.py`. Each gives its rows in one possible order.

-- name: gpu_time
SELECT count(*), sum(duration), min(start), max("end") FROM kernels;

-- name: costliest_kernels
SELECT name, count(*) AS runs, sum(duration) AS ns FROM kernels GROUP BY name ORDER BY ns DESC, name LIMIT 10;

-- name: longest_runs
SELECT name, start, duration FROM kernels ORDER BY duration DESC, id LIMIT 25;

-- name: time_by_stream
SELECT agent_abs_index, stream_id, count(*), sum(duration) FROM kernels GROUP BY 1, 2 ORDER BY 1, 2;

-- name: time_by_grid
SELECT name, grid_x, grid_y, count(*), avg(duration) FROM kernels GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3 LIMIT 30;

-- name: tiny_kernels
SELECT name, count(*) AS runs FROM kernels WHERE duration < 20000 GROUP BY name ORDER BY runs DESC, name LIMIT 20;

-- name: register_pressure
SELECT DISTINCT name, vgpr_count, lds_size FROM kernels WHERE vgpr_count >= 64 OR lds_size > 0 ORDER BY 2 DESC, 1, 3;

-- name: one_dispatch
SELECT name, start, duration FROM kernels WHERE dispatch_id = 4711;

-- name: last_tenth
SELECT name, count(*), sum(duration) FROM kernels
WHERE start > (SELECT max(start) - (max(start) - min(start)) / 10 FROM kernels)
GROUP BY name ORDER BY 3 DESC, 1 LIMIT 10;

-- name: runs_each_second
SELECT start / 1000000000 AS second, count(*), sum(duration) FROM kernels GROUP BY second ORDER BY second;

-- name: duration_digits
SELECT length(duration) AS digits, count(*) FROM kernels GROUP BY digits ORDER BY digits;

-- name: median_by_offset
SELECT duration FROM kernels ORDER BY duration LIMIT 1 OFFSET (SELECT count(*) / 2 FROM kernels);

-- name: median_of_each_kernel
WITH placed AS (
  SELECT name, duration, row_number() OVER (PARTITION BY name ORDER BY duration) AS place, count(*) OVER (PARTITION BY name) AS runs
  FROM kernels
)
SELECT name, duration FROM placed WHERE place = runs / 2 + 1 ORDER BY duration DESC, name LIMIT 20;

-- name: duration_deciles
SELECT tenth, min(duration), max(duration)
FROM (SELECT duration, ntile(10) OVER (ORDER BY duration) AS tenth FROM kernels) GROUP BY tenth ORDER BY tenth;

-- name: three_slowest_of_each
SELECT name, duration FROM (SELECT name, duration, rank() OVER (PARTITION BY name ORDER BY duration DESC) AS place FROM kernels)
WHERE place <= 3 ORDER BY name, duration;

-- name: slowest_run_of_each
SELECT name, max(duration), dispatch_id FROM kernels GROUP BY name ORDER BY name;

-- name: outliers_by_join
SELECT kernels.name, count(*) AS outliers
FROM kernels JOIN (SELECT name, avg(duration) AS usual FROM kernels GROUP BY name) means ON means.name = kernels.name
WHERE duration > 1.02 * usual GROUP BY 1 ORDER BY outliers DESC, 1 LIMIT 10;

-- name: outliers_by_window
SELECT name, count(*) AS outliers FROM (SELECT name, duration, avg(duration) OVER (PARTITION BY name) AS usual FROM kernels)
WHERE duration > 1.02 * usual GROUP BY 1 ORDER BY outliers DESC, 1 LIMIT 10;

-- name: moving_average
SELECT max(smoothed), min(smoothed)
FROM (SELECT avg(duration) OVER (ORDER BY start, id ROWS BETWEEN 99 PRECEDING AND CURRENT ROW) AS smoothed FROM kernels);

-- name: peak_among_neighbours
SELECT count(*) FROM (
  SELECT duration, max(duration) OVER (PARTITION BY stream_id ORDER BY start, id ROWS BETWEEN 5 PRECEDING AND 5 FOLLOWING) AS peak FROM kernels
) WHERE duration = peak;

-- name: busiest_millisecond
SELECT max(launches) FROM (SELECT count(*) OVER (ORDER BY start RANGE BETWEEN 1000000 PRECEDING AND CURRENT ROW) AS launches FROM kernels);

-- name: half_of_the_work_done
SELECT min(start) FROM (SELECT start, sum(duration) OVER (ORDER BY start, id) AS done FROM kernels)
WHERE 2 * done >= (SELECT sum(duration) FROM kernels);

-- name: largest_gaps
SELECT name, gap FROM (SELECT id, name, start - lag("end") OVER (PARTITION BY stream_id ORDER BY start, id) AS gap FROM kernels)
ORDER BY gap DESC, id LIMIT 20;

-- name: usual_successors
SELECT name, successor, count(*) AS times FROM (SELECT name, lead(name) OVER (ORDER BY start, id) AS successor FROM kernels)
GROUP BY 1, 2 ORDER BY times DESC, 1, 2 LIMIT 20;

-- name: gap_by_dispatch_id
SELECT max(later.start - earlier."end") FROM rocpd_kernel_dispatch earlier
JOIN rocpd_kernel_dispatch later ON later.id = earlier.id + 1 AND later.guid = earlier.guid;

-- name: kernel_before_each_copy
SELECT id, (SELECT name FROM kernels WHERE kernels.guid = copy.guid AND kernels."end" <= copy.start ORDER BY kernels."end" DESC LIMIT 1)
FROM (SELECT * FROM memory_copies ORDER BY id LIMIT 5) copy ORDER BY id;

-- name: wait_for_the_next_kernel
SELECT id, (SELECT min(start) FROM rocpd_kernel_dispatch work WHERE work.start >= copy."end") - "end"
FROM (SELECT * FROM rocpd_memory_copy ORDER BY id LIMIT 10) copy ORDER BY id;

-- name: calls_by_function
SELECT name, count(*), sum(duration), max(duration) FROM regions GROUP BY name ORDER BY 3 DESC, 1;

-- name: calls_by_thread
SELECT tid, category, count(*), count(DISTINCT name) FROM regions GROUP BY 1, 2 ORDER BY 1, 2;

-- name: synchronising_calls
SELECT name, start, duration, stack_id FROM regions WHERE name LIKE '%Synchronize%' ORDER BY duration DESC, id LIMIT 20;

-- name: marked_ranges
SELECT extdata ->> '$.message' AS text, count(*), sum(duration) FROM regions WHERE category LIKE 'MARKER%' GROUP BY text ORDER BY 3 DESC, 1 LIMIT 20;

-- name: calls_of_a_missing_library
SELECT name, count(*) FROM regions WHERE category = 'ROCDECODE_API' GROUP BY name ORDER BY name;

-- name: first_call_of_each_function
SELECT name, min(start) AS first_start FROM regions GROUP BY name ORDER BY first_start, name;

-- name: distinct_launches
SELECT count(DISTINCT stack_id), count(DISTINCT name) FROM kernels;

-- name: distinct_durations
SELECT name, count(DISTINCT duration) AS kinds FROM kernels GROUP BY name ORDER BY kinds DESC, name LIMIT 10;

-- name: queue_time_by_kernel
WITH launches AS MATERIALIZED (SELECT guid, stack_id, "end" AS returned FROM regions WHERE name LIKE '%Launch%')
SELECT name, avg(start - returned) AS ns FROM kernels JOIN launches USING (guid, stack_id) GROUP BY name ORDER BY ns DESC, name LIMIT 10;

-- name: calls_that_launch_nothing
SELECT name, count(*) FROM regions WHERE stack_id NOT IN (SELECT stack_id FROM kernels) GROUP BY name ORDER BY name;

-- name: arguments_by_name
SELECT name, type, count(*) FROM rocpd_arg GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2;

-- name: bytes_asked_for
SELECT call.name, sum(CAST(value AS INTEGER)) FROM rocpd_arg argument
JOIN (SELECT guid, event_id, name FROM regions WHERE name LIKE '%Memcpy%') call USING (guid, event_id)
WHERE argument.name = 'sizeBytes' GROUP BY 1 ORDER BY 1;

-- name: counters_that_were_not_collected
SELECT kernel_id, sum(value) FROM rocpd_kernel_dispatch JOIN rocpd_pmc_event USING (guid, event_id) GROUP BY 1 ORDER BY 1;

-- name: all_work_by_kind
SELECT kind, count(*), sum(duration) FROM (
  SELECT 'kernel' AS kind, duration FROM kernels
  UNION ALL SELECT 'copy', duration FROM memory_copies
  UNION ALL SELECT 'call', duration FROM regions
) GROUP BY kind ORDER BY kind;

-- name: kernels_of_one_queue_only
SELECT name FROM kernels WHERE queue_id = (SELECT min(queue_id) FROM kernels)
EXCEPT SELECT name FROM kernels WHERE queue_id > (SELECT min(queue_id) FROM kernels) ORDER BY name;

-- name: queues_of_each_kernel
SELECT name, length(group_concat(DISTINCT queue_id)) FROM kernels GROUP BY name ORDER BY name;

-- name: calls_by_depth
WITH RECURSIVE tree (guid, stack_id, depth) AS (
  SELECT guid, stack_id, 0 FROM rocpd_event WHERE id <= 1000
  UNION ALL
  SELECT child.guid, child.stack_id, depth + 1
  FROM tree JOIN rocpd_event child ON child.guid = tree.guid AND child.parent_stack_id = tree.stack_id
  WHERE depth < 3 AND child.stack_id <> tree.stack_id AND tree.stack_id > 0
)
SELECT depth, count(*) FROM tree GROUP BY depth ORDER BY depth;
