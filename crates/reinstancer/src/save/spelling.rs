//! Types as a save spells them, which is as the source does, with a *key* for each name.
//!
//! A key is the name, after `host.` if Rust declares it, and before `~2`, `~3` and so on if it belongs to a parked
//! value and the program has since changed or dropped it.

use std::sync::Arc;

use bpvm_bytecode::limits::TYPE_PARTS;
use bpvm_bytecode::{Origin, Signature, Symbol, Type};

use super::{Result, damaged};
use crate::stack::recurse;

const HOST: &str = "host.";
/// The key that marks the record of a class, or a record with an `owner`, if that type is in a module.
pub const IN_MODULE: &str = "in_module";
/// No type of a program nests deeper.
const MAX_NESTING: usize = TYPE_PARTS;

/// The key of a name's first version.
pub fn key(symbol: &Symbol) -> String {
    format!("{}{symbol}", if symbol.origin == Origin::Native { HOST } else { "" })
}

/// The name in a key, and whether the saved program has that very declaration. `is_in_module` tells a type of a module from the
/// class of a component, which is spelled alike.
pub fn symbol(key: &str, is_in_module: bool) -> (Symbol, bool) {
    let (name, is_current) = key.split_once('~').map_or((key, true), |(name, _)| (name, false));
    let (origin, name) = name.strip_prefix(HOST).map_or((Origin::Script, name), |name| (Origin::Native, name));
    (Symbol::parse_type(origin, name, is_in_module), is_current)
}

/// Reads a type. `declared` gives the type that each key stands for.
pub fn parse(text: &str, declared: &dyn Fn(&str) -> Option<Type>) -> Result<Type> {
    let mut parser = Parser { rest: text, declared };
    match parser.ty(0) {
        Some(ty) if parser.rest.is_empty() => Ok(ty),
        _ => Err(damaged(format_args!("`{}` is not a type that it declares", bpvm_bytecode::disasm::abridged(text)))),
    }
}

struct Parser<'a> {
    rest: &'a str,
    declared: &'a dyn Fn(&str) -> Option<Type>,
}

impl Parser<'_> {
    fn ty(&mut self, depth: usize) -> Option<Type> {
        let ty = self.required(depth)?;
        Some(if !ty.is_nullable() && self.eat("?") { Type::optional(ty) } else { ty })
    }

    /// A type up to its `?`.
    fn required(&mut self, depth: usize) -> Option<Type> {
        let inner = |parser: &mut Self| (depth < MAX_NESTING).then(|| recurse(|| parser.ty(depth + 1)))?;
        if self.eat("[") {
            let first = inner(self)?;
            let ty = if self.eat(": ") { Type::map(first, inner(self)?) } else { Type::array(first) };
            return self.eat("]").then_some(ty);
        }
        if self.eat("class<") {
            let Type::Object(class) = inner(self)? else { return None };
            return self.eat(">").then_some(Type::Class(class));
        }
        let is_async = self.eat("async fn(");
        if is_async || self.eat("fn(") {
            let mut params = Vec::new();
            while !self.eat(")") {
                (params.is_empty() || self.eat(", ")).then_some(())?;
                params.push(inner(self)?);
            }
            let result = if self.eat(" -> ") { Some(inner(self)?) } else { None };
            return Some(Type::Function(Arc::new(Signature { params, result, is_async })));
        }
        let (name, rest) = self.rest.split_at(key_length(self.rest));
        self.rest = rest;
        match name {
            "bool" => Some(Type::Bool),
            "int" => Some(Type::Int),
            "float" => Some(Type::Float),
            "string" => Some(Type::String),
            "any" => Some(Type::Any),
            "host.Vec2" => Some(Type::Vec2),
            "host.Vec3" => Some(Type::Vec3),
            _ => (self.declared)(name),
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }
}

/// The length of the key that a text begins with. Its type arguments are part of it, whatever is in them.
fn key_length(text: &str) -> usize {
    let (mut depth, mut previous) = (0usize, ' ');
    for (position, character) in text.char_indices() {
        match character {
            '<' => depth += 1,
            '>' if depth > 0 => depth -= usize::from(previous != '-'),
            ']' | ':' | '>' | ',' | ')' | '?' if depth == 0 => return position,
            _ => {}
        }
        previous = character;
    }
    text.len()
}
