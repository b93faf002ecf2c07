//! Building a column of text.

use arrow::array::{NullBufferBuilder, StringViewArray};
use arrow::buffer::Buffer;

/// A view holds a text of up to this many bytes itself.
const INLINE_BYTES: usize = 12;
/// A buffer that has grown to this size takes no more.
const BUFFER_BYTES: usize = 2 << 20;
const RECENT_BITS: u32 = 7;

/// Unlike Arrow's builder, it mostly gives a text that repeats the same view, which spares checking
/// and copying it, and lets operators take the view for an id.
#[derive(Debug)]
pub struct TextBuilder {
    views: Vec<u128>,
    nulls: NullBufferBuilder,
    full: Vec<Buffer>,
    open: Vec<u8>,
    /// By a hash, the length and the offset of texts in the open buffer.
    recent: Box<[(u32, u32); 1 << RECENT_BITS]>,
}

impl Default for TextBuilder {
    fn default() -> Self {
        let (views, full, open) = Default::default();
        let recent = Box::new([(0, 0); 1 << RECENT_BITS]);
        Self { views, nulls: NullBufferBuilder::new(0), full, open, recent }
    }
}

impl TextBuilder {
    pub(crate) fn reserve(&mut self, count: usize) {
        self.views.reserve(count);
    }

    pub fn push_null(&mut self) {
        self.views.push(0);
        self.nulls.append_null();
    }

    /// Appends a text `count` times. Gives false for one of 2 GiB or more.
    #[inline]
    pub fn push(&mut self, text: &str, count: usize) -> bool {
        let Some(view) = self.view_of(text.as_bytes(), |_| true) else { return false };
        self.views.extend(std::iter::repeat_n(view, count));
        self.nulls.append_n_non_nulls(count);
        true
    }

    /// Appends the first `length` of these bytes if they are UTF-8, and says whether it did. It is
    /// quickest if there are more bytes than that.
    #[inline(always)]
    pub fn push_if_utf8(&mut self, bytes: &[u8], length: usize) -> bool {
        const HIGH_BITS: u128 = u128::from_le_bytes([0x80; 16]);
        let word = bytes.first_chunk().filter(|_| length <= INLINE_BYTES);
        let short = word.map(|word| u128::from_le_bytes(*word) & ((1 << (8 * length)) - 1));
        let view = match short.filter(|text| text & HIGH_BITS == 0) {
            Some(ascii) => Some(ascii << 32 | length as u128),
            None => self.view_of(&bytes[..length], |text| str::from_utf8(text).is_ok()),
        };
        let Some(view) = view else { return false };
        self.views.push(view);
        self.nulls.append_non_null();
        true
    }

    /// Gives the column, and starts an empty one.
    pub fn finish(&mut self) -> StringViewArray {
        self.close_buffer();
        let (views, buffers) = (std::mem::take(&mut self.views), std::mem::take(&mut self.full));
        // SAFETY: `view_of` and `push_if_utf8` make views of UTF-8 only, inline or in these buffers.
        unsafe { StringViewArray::new_unchecked(views.into(), buffers, self.nulls.finish()) }
    }

    /// `is_utf8` is asked only about a text that has not been met lately.
    #[inline]
    fn view_of(&mut self, text: &[u8], is_utf8: impl Fn(&[u8]) -> bool) -> Option<u128> {
        let length = i32::try_from(text.len()).ok()?.cast_unsigned();
        let ends = text.first_chunk().zip(text.last_chunk()).filter(|_| text.len() > INLINE_BYTES);
        let Some((head, tail)) = ends else {
            let mut inline = [0; 16];
            inline[..text.len()].copy_from_slice(text);
            return is_utf8(text).then_some(u128::from_le_bytes(inline) << 32 | u128::from(length));
        };
        let (head, tail) = (u64::from_le_bytes(*head), u64::from_le_bytes(*tail));
        let mixed = head ^ tail.rotate_left(29) ^ u64::from(length);
        let slot = (mixed.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - RECENT_BITS)) as usize;
        let (known_length, mut offset) = self.recent[slot];
        if known_length != length || self.open[offset as usize..][..text.len()] != *text {
            offset = is_utf8(text).then(|| self.store(text))?;
            self.recent[slot] = (length, offset);
        }
        let place = u128::from(offset) << 96 | (self.full.len() as u128) << 64;
        Some(place | u128::from(head as u32) << 32 | u128::from(length))
    }

    fn store(&mut self, text: &[u8]) -> u32 {
        if self.open.len() + text.len() > BUFFER_BYTES {
            self.close_buffer();
        }
        self.open.extend_from_slice(text);
        (self.open.len() - text.len()) as u32
    }

    fn close_buffer(&mut self) {
        if !self.open.is_empty() {
            self.full.push(std::mem::take(&mut self.open).into());
            self.recent.fill((0, 0));
        }
    }
}

#[cfg(test)]
mod tests {
    use arrow::array::Array;

    use super::*;

    #[test]
    fn it_builds_a_valid_column_in_which_repeats_share_their_views() {
        let long = "é".repeat(BUFFER_BYTES / 3);
        let texts = ["", "size", "twelve bytes", "é", "thirteen byte", &long, "thirteen_byte"];
        let (mut builder, mut wanted) = (TextBuilder::default(), Vec::new());
        for round in 0..4 {
            for text in texts {
                let text = text.repeat(1 + round / 2);
                let padded = [text.as_bytes(), &[0xFF; 16][..round * 5]].concat();
                assert!(builder.push_if_utf8(&padded, text.len()) && builder.push(&text, 2));
                wanted.extend(vec![Some(text); 3]);
            }
            builder.push_null();
            wanted.push(None);
        }
        for length in [1, 3, 13] {
            assert!(!builder.push_if_utf8("ééééééééé".as_bytes(), length));
        }
        let column = builder.finish();
        column.to_data().validate_full().unwrap();
        assert!(column.iter().eq(wanted.iter().map(Option::as_deref)));
        assert!(column.views()[..21].chunks(3).all(|three| three[0] == three[2]));
        assert!(builder.push("thirteen byte", 1));
        assert_eq!(builder.finish().value(0), "thirteen byte");
    }
}
