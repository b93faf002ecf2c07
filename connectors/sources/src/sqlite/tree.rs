//! The interior pages of a table's b-tree, which list its leaves in rowid order.

use std::ops::Range;
use std::sync::{Arc, Weak};

use super::bytes::{u16_at, u32_at, varint_at};
use super::file::{File, HEADER_BYTES};
use super::node::Node;
use super::pages::Pages;
use crate::source::Part;
use rocpd_store::Result;

const INTERIOR: u8 = 5;
const LEAF: u8 = 13;
/// SQLite's own limit.
const MAX_DEPTH: usize = 20;
/// A level is cut into parts once each part would get this many of its pages.
const PAGES_PER_PART: usize = 32;
/// Listing every leaf for each of this many parts would take quadratic time. So many need not be
/// of one size, and are cut from the first level that has a few pages.
const MANY_PARTS: usize = 128;
const FEW_PAGES: usize = 4;

/// A b-tree page whose header has been checked.
pub(super) struct Page<'a> {
    /// Without the reserved bytes.
    pub bytes: &'a [u8],
    pub is_leaf: bool,
    /// The offset of each cell.
    pub cells: &'a [[u8; 2]],
    header: usize,
}

impl<'a> Page<'a> {
    pub fn new(file: &File, number: u32, bytes: &'a [u8]) -> Result<Self> {
        let bytes = &bytes[..file.usable_size];
        let header = if number == 1 { HEADER_BYTES } else { 0 };
        let parse = || {
            let is_leaf =
                [INTERIOR, LEAF].contains(&bytes[header]).then_some(bytes[header] == LEAF)?;
            let pointers = &bytes[header + if is_leaf { 8 } else { 12 }..];
            let cells = pointers.as_chunks().0.get(..u16_at(bytes, header + 3)?)?;
            Some(Self { bytes, is_leaf, cells, header })
        };
        parse().ok_or_else(|| file.damaged(format!("page {number} is not a page of a table")))
    }

    fn push_children(&self, parent: Node, children: &mut Vec<Node>) -> Option<()> {
        let mut first_rowid = parent.first_rowid;
        for cell in self.cells {
            let offset = u16::from_be_bytes(*cell).into();
            let last_rowid = varint_at(self.bytes, offset + 4)?.0.cast_signed();
            // Rising keys also mean that no page is visited twice.
            (first_rowid..=parent.last_rowid).contains(&last_rowid).then_some(())?;
            children.push(Node { page: u32_at(self.bytes, offset)?, first_rowid, last_rowid });
            first_rowid = last_rowid.saturating_add(1);
        }
        let page = u32_at(self.bytes, self.header + 8)?;
        children.push(Node { page, first_rowid, last_rowid: parent.last_rowid });
        Some(())
    }
}

/// The leaves of one part of a table. Only that part's interior pages are read.
pub(super) fn leaves(pages: &Pages, root: u32, part: Part) -> Result<Vec<Node>> {
    let mut level = vec![Node::root(root)];
    let mut uncut = Some(part);
    let mut buffer = vec![0; pages.file.page_size];
    for _ in 0..MAX_DEPTH {
        if let Some(part) = uncut.take_if(|part| level.len() >= part.count * PAGES_PER_PART) {
            level = level[part.share_of(level.len())].to_vec();
        } else if let Some(part) =
            uncut.take_if(|_| part.count >= MANY_PARTS && level.len() >= FEW_PAGES)
        {
            let share;
            (share, uncut) = narrow(part, level.len());
            level = level[share].to_vec();
        }
        // All leaves are equally deep, so the first page tells for its level.
        if level.is_empty() || read(pages, level[0], &mut buffer)?.is_leaf {
            return Ok(level[uncut.unwrap_or_default().share_of(level.len())].to_vec());
        }
        let mut children = Vec::new();
        for announced in level.chunks(pages.prefetch_pages().clamp(1, 1024)) {
            pages.prefetch(announced.iter().map(|node| node.page));
            for &node in announced {
                descend(pages, node, &mut buffer, &mut children)?;
            }
        }
        level = children;
    }
    Err(pages.file.damaged(format!("the pages under page {root} form a cycle")))
}

/// The pages of a level that a part has. If it shares one page with others, also its part of that.
fn narrow(part: Part, pages: usize) -> (Range<usize>, Option<Part>) {
    if pages >= part.count || part.index >= part.count {
        return (part.share_of(pages), None);
    }
    let page = part.index * pages / part.count;
    let sharing = Part { index: page, count: pages }.share_of(part.count);
    (page..page + 1, Some(Part { index: part.index - sharing.start, count: sharing.len() }))
}

/// All leaves of a table. The cursors that are open at one time share the list.
pub(super) fn all_leaves(pages: &Pages, root: u32) -> Result<Arc<Vec<Node>>> {
    let of_root = |(known, list): &(u32, Weak<_>)| list.upgrade().filter(|_| *known == root);
    if let Some(listed) = pages.file.leaf_lists.lock().iter().find_map(of_root) {
        return Ok(listed);
    }
    let listed = Arc::new(leaves(pages, root, Part::WHOLE)?);
    let mut lists = pages.file.leaf_lists.lock();
    lists.retain(|(_, list)| list.strong_count() > 0);
    lists.push((root, Arc::downgrade(&listed)));
    Ok(listed)
}

/// The rows of these leaves, if each one's header counts just the rowids that its parent gives it.
pub(super) fn count_dense_rows(pages: &Pages, leaves: &[Node]) -> Result<Option<usize>> {
    let numbers: Vec<_> = leaves.iter().map(|leaf| leaf.page).collect();
    let rows = |(leaf, [kind, _, _, high, low]): (&Node, [u8; 5])| {
        let cells = u16::from_be_bytes([high, low]);
        let span = leaf.last_rowid.abs_diff(leaf.first_rowid).checked_add(1);
        (kind == LEAF && span == Some(cells.into())).then_some(usize::from(cells))
    };
    Ok(leaves.iter().zip(pages.read_starts(&numbers)?).map(rows).sum())
}

/// Multiplies the fan-outs along one path, taking care that a level's last page is not full.
pub(super) fn estimate_rows(pages: &Pages, root: u32) -> Result<u64> {
    let (mut node, mut siblings) = (Node::root(root), 1_u64);
    let mut buffer = vec![0; pages.file.page_size];
    for depth in 0..MAX_DEPTH {
        let page = read(pages, node, &mut buffer)?;
        if page.is_leaf {
            let rows = (page.cells.len() as u64).max(u64::from(depth > 0));
            return Ok(siblings.min(pages.file.page_count.into()) * rows);
        }
        let mut children = Vec::new();
        page.push_children(node, &mut children).ok_or_else(|| invalid_children(pages, node))?;
        siblings = siblings.saturating_mul(children.len() as u64);
        node = children[(children.len() - 1) / 2];
    }
    Err(pages.file.damaged(format!("the pages under page {root} form a cycle")))
}

fn read<'a>(pages: &Pages, node: Node, buffer: &'a mut [u8]) -> Result<Page<'a>> {
    pages.read(&[node.page], buffer)?;
    Page::new(&pages.file, node.page, buffer)
}

fn descend(pages: &Pages, node: Node, buffer: &mut [u8], children: &mut Vec<Node>) -> Result<()> {
    let page = read(pages, node, buffer)?;
    let is_valid = !page.is_leaf
        && page.push_children(node, children).is_some()
        && children.len() <= pages.file.page_count as usize;
    if is_valid { Ok(()) } else { Err(invalid_children(pages, node)) }
}

fn invalid_children(pages: &Pages, node: Node) -> rocpd_store::Error {
    pages.file.damaged(format!("page {} does not list its children in order", node.page))
}
