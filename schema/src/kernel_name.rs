//! Forms of a kernel's name.

/// The bare function name, by the profiler's rule: `void ns::gemm<float>(int)` gives `gemm`.
pub fn truncated(demangled: &str) -> &str {
    let mut depth = 0_usize;
    let ending = demangled.trim_end_matches(|character| {
        match character {
            ')' | '>' | ']' => depth += 1,
            '(' | '<' | '[' if depth > 0 => depth -= 1,
            _ => return depth > 0 || character == ' ',
        }
        true
    });
    ending.rsplit([' ', ':']).next().filter(|name| !name.is_empty()).unwrap_or(demangled)
}
