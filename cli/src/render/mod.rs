//! One answer in one format. All but PDF and templates stream, and so take little memory.

pub(crate) mod columnar;
mod columns;
pub(crate) mod console;
pub(crate) mod csv;
pub(crate) mod html;
pub(crate) mod json;
pub(crate) mod markdown;
mod number;
pub(crate) mod pdf;
mod rows;
pub(crate) mod screen;
pub(crate) mod template;
pub(crate) mod text;
