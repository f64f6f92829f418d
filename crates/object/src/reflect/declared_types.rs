//! The order in which a program's structs and enums are laid out. Each needs the sizes of those that it holds inline.

use bpvm_bytecode::{EnumDef, HostApi, Program, PropertyDef, StructDef, Symbol, Type};
use hashbrown::HashMap;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub(super) enum Declared<'a> {
    Struct(&'a Arc<StructDef>),
    Enum(&'a Arc<EnumDef>),
}

impl<'a> Declared<'a> {
    fn symbol(self) -> &'a Symbol {
        match self {
            Self::Struct(def) => &def.symbol,
            Self::Enum(def) => &def.symbol,
        }
    }

    fn fields(self) -> Vec<&'a PropertyDef> {
        match self {
            Self::Struct(def) => def.fields.iter().collect(),
            Self::Enum(def) => def.variants.iter().flat_map(|variant| &variant.fields).collect(),
        }
    }
}

/// Every struct and enum, each after those that it holds inline.
pub(super) fn in_layout_order<'a>(api: &'a HostApi, program: &'a Program) -> Vec<Declared<'a>> {
    let enums = api.enums.iter().chain(&program.enums).map(Declared::Enum);
    let all = Vec::from_iter(enums.chain(api.structs.iter().chain(&program.structs).map(Declared::Struct)));
    if !api.enums.iter().chain(&program.enums).any(|def| def.has_data()) {
        // Structs are in order among themselves.
        return all;
    }
    let mut unvisited: HashMap<&Symbol, Declared<'a>> = all.iter().map(|&it| (it.symbol(), it)).collect();
    let mut order = Vec::with_capacity(all.len());
    // A chain of types may be far longer than Rust's stack is deep, so the search keeps a stack of its own.
    let mut path = Vec::new();
    for root in all {
        path.extend(unvisited.remove(root.symbol()).map(|it| (it, it.fields())));
        while let Some((declared, fields)) = path.last_mut() {
            let Some(field) = fields.pop() else {
                order.push(*declared);
                path.pop();
                continue;
            };
            let held = held_inline(&field.ty).and_then(|symbol| unvisited.remove(symbol));
            path.extend(held.map(|it| (it, it.fields())));
        }
    }
    order
}

fn held_inline(ty: &Type) -> Option<&Symbol> {
    let required = if let Type::Optional(value) = ty { value } else { ty };
    if let Type::Struct(symbol) | Type::Enum(symbol) = required { Some(symbol) } else { None }
}
