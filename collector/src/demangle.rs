//! C++ names. The demangler is the one that `rocprofv3` uses, so that both give equal names. The
//! SDK depends on its library, which is therefore always there.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::null_mut;
use std::sync::OnceLock;

type Demangler =
    unsafe extern "C" fn(*const c_char, *mut c_char, *mut usize, &mut c_int) -> *mut c_char;

static DEMANGLER: OnceLock<Option<Demangler>> = OnceLock::new();

/// Finds the demangler. Callbacks must not: they may run while the dynamic loader holds its lock.
pub(crate) fn load() {
    // SAFETY: this is the signature in the Itanium C++ ABI.
    DEMANGLER
        .get_or_init(|| unsafe { crate::sdk::symbol((c"libstdc++.so.6", 0), c"__cxa_demangle") });
}

/// A function's name. One that is not mangled, such as `f`, must not be taken for a type.
pub(crate) fn function(name: &str) -> String {
    if name.starts_with("_Z") { type_name(name) } else { name.to_owned() }
}

/// A type's name, or `name` itself if it cannot be demangled.
pub(crate) fn type_name(name: &str) -> String {
    let (Some(Some(demangler)), Ok(mangled)) = (DEMANGLER.get(), CString::new(name)) else {
        return name.to_owned();
    };
    // SAFETY: given no buffer, the demangler returns null or a string that is ours to free.
    unsafe {
        let result = demangler(mangled.as_ptr(), null_mut(), null_mut(), &mut 0);
        if result.is_null() {
            return name.to_owned();
        }
        let demangled = CStr::from_ptr(result).to_string_lossy().into_owned();
        libc::free(result.cast());
        demangled
    }
}
