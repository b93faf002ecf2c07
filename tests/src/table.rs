//! A result as text, whoever computed it.

/// Reals that differ by less than this share are equal, as sums in another order are.
const REAL_TOLERANCE: f64 = 1e-9;

/// Rows of cells as a CSV file has them: NULL is the empty string.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    /// Parses a CSV file that starts with its column names.
    #[track_caller]
    pub fn from_csv(bytes: &[u8]) -> Self {
        let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(bytes);
        let (mut records, mut record) = (Vec::new(), csv::StringRecord::new());
        let mut read_to = 0;
        loop {
            let found = reader.read_record(&mut record).expect("valid CSV");
            // The reader passes over empty lines, but each is a row of one NULL.
            let line_ends =
                bytes[read_to..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n'));
            let split_line_end = usize::from(
                bytes[..read_to].ends_with(b"\r") && bytes[read_to..].starts_with(b"\n"),
            );
            let empty_lines = line_ends.filter(|byte| **byte == b'\n').count() - split_line_end;
            records.extend(vec![vec![String::new()]; empty_lines]);
            if !found {
                break;
            }
            records.push(record.iter().map(str::to_owned).collect());
            read_to = reader.position().byte() as usize;
        }
        let mut records = records.into_iter();
        Self { columns: records.next().unwrap_or_default(), rows: records.collect() }
    }

    /// The cells of one column.
    #[track_caller]
    pub fn column(&self, name: &str) -> Vec<&str> {
        let Some(index) = self.columns.iter().position(|column| column == name) else {
            panic!("no column {name:?} in {:?}", self.columns);
        };
        self.rows.iter().map(|row| row[index].as_str()).collect()
    }

    #[track_caller]
    pub fn integers(&self, name: &str) -> Vec<i64> {
        self.column(name).into_iter().map(|cell| cell.parse().expect("an integer")).collect()
    }

    /// The only cell.
    #[track_caller]
    pub fn value(&self) -> &str {
        assert!(
            self.rows.len() == 1 && self.columns.len() == 1,
            "expected one cell, found {self:?}"
        );
        &self.rows[0][0]
    }

    /// Each row's cells joined by `|`, for a short `assert_eq!`.
    pub fn lines(&self) -> Vec<String> {
        self.rows.iter().map(|row| row.join("|")).collect()
    }

    /// For a result whose order is unspecified.
    #[must_use]
    pub fn sorted(mut self) -> Self {
        self.rows.sort();
        self
    }

    /// Checks the names and the rows, in order. Only reals may differ, in their last digits.
    #[track_caller]
    pub fn assert_matches(&self, expected: &Self) {
        assert_eq!(self.columns, expected.columns, "the columns differ");
        for (index, (row, wanted)) in self.rows.iter().zip(&expected.rows).enumerate() {
            for ((cell, wanted_cell), name) in row.iter().zip(wanted).zip(&self.columns) {
                assert!(
                    same_cell(cell, wanted_cell),
                    "row {index} differs in {name:?}:\n  found {row:?}\nexpected {wanted:?}"
                );
            }
        }
        assert_eq!(self.rows.len(), expected.rows.len(), "the numbers of rows differ");
    }
}

fn same_cell(found: &str, expected: &str) -> bool {
    let real = |cell: &str| cell.parse::<f64>().ok().filter(|_| cell.parse::<i128>().is_err());
    let close = |(found, expected): (f64, f64)| {
        found == expected || (found / expected - 1.0).abs() <= REAL_TOLERANCE
    };
    found == expected || real(found).zip(real(expected)).is_some_and(close)
}
