//! Has Postgres prepare every complete SQL statement in the store's source against the current
//! schema. Statements that are assembled at run time are covered by the tests of lists and searches
//! instead.

use std::{fs, path::Path};

use proc_macro2::{TokenStream, TokenTree};

use crate::{source, world};

const FIRST_WORDS: [&str; 5] = ["select ", "insert ", "update ", "delete ", "with "];
/// The functions and macros whose arguments are skipped when the source is scanned for SQL, because
/// those arguments are only fragments of an SQL statement.
const BUILDERS: [&str; 3] = ["new", "push", "format"];

fn statements_in(tokens: TokenStream, found: &mut Vec<String>) {
    let mut called = String::new();
    for token in tokens {
        match token {
            TokenTree::Ident(name) => called = name.to_string(),
            TokenTree::Group(_) if BUILDERS.contains(&called.as_str()) => called.clear(),
            TokenTree::Group(group) => statements_in(group.stream(), found),
            // A doc comment arrives as `#[doc = "..."]`.
            TokenTree::Literal(_) if called == "doc" => {}
            TokenTree::Literal(literal) => {
                if let syn::Lit::Str(text) = syn::Lit::new(literal)
                    && FIRST_WORDS.iter().any(|word| text.value().trim_start().starts_with(word))
                {
                    found.push(text.value());
                }
            }
            TokenTree::Punct(_) => {}
        }
    }
}

fn statements_under(path: &Path, found: &mut Vec<String>) {
    match fs::read_dir(path) {
        Ok(entries) => {
            for entry in entries {
                statements_under(&entry.unwrap().path(), found);
            }
        }
        Err(_) => statements_in(fs::read_to_string(path).unwrap().parse().unwrap(), found),
    }
}

#[test]
fn every_statement_fits_the_schema() {
    world(|world| {
        let mut statements = Vec::new();
        statements_under(&source("crates/store/src"), &mut statements);
        assert!(statements.len() > 80, "only {} statements were found", statements.len());
        let _server = world.serve("--no-worker");
        assert!(world.prepare("select no_such_column from sessions").is_err());
        let refusal = |sql: &String| Some(format!("{}\n{sql}", world.prepare(sql).err()?));
        let refusals: Vec<String> = statements.iter().filter_map(refusal).collect();
        assert!(refusals.is_empty(), "{}", refusals.join("\n\n"));
        println!("{} statements", statements.len());
    });
}
