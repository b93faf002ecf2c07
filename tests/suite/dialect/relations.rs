//! Makes queries from a seed that stack joins, groups, windows and compounds, with conditions at
//! every level. They try the optimiser, where those of `grammar` try the expressions.
//!
//! Every relation has the integers `a` and `b` and the text `c`, and no row depends on an order.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

/// In a template, `{R}` is a relation, `{W}` a condition, `{I}` an integer and `{T}` a text.
/// `{i}` and `{t}` are columns, `{n}` is a number, and `{a;b}` a choice. The table is `x`, and in
/// a join also `y`.
const RELATIONS: &[&str] = &[
    "SELECT {I} a, {I} b, {T} c FROM {R} x WHERE {W}",
    "SELECT DISTINCT {I} a, {I} b, {T} c FROM {R} x",
    "SELECT x.a a, {count;sum;min;max}({;DISTINCT }{I}) b, max({T}) c FROM {R} x GROUP BY x.a",
    "SELECT x.a a, count(*) b, x.c c FROM {R} x GROUP BY x.a, x.c HAVING count(*) > {n} OR x.a = {n}",
    "SELECT count(*) a, {sum(x.b);2;count(DISTINCT x.a)} b, min({T}) c FROM {R} x WHERE {W}",
    "SELECT x.a a, {rank();count(*);sum(x.b);max(x.a)} OVER (PARTITION BY {x.a;x.c;x.a, x.c} {;ORDER BY x.b}) b,
       x.c c FROM {R} x",
    "SELECT count(*) OVER (PARTITION BY x.c) a, sum(x.a) OVER (ORDER BY x.b RANGE 1 PRECEDING) b, x.c c FROM {R} x",
    "SELECT * FROM {R} {UNION ALL;UNION ALL;UNION;EXCEPT;INTERSECT} SELECT {I}, {I}, {T} FROM {R} x",
    "SELECT * FROM {R} ORDER BY {1, 2, 3;2 DESC, 3, 1} LIMIT {0;1;4;-1} {;OFFSET 2}",
    "SELECT * FROM {R} x WHERE {;NOT }EXISTS (SELECT 1 FROM {R} z WHERE z.a = x.b) AND {W}",
    "SELECT * FROM {R} x WHERE x.a {;;NOT }IN (SELECT z.b FROM {R} z) AND {W}",
    "SELECT x.a a, (SELECT {count;max}(z.b) FROM {R} z WHERE z.a = x.a) b, x.c c FROM {R} x",
];
const JOINS: &[&str] = &[
    "SELECT {i} a, {I} b, {t} c FROM {R} x {;LEFT;LEFT;RIGHT;FULL} JOIN {R} y ON {x.a = y.a;x.a = y.b;x.c = y.c;x.b IS y.a}",
    "SELECT {i} a, {i} b, {t} c FROM {R} x {;LEFT;LEFT;RIGHT;FULL} JOIN {R} y ON {x.a = y.a;x.c = y.c} WHERE {W}",
    "SELECT {i} a, {I} b, {T} c FROM {R} x {;LEFT;RIGHT;FULL} JOIN {R} y ON {x.a = y.a;x.a IS y.a;x.a < y.a} AND {W}",
    "SELECT {i} a, {i} b, {t} c FROM {R} x, {R} y WHERE x.a {=;IS} y.a AND {W}",
    "SELECT {i} a, z.b b, {t} c FROM {R} x {;LEFT} JOIN {R} y ON x.a {=;IS} y.a {;LEFT} JOIN t z ON z.b {=;IS} {i} WHERE {W}",
];
const CONDITIONS: &[&str] = &[
    "{W} AND {W}",
    "({W} OR {W})",
    "NOT ({W})",
    "{I} {=;<>;<;<=;>;>=;IS;IS NOT} {n}",
    "{i} {=;<;>=} {I}",
    "{x.a;x.b} {=;>=;<=} 2 AND 2 {=;<;>} {x.a;x.b}",
    "{I} IS {;NOT }NULL",
    "{I} {;NOT }IN (1, 2{;, NULL})",
    "{T} {=;<>;LIKE;GLOB} {'a';'b';''}",
    "{n} = {n}",
];
const INTEGERS: &[&str] = &[
    "{i}",
    "{i}",
    "{i}",
    "{n}",
    "coalesce({i}, {n})",
    "{i} {+;&;%} {n}",
    "iif({i} IS NULL, {n}, {i})",
    "({i} IS NULL)",
];
const TEXTS: &[&str] = &["{t}", "{t}", "ifnull({t}, {'a';''})", "lower({t})", "'b'"];

pub struct Generator(StdRng);

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
    }

    pub fn tables(&mut self) -> String {
        let table = |(name, rows)| {
            let row =
                |_| self.fill("({0;1;2;2;3;NULL}, {1;2;3;4;NULL}, {'a';'b';'B';NULL})", 0, &[]);
            let rows: Vec<_> = (0..rows).map(row).collect();
            let definition = format!("CREATE TABLE {name} (a INT, b INT, c TEXT)");
            format!("{definition}; INSERT INTO {name} VALUES {};", rows.join(", "))
        };
        [("t", 8), ("u", 4)].map(table).concat()
    }

    pub fn query(&mut self) -> String {
        let depth = self.0.random_range(1..=3);
        self.fill(
            "SELECT * FROM {R} x WHERE {1;1;x.a = 2;x.b > 1;x.b = 2;x.c = 'b';x.a IS NULL}",
            depth,
            &[],
        )
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices.choose(&mut self.0).unwrap()
    }

    fn relation(&mut self, depth: usize) -> String {
        if depth == 0 {
            return self.pick(&["t", "u"]).to_owned();
        }
        let (templates, tables): (_, &[_]) =
            if self.0.random_bool(0.4) { (JOINS, &["x", "y"]) } else { (RELATIONS, &["x"]) };
        let template = self.pick(templates);
        format!("({})", self.fill(template, depth - 1, tables))
    }

    fn fill(&mut self, template: &str, depth: usize, tables: &[&str]) -> String {
        let mut parts = template.split(['{', '}']);
        let mut sql = parts.next().unwrap().to_owned();
        while let (Some(hole), Some(after)) = (parts.next(), parts.next()) {
            let mut one_of = |templates| {
                let template = self.pick(templates);
                self.fill(template, depth, tables)
            };
            sql += &match hole {
                "W" => one_of(CONDITIONS),
                "I" => format!("({})", one_of(INTEGERS)),
                "T" => one_of(TEXTS),
                "R" => self.relation(depth),
                "i" => format!("{}.{}", self.pick(tables), self.pick(&["a", "a", "b"])),
                "t" => format!("{}.c", self.pick(tables)),
                "n" => self.pick(&["0", "1", "2", "2", "3", "NULL"]).to_owned(),
                choices => self.pick(&choices.split(';').collect::<Vec<_>>()).to_owned(),
            };
            sql += after;
        }
        sql
    }
}
