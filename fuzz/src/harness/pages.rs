//! The input is a whole database.

use super::database::{Database, fill};
use super::{Harness, Outcome};

pub struct Pages(Database);

impl Harness for Pages {
    fn new() -> Self {
        Self(Database::new())
    }

    fn seeds(&self) -> Vec<Vec<u8>> {
        let table = "CREATE TABLE t (id INTEGER PRIMARY KEY, a INT, b TEXT, c REAL, d BLOB)";
        let mixed = fill(6, "n, n << n * 9, printf('%*s', n * 3, 'é'), n / 2.0, x'00ff'");
        let wide: Vec<_> = (0..40).map(|index| format!("c{index} INT")).collect();
        // The pages of the two tables alternate, as a profiler's do.
        let twin = "CREATE TABLE u (a);
            CREATE TRIGGER g AFTER INSERT ON t BEGIN INSERT INTO u VALUES (new.b); END";
        let scripts = [
            format!("{table}; {twin}; {}", fill(40, "n << 14, n, printf('%30d', n), 0.5, NULL")),
            format!("{table}; {mixed}"),
            format!("{table}; {}", fill(90, "n * 3, n * n, 'same', NULL, NULL")),
            format!("{table}; {}", fill(2, "n, 0, printf('%*d', n * 600, n), 1, zeroblob(30)")),
            format!("{table}; {mixed}; ALTER TABLE t ADD e DEFAULT 7; DELETE FROM t WHERE id = 2"),
            format!("PRAGMA encoding = 'UTF-16be'; {table}; {mixed}"),
            format!("PRAGMA auto_vacuum = 1; {table}; {}", fill(4, "-n, 'x', n, 'y', n")),
            format!("CREATE TABLE t ({}); {}", wide.join(","), fill(3, &["n"; 40].join(","))),
        ];
        scripts.iter().map(|script| self.0.create(script)).collect()
    }

    fn run(&mut self, input: &[u8]) -> Outcome {
        self.0.replace(input);
        self.0.check(|| self.0.rows_if_sound())
    }
}
