//! No two top-level modules of a crate import each other, directly or not.
//!
//! An import is a path that starts at the crate's root, by `crate::` or by `super::`. A name that the root re-exports
//! counts for the module that it comes from. Modules of unit tests do not count.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The root file of each crate.
const CRATES: &[&str] = &["api/src/lib.rs", "pricing/src/lib.rs", "research/src/main.rs", "src/lib.rs"];

#[derive(Default)]
struct Module {
    /// The names that it takes from the crate's root. `*` is all of them.
    imports: BTreeSet<String>,
    /// The names that it defines, at any depth.
    defines: BTreeSet<String>,
}

/// Words, marks and bracketed groups, without comments or the contents of strings.
fn tokens(stream: TokenStream) -> (Vec<TokenTree>, Vec<String>) {
    let word = |token: &TokenTree| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket => {
            format!("[{}]", group.stream()).replace(' ', "")
        }
        TokenTree::Group(_) | TokenTree::Literal(_) => String::new(),
        other => other.to_string(),
    };
    stream.into_iter().map(|token| (token.clone(), word(&token))).unzip()
}

fn parse(file: &Path) -> TokenStream {
    fs::read_to_string(file).unwrap_or_else(|error| panic!("{file:?}: {error}")).parse().unwrap()
}

/// The modules that these tokens declare, each with its body.
fn submodules(stream: TokenStream, folder: &Path) -> Vec<(String, TokenStream)> {
    let (trees, words) = tokens(stream);
    let is_test = |at: usize| {
        let mut attributes = words[..at].iter().rev().take_while(|word| *word != ";" && *word != "mod");
        attributes.any(|word| word == "[cfg(test)]")
    };
    let declared = (0..words.len()).filter(|&at| words[at] == "mod" && !is_test(at));
    let with_body = |at: usize| {
        let name = words[at + 1].clone();
        let file = folder.join(format!("{name}.rs"));
        let body = match &trees[at + 2] {
            TokenTree::Group(group) => group.stream(),
            _ if file.exists() => parse(&file),
            _ => parse(&folder.join(&name).join("mod.rs")),
        };
        (name, body)
    };
    declared.map(with_body).collect()
}

/// The first name of each path in `a::b` or `{a::b, c}`.
fn heads(tree: &TokenTree) -> Vec<String> {
    let TokenTree::Group(group) = tree else { return vec![tree.to_string()] };
    let trees: Vec<_> = group.stream().into_iter().collect();
    trees.split(|tree| tree.to_string() == ",").filter_map(<[_]>::first).flat_map(heads).collect()
}

impl Module {
    /// `depth` is the number of `super`s that reach the root.
    fn read(&mut self, body: TokenStream, folder: &Path, depth: usize) {
        for (name, inner) in submodules(body.clone(), folder) {
            self.read(inner, &folder.join(name), depth + 1);
        }
        self.scan(body, &["super", ":", ":"].repeat(depth));
    }

    fn scan(&mut self, stream: TokenStream, way_up: &[&str]) {
        let (trees, words) = tokens(stream);
        for (at, tree) in trees.iter().enumerate() {
            let follows = |start: &[&str]| at >= start.len() && words[at - start.len()..at] == *start;
            if follows(&["crate", ":", ":"]) || follows(way_up) {
                self.imports.extend(heads(tree));
            }
            if ["struct", "enum", "trait", "type", "fn", "const", "static"]
                .iter()
                .any(|word| follows(&[word]))
            {
                self.defines.insert(words[at].clone());
            }
            if let TokenTree::Group(group) = tree
                && !(at >= 2 && words[at - 2] == "mod")
            {
                self.scan(group.stream(), way_up);
            }
        }
    }
}

/// Each name that the root offers, with the top-level module that it is or comes from.
fn offered(root: TokenStream, modules: &BTreeMap<String, Module>) -> Vec<(String, String)> {
    let mut names: Vec<_> = modules.keys().map(|name| (name.clone(), name.clone())).collect();
    let (trees, words) = tokens(root);
    for start in (0..words.len()).filter(|&at| words[at] == "use") {
        let statement = trees[start + 1..].iter().map(TokenTree::to_string).take_while(|text| text != ";");
        let text = statement.collect::<Vec<_>>().join(" ").replace('*', " * ");
        let mut parts = text
            .split(|c: char| c.is_whitespace() || ":,{}".contains(c))
            .filter(|part| !["", "crate", "self", "as"].contains(part));
        let Some((source, module)) = parts.next().and_then(|first| modules.get_key_value(first)) else {
            continue;
        };
        for part in parts.filter(|part| !modules.contains_key(*part)) {
            let own = if part == "*" { module.defines.clone() } else { [part.to_owned()].into() };
            names.extend(own.into_iter().map(|name| (name, source.clone())));
        }
    }
    names
}

/// The imports, as `a → b`, that lie on a cycle.
fn cycles(root_file: &Path) -> Vec<String> {
    let (root, folder) = (parse(root_file), root_file.parent().unwrap());
    let mut modules = BTreeMap::<_, Module>::new();
    for (name, body) in submodules(root.clone(), folder) {
        modules.entry(name.clone()).or_default().read(body, &folder.join(name), 1);
    }
    assert!(modules.len() > 1, "{root_file:?} has no modules to compare");
    let names = offered(root, &modules);
    let mut edges = BTreeSet::new();
    for (user, Module { imports, .. }) in &modules {
        let used = names.iter().filter(|(name, _)| imports.contains(name) || imports.contains("*"));
        edges.extend(used.filter(|(_, source)| source != user).map(|(_, source)| (user, source)));
    }
    let mut reaches = edges.clone();
    for via in modules.keys() {
        let pairs = modules.keys().flat_map(|from| modules.keys().map(move |to| (from, to)));
        let further: Vec<_> = pairs
            .filter(|&(from, to)| reaches.contains(&(from, via)) && reaches.contains(&(via, to)))
            .collect();
        reaches.extend(further);
    }
    edges
        .iter()
        .filter(|&&(from, to)| reaches.contains(&(to, from)))
        .map(|(from, to)| format!("{from} → {to}"))
        .collect()
}

#[test]
fn no_two_top_level_modules_import_each_other() {
    let found: Vec<_> = CRATES.iter().map(|root| (root, cycles(Path::new(root)))).collect();
    assert!(found.iter().all(|(_, cycles)| cycles.is_empty()), "{found:?}");
}

#[test]
fn a_cycle_is_found_through_other_modules_and_re_exports() {
    let cycles_with = |last: &str| {
        let folder = tempfile::tempdir().unwrap();
        let root = "mod a; mod b { use super::{c::C, Other}; pub struct B; } pub mod c; pub use a::{A as Renamed}; pub use b::*;";
        for (file, text) in [("lib.rs", root), ("a.rs", "pub struct A(crate::B);"), ("c.rs", last)] {
            fs::write(folder.path().join(file), text).unwrap();
        }
        cycles(&folder.path().join("lib.rs"))
    };
    for closing in ["use crate::a::A;", "fn f() { crate::Renamed::new(); }", "mod d { use super::super::a; }"]
    {
        assert_eq!(cycles_with(closing), ["a → b", "b → c", "c → a"], "{closing}");
    }
    for harmless in ["// crate::a", "mod d { use super::a; }", "#[cfg(test)] mod tests { use crate::a; }"] {
        assert_eq!(cycles_with(harmless), [""; 0], "{harmless}");
    }
}
