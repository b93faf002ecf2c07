//! Asks a question in SQLite's dialect, and reads the answer as Arrow.
//!
//! `cargo run --example slow_kernels -- sample`

use rocpd_engine::arrow::array::AsArray;
use rocpd_engine::arrow::datatypes::Int64Type;
use rocpd_engine::{Options, Params, Result, Session};

pub fn slow_kernels(inputs: &[String]) -> Result<Vec<String>> {
    let session = Session::open(inputs, &Options::default())?;
    let answer = session.sql(
        "SELECT name, count(*) FROM kernels WHERE duration > :ns
         GROUP BY name ORDER BY sum(duration) DESC LIMIT 5",
        &Params::named([("ns", 100_000)]),
    )?;

    let mut lines = Vec::new();
    for batch in answer.batches() {
        let batch = batch?;
        let names = batch.column(0).as_string_view();
        let runs = batch.column(1).as_primitive::<Int64Type>();
        for row in 0..batch.num_rows() {
            lines.push(format!("{}: {} runs", names.value(row), runs.value(row)));
        }
    }
    Ok(lines)
}

fn main() -> Result<()> {
    let inputs: Vec<String> = std::env::args().skip(1).collect();
    println!("{}", slow_kernels(&inputs)?.join("\n"));
    Ok(())
}
