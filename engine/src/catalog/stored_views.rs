//! Views that an input stores and that we do not know, such as a user's own.

use std::sync::Arc;

use rocpd_connectors::source::Source;
use rocpd_schema::tables::quote;
use sqlparser::dialect::SQLiteDialect;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::{Body, Relation};
use crate::{Error, Result};

/// The view of the first input that has it, over the tables of all inputs.
pub(super) fn find(sources: &[Arc<dyn Source>], name: &str) -> Result<Option<Relation>> {
    let is_named = |other: &String| other.eq_ignore_ascii_case(name);
    let Some(source) = sources.iter().find(|source| source.view_names().iter().any(is_named))
    else {
        return Ok(None);
    };
    let view = source.stored_objects()?.into_iter().find(|o| o.kind == "view" && is_named(&o.name));
    let sql = view.and_then(|view| query_of(&view.sql?)).ok_or_else(|| {
        Error::Failed(format!("{}: the definition of view `{name}` is damaged", source.location()))
    })?;
    Ok(Some(Relation { name: name.to_owned(), hidden: Vec::new(), body: Body::Sql(sql) }))
}

/// The query in `CREATE VIEW name [(columns)] AS query`.
fn query_of(statement: &str) -> Option<String> {
    let tokens =
        Tokenizer::new(&SQLiteDialect {}, statement).with_unescape(false).tokenize().ok()?;
    let is_as = |token: &Token| matches!(token, Token::Word(word) if word.keyword == Keyword::AS);
    let (head, query) = tokens.split_at(tokens.iter().position(is_as)?);
    let text = |tokens: &[Token]| tokens.iter().map(Token::to_string).collect::<String>();
    let query = text(&query[1..]);
    Some(match head.iter().position(|token| *token == Token::LParen) {
        None => query,
        Some(list) => {
            let (renamed, columns) = (quote("stored view"), text(&head[list..]));
            format!("WITH {renamed} {columns} AS ({query}\n) SELECT * FROM {renamed}")
        }
    })
}
