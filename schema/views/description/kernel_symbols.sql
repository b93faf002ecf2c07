-- Loaded kernels, whether they ran or not.
CREATE VIEW kernel_symbols AS
SELECT
  symbol.id,
  symbol.guid,
  symbol.nid,
  process.pid,
  symbol.code_object_id,
  symbol.kernel_name,
  symbol.display_name,
  symbol.kernel_object,
  symbol.kernarg_segment_size,
  symbol.kernarg_segment_alignment,
  symbol.group_segment_size,
  symbol.private_segment_size,
  symbol.sgpr_count,
  symbol.arch_vgpr_count,
  symbol.accum_vgpr_count,
  json_extract(symbol.extdata, '$.size') AS kernel_symbol_size, -- Size of the profiler's C struct, not of the code.
  json_extract(symbol.extdata, '$.kernel_id') AS kernel_id,
  json_extract(symbol.extdata, '$.kernel_code_entry_byte_offset') AS kernel_code_entry_byte_offset, -- Bytes from the descriptor to the code.
  json_extract(symbol.extdata, '$.formatted_kernel_name') AS formatted_kernel_name, -- The name as the run was asked to show it.
  json_extract(symbol.extdata, '$.demangled_kernel_name') AS demangled_kernel_name, -- Demangled name.
  json_extract(symbol.extdata, '$.truncated_kernel_name') AS truncated_kernel_name, -- Bare function name.
  json_extract(symbol.extdata, '$.kernel_address.handle') AS kernel_address -- Address of the code.
FROM rocpd_info_kernel_symbol symbol
JOIN rocpd_info_process process ON process.id = symbol.pid AND process.guid = symbol.guid;
