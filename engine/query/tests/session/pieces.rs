//! Reading a recording piece by piece, as exports and the viewer do.

use rocpd_benchmarks::{Kernel, Profile};
use rocpd_query::Library;
use rocpd_scan::RecordedRows;

use super::Job;

#[test]
fn a_piece_uses_the_look_ups_of_the_one_before() {
    let job = Job(tempfile::tempdir().unwrap());
    let kernels = (0..2000).map(|n| Kernel::new("gemm", n, 2 * n));
    Profile::new().with_all(kernels).write(job.0.path().join("0.db")).unwrap();
    let session = job.open(Library::default(), |_| ());
    let bytes_of_second = |first: usize| {
        let (table, recordings) =
            (session.catalog.scan_table("kernels"), session.catalog.recordings());
        let rows = RecordedRows::new(table.unwrap(), &recordings[0], session.monitor());
        let (pieces, mut before) = (rows.split(500).unwrap(), 0);
        for piece in &pieces[first..2] {
            before = session.bytes_read();
            piece.read_columns(&["queue"], |_| Ok::<_, rocpd_scan::Error>(())).unwrap();
        }
        session.bytes_read() - before
    };
    assert!(bytes_of_second(0) < bytes_of_second(1));
}
