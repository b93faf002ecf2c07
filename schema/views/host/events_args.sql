-- Arguments with their events, one row each.
CREATE VIEW events_args AS
SELECT
  argument.event_id,
  category.string AS category,
  event.stack_id,
  event.parent_stack_id,
  event.correlation_id,
  argument.position AS arg_position, -- Position, from 0.
  argument.type AS arg_type, -- C type.
  argument.name AS arg_name, -- Parameter name.
  argument.value AS arg_value, -- The value, formatted.
  event.call_stack,
  event.line_info,
  argument.extdata,
  argument.guid -- [hidden]
FROM rocpd_arg argument
LEFT JOIN rocpd_event event ON event.id = argument.event_id AND event.guid = argument.guid
LEFT JOIN rocpd_string category ON category.id = event.category_id AND category.guid = event.guid
WHERE argument.event_id IS NOT NULL;
