//! The input is blob metadata, a row to a line with commas between the cells.
//!
//! | Line | Cells |
//! | --- | --- |
//! | A layout | `L`, guid, id, source table, byte order, alignment, size |
//! | A field | `F`, guid, id, layout's id, name, offset, size, type, whether it is signed |

use rocpd_schema::blob::{FieldRow, LayoutRow, Layouts, Number};

use super::{Harness, Outcome};

const SEEDS: &[&str] = &[
    "L,g,1,samples,little,8,16\nF,g,1,1,wave,0,1,uint8_t,0\nF,g,2,1,pc,8,8,uint64_t,0",
    "L,g,1,linked,big,4,24\nF,g,1,1,a,0,4,float,1\nF,g,2,1,b,8,8,double,1\nF,g,3,1,c,4,1,bool,0",
    "L,g,1,samples,big,1,9\nL,h,1,SAMPLES,little,2,4\nF,g,1,1,x,1,8,long long,1\nF,h,1,1,x,2,2,i16,1",
];

/// Every byte differs, and no real in it is a NaN.
const BLOB: &[u8] =
    b"\x81\x02\x93\x04\xa5\x06\xb7\x08\xc9\x0a\xdb\x0c\xed\x0e\x9f\x10\x11\x12\x13\x14";

pub struct Blobs;

impl Harness for Blobs {
    fn new() -> Self {
        Self
    }

    fn seeds(&self) -> Vec<Vec<u8>> {
        SEEDS.iter().map(|seed| seed.as_bytes().to_vec()).collect()
    }

    fn run(&mut self, input: &[u8]) -> Outcome {
        let (layout_rows, field_rows) = rows(&String::from_utf8_lossy(input));
        let Ok(layouts) = Layouts::try_new(&layout_rows, &field_rows, columns_of) else {
            return Outcome::Refused;
        };
        for layout in layouts.all() {
            assert_eq!(layouts.get(&layout.guid, layout.id), Some(layout));
            let is_own = |guid: &str, id| guid == layout.guid && id == layout.id;
            let described = layout_rows.iter().find(|row| is_own(&row.guid, row.id)).unwrap();
            for row in field_rows.iter().filter(|row| is_own(&row.guid, row.schema_id)) {
                let name = row.name.as_ref().unwrap();
                assert!(layouts.source(&layout.source_table).unwrap().fields.contains(name));
                check_read(layout.field(name).unwrap().read(BLOB), described, row);
            }
        }
        Outcome::Accepted
    }
}

fn check_read(found: Option<Number>, layout: &LayoutRow, field: &FieldRow) {
    let (offset, size) = (field.offset.unwrap() as usize, field.size.unwrap() as usize);
    assert!(offset + size <= layout.struct_size.unwrap() as usize);
    let Some(bytes) = BLOB.get(offset..offset + size) else { return assert_eq!(found, None) };
    let mut bytes = bytes.to_vec();
    if layout.byte_order.as_deref() == Some("big") {
        bytes.reverse();
    }
    let is_negative = field.is_signed == Some(1) && bytes[size - 1] >= 0x80;
    bytes.resize(16, if is_negative { 0xFF } else { 0 });
    let expected = i128::from_le_bytes(bytes.try_into().unwrap());
    let data_type = field.data_type.as_ref().unwrap().to_lowercase().replace([' ', '_', 't'], "");
    match found.unwrap() {
        Number::Integer(value) if data_type.starts_with("bool") => assert_eq!(value, 1),
        Number::Integer(value) => assert_eq!(i128::from(value), expected),
        Number::Huge(value) => assert_eq!(i128::from(value), expected),
        Number::Real(value) if size == 4 => assert_eq!((value as f32).to_bits(), expected as u32),
        Number::Real(value) => assert_eq!(value.to_bits(), expected as u64),
    }
}

fn rows(text: &str) -> (Vec<LayoutRow>, Vec<FieldRow>) {
    let (mut layouts, mut fields) = (Vec::new(), Vec::new());
    for line in text.lines() {
        let cells: Vec<&str> = line.split(',').collect();
        let text = |at: usize| cells.get(at).map(|cell| cell.to_string());
        // A leading `~` counts down from the largest integer, which mutation would seldom spell.
        let integer = |at: usize| match cells.get(at)?.strip_prefix('~') {
            Some(below) => Some(i64::MAX.wrapping_sub(below.parse().ok()?)),
            None => cells[at].parse().ok(),
        };
        let (guid, id) = (text(1).unwrap_or_default(), integer(2).unwrap_or(0));
        if cells[0] == "L" {
            let (source_table, byte_order) = (text(3), text(4));
            let (alignment, struct_size) = (integer(5), integer(6));
            layouts.push(LayoutRow { guid, id, source_table, byte_order, alignment, struct_size });
        } else {
            let (schema_id, name) = (integer(3).unwrap_or(0), text(4));
            let (offset, size, data_type, is_signed) =
                (integer(5), integer(6), text(7), integer(8));
            fields.push(FieldRow { guid, id, schema_id, name, offset, size, data_type, is_signed });
        }
    }
    (layouts, fields)
}

fn columns_of(table: &str) -> Option<Vec<String>> {
    let columns = match table.to_ascii_lowercase().as_str() {
        "samples" => ["id", "guid", "event_id"],
        "linked" => ["id", "guid", "blob_event_id"],
        "other" => ["id", "guid", "name"],
        _ => return None,
    };
    Some(columns.map(str::to_owned).into())
}
