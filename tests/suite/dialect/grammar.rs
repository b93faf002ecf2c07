//! Makes tables and queries from a seed.
//!
//! SQLite leaves the order of a join's rows to its planner. So a query either reads one table, and
//! may then do anything that depends on order, or it joins and does nothing of the kind.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

const INTEGERS: &[&str] = &["0", "1", "1", "2", "2", "3", "-1", "-7", "10", "64", "1000", "NULL"];
const LARGE: &[&str] = &[
    "9007199254740992",
    "9007199254740993",
    "-9007199254740993",
    "1700000000000000001",
    "9223372036854775807",
    "-9223372036854775808",
    "5",
    "NULL",
];
const REALS: &[&str] = &[
    "0.0",
    "1.0",
    "2.0",
    "0.5",
    "-2.5",
    "0.25",
    "10.0",
    "1e3",
    "7.75",
    "9007199254740992.0",
    "NULL",
];
const TEXTS: &[&str] = &[
    "''",
    "'a'",
    "'A'",
    "'ab'",
    "'a '",
    "'b%'",
    "'é'",
    "'1'",
    "'10'",
    "' 2'",
    "'2.0'",
    "'-3x'",
    "'1e2'",
    "'.5'",
    "'a rather long kernel name'",
    "NULL",
];
const ODD_LITERALS: &[&str] = &["x'31'", "x''", "0x10", "TRUE", "FALSE", "0.1", "1e20", "\"word\""];
const PATTERNS: &[&str] = &["'a%'", "'%A%'", "'_'", "'1%'", "'b\\%'", "'*a*'", "'[0-9]*'", "'?'"];

/// Both tables have these columns.
const COLUMNS: &[(&str, &str, &[&str])] = &[
    ("i", "INTEGER", INTEGERS),
    ("j", "INT", INTEGERS),
    ("big", "BIGINT", LARGE),
    ("r", "REAL", REALS),
    ("s", "TEXT", TEXTS),
    ("w", "TEXT", TEXTS),
    ("n", "TEXT COLLATE NOCASE", TEXTS),
    ("b", "BLOB", &["x'31'", "x'61'", "x''", "NULL"]),
];
const PLAIN_COLUMNS: &[&str] = &["i", "j", "s", "w", "r"];

pub struct Generator {
    rng: StdRng,
    /// The columns that an expression may name.
    columns: Vec<String>,
    names: usize,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self { rng: StdRng::seed_from_u64(seed), columns: Vec::new(), names: 0 }
    }

    pub fn tables(&mut self) -> String {
        let definitions: Vec<_> =
            COLUMNS.iter().map(|(name, ty, _)| format!("{name} {ty}")).collect();
        let mut sql = String::new();
        for (table, rows) in
            [("t", self.rng.random_range(8..25)), ("u", self.rng.random_range(0..10))]
        {
            sql += &format!("CREATE TABLE {table} ({});\n", definitions.join(", "));
            for _ in 0..rows {
                let row: Vec<_> = COLUMNS.iter().map(|(.., values)| self.pick(values)).collect();
                sql += &format!("INSERT INTO {table} VALUES ({});\n", row.join(", "));
            }
        }
        sql
    }

    /// A query, and whether the order of its rows is settled.
    pub fn query(&mut self) -> (String, bool) {
        self.names = 0;
        match self.rng.random_range(0..10) {
            0..=2 => (self.plain(), true),
            3 | 4 => (self.grouped(), true),
            5 | 6 => (self.windowed(), true),
            7 => (self.compound(), false),
            _ => (self.joined(), false),
        }
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices.choose(&mut self.rng).unwrap()
    }

    fn maybe(&mut self, chance: f64, part: impl FnOnce(&mut Self) -> String) -> String {
        if self.rng.random_bool(chance) { part(self) } else { String::new() }
    }

    fn list(&mut self, most: usize, mut item: impl FnMut(&mut Self) -> String) -> String {
        let items: Vec<_> = (0..self.rng.random_range(1..=most)).map(|_| item(self)).collect();
        items.join(", ")
    }

    fn column(&mut self) -> String {
        self.columns.choose(&mut self.rng).unwrap().clone()
    }

    fn literal(&mut self) -> String {
        let kinds = [INTEGERS, INTEGERS, INTEGERS, REALS, TEXTS, TEXTS, LARGE, ODD_LITERALS];
        let kind = kinds.choose(&mut self.rng).unwrap();
        self.pick(kind).to_owned()
    }

    /// Fills a template: `{e}` is an expression, `{c}` a column, `{same}` that column again,
    /// `{l}` a literal, `{p}` a pattern, `{k}` a column's bare name, and `{a;b}` a choice.
    fn fill(&mut self, template: &str, depth: usize) -> String {
        let mut parts = template.split(['{', '}']);
        let (mut sql, mut column) = (parts.next().unwrap().to_owned(), String::new());
        while let (Some(hole), Some(after)) = (parts.next(), parts.next()) {
            sql += &match hole {
                "e" => self.expr(depth),
                "c" => {
                    column = self.column();
                    column.clone()
                }
                "same" => column.clone(),
                "l" => self.literal(),
                "p" => self.pick(PATTERNS).to_owned(),
                "k" => self.pick(PLAIN_COLUMNS).to_owned(),
                choices => self.pick(&choices.split(';').collect::<Vec<_>>()).to_owned(),
            };
            sql += after;
        }
        sql
    }

    fn one_of(&mut self, templates: &[&str], depth: usize) -> String {
        let template = self.pick(templates);
        self.fill(template, depth)
    }

    fn expr(&mut self, depth: usize) -> String {
        if depth == 0 || self.rng.random_bool(0.2) {
            return if self.rng.random_bool(0.7) { self.column() } else { self.literal() };
        }
        let sql = self.one_of(
            &[
                "{e} {+;-;*;/;%} {e}",
                "{e} {+;-;*;/;%;||;&;|;<<;>>} {e}",
                "{e} {=;<>;<;<=;>;>=} {e}",
                "{e} {==;!=;IS;IS NOT;IS DISTINCT FROM} {e}",
                "{e} {AND;OR} {e}",
                "{c} {=;<>;<;>} {l} {AND;OR} {c} {=;<>;>=} {l}",
                "{- ;+;~ ;NOT }{e}",
                "{e} {ISNULL;NOT NULL;IS NULL;IS NOT NULL;IS TRUE;IS NOT FALSE}",
                "{e} {;NOT }BETWEEN {c} AND {e}",
                "{e} {;NOT }IN ({l}, {l}, {l})",
                "{e} {;NOT }IN ({e}, {e})",
                "{c} {;NOT }IN (1, 2) {AND;OR} {same} {;NOT }IN (3, 10)",
                "{c} {>;>=;=;<} {l} AND {same} {<;<=;<>;>;=} {l}",
                "{e} {LIKE;NOT LIKE;GLOB} {p}",
                "{e} LIKE {p} ESCAPE '\\'",
                "{e} COLLATE {NOCASE;RTRIM;BINARY}",
                "CAST({e} AS {INTEGER;REAL;TEXT;NUMERIC;BLOB;VARCHAR(9)})",
                "CASE WHEN {e} THEN {e} ELSE {e} END",
                "CASE {e} WHEN {e} THEN {e} WHEN {l} THEN {e} END",
                "{coalesce;ifnull;nullif;min;max}({e}, {e})",
                "iif({e}, {e}, {e})",
                "{abs;typeof;length;upper;round;hex;likely}({e})",
                "substr({c}, {1;2;-2}, {1;3})",
                "({c}, {e}) {=;<>} ({e}, {c})",
            ],
            depth - 1,
        );
        // Without parentheses, the two parsers must agree on precedence.
        if self.rng.random_bool(0.6) { format!("({sql})") } else { sql }
    }

    fn subquery(&mut self) -> String {
        self.one_of(
            &[
                "(SELECT {max;min;count;sum}(q.{k}) FROM u q)",
                "(SELECT q.{k} FROM u q ORDER BY q.{k} DESC LIMIT 1 OFFSET {0;1;20})",
                "{c} {;NOT }IN (SELECT q.{k} FROM u q {;WHERE q.i > 0;WHERE 0})",
                "{;NOT }EXISTS (SELECT 1 FROM u q WHERE q.{k} = {c})",
                "{;NOT }EXISTS (SELECT 1 FROM u q WHERE q.{k} > {l})",
"{c} {>;<} {l} AND {same} {>;<} (SELECT max(q.{k}) FROM u q WHERE q.i > 3)",
                "(SELECT {count;max;total}(q.{i;j}){; + 1} FROM u q WHERE {c} = q.{k} {;AND q.j > 0})",
                "(SELECT q.{k} FROM u q WHERE q.{k} = {c} ORDER BY q.{k}, q.rowid LIMIT 1)",
            ],
            1,
        )
    }

    fn value(&mut self) -> String {
        let depth = self.rng.random_range(0..=3);
        if self.rng.random_bool(0.1) { self.subquery() } else { self.expr(depth) }
    }

    fn filter(&mut self) -> String {
        self.maybe(0.4, |g| format!(" WHERE {}", g.value()))
    }

    /// A term that is never a bare number, which would name a result column.
    fn key(&mut self) -> String {
        self.one_of(
            &["{c}", "{c}", "{c} COLLATE {NOCASE;RTRIM}", "coalesce({c}, {e})", "{c} {%;>;||} {e}"],
            1,
        )
    }

    fn sort_terms(&mut self) -> String {
        self.list(2, |g| g.key() + g.pick(&["", "", " DESC", " NULLS LAST", " DESC NULLS FIRST"]))
    }

    fn limit(&mut self) -> String {
        self.maybe(0.3, |g| g.fill(" LIMIT {0;1;3;7;-1}{;; OFFSET 2}", 0))
    }

    /// A table or a subquery, whose columns come into reach.
    fn source(&mut self, may_nest: bool) -> String {
        self.names += 1;
        let name = format!("s{}", self.names);
        if !may_nest || self.rng.random_bool(0.7) {
            self.columns = COLUMNS.iter().map(|(column, ..)| format!("{name}.{column}")).collect();
            return format!("{} {name}", self.pick(&["t", "t", "t", "u"]));
        }
        let from = self.source(true);
        let outputs: Vec<_> = (0..3).map(|at| format!("{} AS c{at}", self.expr(at))).collect();
        let top = self.maybe(0.3, |g| format!(" ORDER BY {} LIMIT 6", g.sort_terms()));
        let sql =
            format!("(SELECT {} FROM {from}{}{top}) {name}", outputs.join(", "), self.filter());
        self.columns = (0..3).map(|at| format!("{name}.c{at}")).collect();
        sql
    }

    fn plain(&mut self) -> String {
        let from = self.source(true);
        let (outputs, filter) = (self.list(3, Self::value), self.filter());
        if self.rng.random_bool(0.15) {
            return format!("SELECT DISTINCT {outputs} FROM {from}{filter}{}", self.limit());
        }
        let order = self.maybe(0.4, |g| format!(" ORDER BY {}", g.sort_terms()));
        format!("SELECT {outputs} FROM {from}{filter}{order}{}", self.limit())
    }

    fn aggregate(&mut self) -> String {
        let call = self.one_of(
            &[
                "count(*)",
                "{count;sum;total;avg}({;;DISTINCT }{e})",
                "{count;sum;total;avg}({c})",
                "group_concat({;DISTINCT }{c})",
                "group_concat({e}, {'|';''} ORDER BY {c} {;DESC})",
            ],
            1,
        );
        call + &self.maybe(0.15, |g| g.fill(" FILTER (WHERE {e})", 1))
    }

    fn grouped(&mut self) -> String {
        let from = self.source(true);
        let (mut outputs, filter) = (self.list(3, Self::aggregate), self.filter());
        let keys = self.maybe(0.8, |g| g.list(2, Self::key));
        // Which row gives a bare column is open when there are several extremes, or only NULL.
        outputs += &match self.rng.random_range(0..4) {
            0 => self.fill(", {min;max}({e}), {min;max}({c})", 1),
            _ if keys.is_empty() => String::new(),
            1 => self.fill(", {min;max}(ifnull({c}, 0)), {c}, {e}", 1),
            _ => format!(", {keys}"),
        };
        if keys.is_empty() {
            return format!("SELECT {outputs} FROM {from}{filter}");
        }
        let having = self.maybe(0.2, |g| format!(" HAVING {} > {}", g.aggregate(), g.literal()));
        let order = self.maybe(0.3, |g| g.fill(" ORDER BY count(*){; DESC}", 0));
        format!(
            "SELECT {outputs} FROM {from}{filter} GROUP BY {keys}{having}{order}{}",
            self.limit()
        )
    }

    fn windowed(&mut self) -> String {
        let from = self.source(true);
        let partition = self.maybe(0.5, |g| format!("PARTITION BY {}", g.key()));
        let order = self.maybe(0.85, |g| format!(" ORDER BY {}", g.sort_terms()));
        let frame = self.maybe(0.5, |g| {
            g.fill(
                " {ROWS;ROWS;RANGE;GROUPS} BETWEEN {UNBOUNDED PRECEDING;2 PRECEDING;CURRENT ROW;1 FOLLOWING} \
                 AND {1 PRECEDING;CURRENT ROW;2 FOLLOWING;UNBOUNDED FOLLOWING}",
                0,
            )
        });
        let calls = self.list(2, |g| {
            let templates = [
                "{row_number;rank;dense_rank;percent_rank;cume_dist}()",
                "ntile({2;3;40})",
                "{lag;lead}({e}{;, 2;, 0})",
                "{lag;lead}({c}, 1, {e})",
                "{first_value;last_value}({e})",
                "nth_value({c}, 2)",
                "{sum;min;max}(CAST({c} AS INT) % 100)",
                "{count;min;max;group_concat}({c})",
                "{sum;avg;total}({c} % 100){;; FILTER (WHERE 1)}",
                "count(*) FILTER (WHERE {e})",
            ];
            g.one_of(&templates, 1) + " OVER v"
        });
        let (column, filter) = (self.column(), self.filter());
        format!(
            "SELECT {column}, {calls} FROM {from}{filter} WINDOW v AS ({partition}{order}{frame})"
        )
    }

    /// An integer or a text, which is equal only to itself.
    fn exact(&mut self) -> String {
        self.one_of(
            &["CAST({e} AS INTEGER)", "CAST({e} AS INTEGER)", "hex({e})", "{c} > {l}", "NULL"],
            1,
        )
    }

    fn compound(&mut self) -> String {
        let arm = |g: &mut Self| {
            let from = g.source(false);
            format!("SELECT {} AS x, {} AS y FROM {from}{}", g.exact(), g.exact(), g.filter())
        };
        let mut sql = arm(self);
        for _ in 0..self.rng.random_range(1..=3) {
            sql += self.pick(&[" UNION ALL ", " UNION ", " INTERSECT ", " EXCEPT "]);
            sql += &arm(self);
        }
        match self.rng.random_range(0..6) {
            0 => sql + &self.fill(" ORDER BY y{; DESC}, 1 LIMIT 4", 0),
            1 => format!("WITH c AS ({sql}) SELECT x, count(y) FROM c GROUP BY 1"),
            2 => format!("SELECT * FROM ({sql}) WHERE x > 0 AND x > y"),
            _ => sql,
        }
    }

    fn joined(&mut self) -> String {
        let mut from = self.source(true);
        for _ in 0..self.rng.random_range(1..=2) {
            let (left, mut columns) = (self.column(), self.columns.clone());
            let (table, right) = (self.source(true), self.column());
            columns.append(&mut self.columns);
            self.columns = columns;
            let join =
                self.pick(&["JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]);
            let operator = self.pick(&["=", "=", "=", "IS", "<"]);
            let more = self.maybe(0.3, |g| g.fill(" {AND;AND;OR} {e}", 1));
            from += &format!(" {join} {table} ON {left} {operator} {right}{more}");
        }
        let filter = self.filter();
        match self.rng.random_range(0..6) {
            0 => format!(
                "SELECT {}, {} FROM {from}{filter} ORDER BY 1 DESC, 2 LIMIT 5",
                self.exact(),
                self.exact()
            ),
            1 => format!(
                "SELECT {} FROM {from}{filter}",
                self.fill("{c}, {count(*);rank()} OVER (PARTITION BY {c} ORDER BY {c})", 0)
            ),
            2 => format!(
                "SELECT {}, count(*), count({}) FROM {from}{filter} GROUP BY 1",
                self.exact(),
                self.column()
            ),
            _ => format!("SELECT {} FROM {from}{filter}", self.list(3, Self::value)),
        }
    }
}
