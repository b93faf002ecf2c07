//! PC samples: blobs as columns, and the instructions that were sampled.
//!
//! ```text
//! rocpd_gpu_pc_sample ─ its blob ──────── ─ fields (`blob_field`) ─ instruction (`disassembly`)
//!                       in the scan          one call for each column that a query uses
//! ```

mod blob_field;
mod decoder;
mod functions;
mod metadata;
mod views;

use std::sync::Arc;

use rocpd_scan::Problem;
use rocpd_scan::disassembly::Disassembly;
use rocpd_schema::blob::Layouts;

use crate::Options;
use crate::catalog::Catalog;

pub use decoder::SampleDecoder;

/// What a catalog needs to decode blobs and instructions. Each part is `None` if the inputs'
/// metadata does not allow it, and then the views that need it do not exist.
#[derive(Default)]
pub struct Decoding {
    layouts: Option<Arc<Layouts>>,
    pub disassembly: Option<Arc<Disassembly>>,
    /// Why a part is `None`.
    pub(super) problem: Option<Problem>,
}

impl Decoding {
    /// Reads the layouts, and no sample. Whatever is wrong with them is only a warning.
    pub(crate) fn open(catalog: &Catalog, options: &Options) -> Self {
        let mut decoding = Self::default();
        let opened = metadata::layouts(catalog).and_then(|layouts| {
            decoding.layouts = Some(Arc::new(layouts));
            decoding.disassembly = Some(Arc::new(Disassembly::open(
                catalog.recordings(),
                &options.codeobj_path_prefix_map,
                !options.no_cache_disassembly,
                &options.monitor,
            )?));
            Ok(())
        });
        let problem = |cause| {
            Problem::new("invalid_blobs", None, format!("skipping decoded blob/ISA views: {cause}"))
        };
        Self { problem: opened.err().map(problem), ..decoding }
    }

    /// Stores what was disassembled. No scan may be running.
    pub(crate) fn close(&self) {
        self.disassembly.iter().for_each(|disassembly| disassembly.write_back());
    }
}
