//! Joins a profile to a table of your own, in your own DataFusion context.
//!
//! `cargo run --example own_context -- sample`

use rocpd_engine::datafusion::prelude::SessionContext;
use rocpd_engine::{Options, Result, Session};

pub async fn kernels_by_rack(inputs: &[String]) -> Result<String> {
    let context = SessionContext::new();
    context
        .sql("CREATE TABLE racks (node INT, rack TEXT) AS VALUES (0, 'east'), (1, 'west')")
        .await?;

    let session = Session::open(inputs, &Options::default())?;
    session.register_in(&context, "profile")?;

    let query = "SELECT rack, count(*) AS kernels, sum(duration) AS ns
                 FROM profile.kernels JOIN racks ON node = rank / 2 GROUP BY rack ORDER BY rack";
    Ok(context.sql(query).await?.to_string().await?)
}

#[tokio::main]
async fn main() -> Result<()> {
    let inputs: Vec<String> = std::env::args().skip(1).collect();
    println!("{}", kernels_by_rack(&inputs).await?);
    Ok(())
}
