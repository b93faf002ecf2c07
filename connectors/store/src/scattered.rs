//! Reads pieces of a local file that lie close together, with one system call.

use std::fs::File;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;

/// An offset, and the buffer to fill from there.
type Piece<'a> = (u64, &'a mut [u8]);

/// A system call costs about as much as copying this.
const MAX_GAP_BYTES: usize = 12 << 10;

/// On AMD's cores, the kernel copies at half the speed to an address just past a cache line.
#[repr(align(64))]
struct Discarded([MaybeUninit<u8>; MAX_GAP_BYTES]);

pub(crate) fn are_near(one: &Piece, next: &Piece) -> bool {
    gap(one, next).is_some()
}

fn gap((offset, buffer): &Piece, (next, _): &Piece) -> Option<usize> {
    let gap = next.checked_sub(offset + buffer.len() as u64)?;
    (gap <= MAX_GAP_BYTES as u64).then_some(gap as usize)
}

/// Gives the bytes that were read, with the gaps. `None` if some may be missing.
pub(crate) fn read(file: &File, pieces: &mut [Piece]) -> Option<u64> {
    let mut discarded = Discarded([MaybeUninit::uninit(); MAX_GAP_BYTES]);
    let discarded = discarded.0.as_mut_ptr().cast();
    let (offset, mut targets) = (pieces.first()?.0.try_into().ok()?, Vec::new());
    for at in 0..pieces.len() {
        let skipped = pieces.get(at + 1).map_or(Some(0), |next| gap(&pieces[at], next))?;
        let buffer = &mut *pieces[at].1;
        targets.push(libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() });
        targets
            .extend((skipped > 0).then_some(libc::iovec { iov_base: discarded, iov_len: skipped }));
    }
    let count = targets.len().try_into().ok()?;
    // SAFETY: Each target is a buffer that we borrow mutably, or lies within `discarded`. That one
    // is written many times, which slices would forbid, and is never read.
    let read = unsafe { libc::preadv(file.as_raw_fd(), targets.as_ptr(), count, offset) };
    let wanted: usize = targets.iter().map(|target| target.iov_len).sum();
    (usize::try_from(read) == Ok(wanted)).then_some(wanted as u64)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn pieces_get_their_own_bytes_or_the_read_fails() {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(b"0123456789").unwrap();
        let [mut a, mut b, mut c] = [[0; 2]; 3];
        assert_eq!(read(&file, &mut [(1, &mut a), (3, &mut b), (8, &mut c)]), Some(9));
        assert_eq!([&a, &b, &c], [b"12", b"34", b"89"]);
        assert_eq!(read(&file, &mut [(1, &mut a), (9, &mut b)]), None);
        assert_eq!(read(&file, &mut [(3, &mut a), (1, &mut b)]), None);
    }
}
