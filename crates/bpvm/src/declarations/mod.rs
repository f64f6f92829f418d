//! The host's API as a file, for tools that run without the host.
//!
//! The file is an ordinary script with stub bodies, so people can read it and the compiler checks it when it is read
//! back. What only a native declaration can say is written as metadata under the keys below.

#![deny(clippy::wildcard_enum_match_arm)]

mod read;

use std::fmt::{self, Formatter, Write};

use bpvm_bytecode::{
    Annotations, ClassDef, Constant, EnumDef, Function, HostApi, PropertyDef, Quoted, Symbol, Type, hooks,
};
pub use read::read_declarations;

use crate::Context;

const SIZE: &str = "bpvm_size";
const ACTOR: &str = "bpvm_actor";
const OPAQUE: &str = "bpvm_opaque";
const ACCESSOR: &str = "bpvm_accessor";
const READ_ONLY: &str = "bpvm_read_only";
const FINAL: &str = "bpvm_final";

struct Declarations<'a>(&'a HostApi);

/// A constant as source text.
struct Literal<'a>(&'a Constant);

impl Context {
    /// The host's classes, types and functions, with their doc comments, as the text of a `.bps` file.
    ///
    /// Save it, and `bps check --api FILE` can check scripts that use them.
    pub fn declarations(&self) -> String {
        Declarations(&self.machine.natives().api).to_string()
    }
}

impl fmt::Display for Declarations<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("// The API of a bpvm host, for `bps check --api`. It is generated, and its bodies are stubs.\n")?;
        self.0.enums.iter().try_for_each(|def| self.enumeration(f, def))?;
        for def in self.0.structs.iter().filter(|def| !self.0.library_structs.contains(&def.symbol)) {
            writeln!(f)?;
            annotate(f, "", &def.annotations, &[])?;
            writeln!(f, "struct {} {{", def.symbol)?;
            def.fields.iter().try_for_each(|field| property(f, field))?;
            self.free_members(f, &def.symbol)?;
            f.write_str("}\n")?;
        }
        self.0.classes.iter().try_for_each(|def| self.class(f, def))?;
        self.0.functions.iter().filter(|def| !def.name().contains('.')).try_for_each(|def| {
            writeln!(f)?;
            annotate(f, "", &def.annotations, &[])?;
            function(f, def.name(), def)
        })
    }
}

impl Declarations<'_> {
    fn enumeration(&self, f: &mut Formatter<'_>, def: &EnumDef) -> fmt::Result {
        writeln!(f)?;
        annotate(f, "", &def.annotations, &[])?;
        writeln!(f, "enum {} {{", def.symbol)?;
        let has_members = self.members_of(&def.symbol).next().is_some();
        for (variant, number) in def.variants.iter().zip(1..) {
            annotate(f, "    ", &variant.annotations, &[])?;
            write!(f, "    {}", variant.name)?;
            if !variant.fields.is_empty() {
                f.write_str("(\n")?;
                for field in &variant.fields {
                    annotate(f, "        ", &field.annotations, &[])?;
                    writeln!(f, "        {}: {} = {},", field.name, field.ty, Literal(&field.default))?;
                }
                f.write_str("    )")?;
            }
            f.write_str(if has_members && number == def.variants.len() { ";\n" } else { ",\n" })?;
        }
        self.free_members(f, &def.symbol)?;
        f.write_str("}\n")
    }

    fn class(&self, f: &mut Formatter<'_>, def: &ClassDef) -> fmt::Result {
        // `Object`, `Task` and the class of promises are in every API, so the file leaves them out.
        let parent = match &def.parent {
            Some(parent) if def.symbol != Symbol::task() && &*def.symbol.name != hooks::PROMISE => parent,
            _ => return Ok(()),
        };
        writeln!(f)?;
        let size = Some((SIZE, Constant::Int(def.native_size as i64)));
        annotate(f, "", &def.annotations, &[size, flag(ACTOR, def.is_world_root), flag(OPAQUE, def.is_opaque)])?;
        writeln!(f, "class {} extends {parent} {{", def.symbol)?;
        for member in def.properties.iter().chain(&def.accessors) {
            if member.flags.event { event(f, member) } else { property(f, member) }?;
        }
        for method in &def.methods {
            annotate(f, "    ", &method.annotations, &[flag(FINAL, !method.is_overridable)])?;
            f.write_str(if self.inherits(def, method.name()) { "    override " } else { "    " })?;
            function(f, method.name(), method)?;
        }
        self.free_members(f, &def.symbol)?;
        f.write_str("}\n")
    }

    /// A type's static functions, and its methods if it is a struct or an enum.
    fn free_members(&self, f: &mut Formatter<'_>, owner: &Symbol) -> fmt::Result {
        for (name, def) in self.members_of(owner) {
            annotate(f, "    ", &def.annotations, &[])?;
            f.write_str("    ")?;
            if let Some(operator) = &def.annotations.operator {
                write!(f, "@operator(\"{operator}\") ")?;
            }
            match &def.receiver {
                None => f.write_str("static ")?,
                Some(receiver) if receiver.mutable => f.write_str("mut ")?,
                Some(_) => {}
            }
            function(f, name, def)?;
        }
        Ok(())
    }

    fn members_of(&self, owner: &Symbol) -> impl Iterator<Item = (&str, &Function)> {
        let split = self.0.functions.iter().filter_map(|def| Some((def.name().split_once('.')?, &**def)));
        split.filter(|((of, _), _)| **of == *owner.name).map(|((_, name), def)| (name, def))
    }

    fn inherits(&self, class: &ClassDef, method: &str) -> bool {
        let parent = self.0.classes.iter().find(|parent| Some(&parent.symbol) == class.parent.as_ref());
        parent.is_some_and(|parent| {
            parent.methods.iter().any(|own| &**own.name() == method) || self.inherits(parent, method)
        })
    }
}

impl fmt::Display for Literal<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let float = |value: &f64| Literal(&Constant::Float(*value)).to_string();
        match self.0 {
            Constant::Int(i64::MIN) => write!(f, "{} - 1", i64::MIN + 1),
            Constant::Float(value) if value.is_nan() => f.write_str("0.0 / 0.0"),
            Constant::Float(value) if value.is_infinite() => write!(f, "{:?} / 0.0", value.signum()),
            Constant::Vec2(axes) => write!(f, "Vec2({})", axes.each_ref().map(float).join(", ")),
            Constant::Vec3(axes) => write!(f, "Vec3({})", axes.each_ref().map(float).join(", ")),
            Constant::Struct(value) => write!(f, "{}({})", value.symbol, named(&value.fields)),
            Constant::Variant { enumeration, name, fields, .. } if !fields.is_empty() => {
                write!(f, "{enumeration}.{name}({})", named(fields))
            }
            Constant::Array(items) => write!(f, "[{}]", joined(items.iter().map(Literal))),
            Constant::Map(entries) if !entries.is_empty() => {
                write!(
                    f,
                    "[{}]",
                    joined(entries.iter().map(|(key, value)| format!("{}: {}", Literal(key), Literal(value))))
                )
            }
            Constant::Any(held) => Literal(&held.1).fmt(f),
            Constant::String(text) => {
                f.write_char('"')?;
                for character in text.chars() {
                    let quoted = Quoted(character.encode_utf8(&mut [0; 4])).to_string();
                    let escape = if matches!(character, '{' | '}') { "\\" } else { "" };
                    write!(f, "{escape}{}", &quoted[1..quoted.len() - 1])?;
                }
                f.write_char('"')
            }
            Constant::None
            | Constant::Bool(_)
            | Constant::Int(_)
            | Constant::Float(_)
            | Constant::Variant { .. }
            | Constant::Class(_)
            | Constant::Function(_)
            | Constant::Map(_) => self.0.fmt(f),
        }
    }
}

fn named(fields: &[(bpvm_bytecode::Name, Constant)]) -> String {
    joined(fields.iter().map(|(name, field)| format!("{name}: {}", Literal(field))))
}

fn joined(parts: impl Iterator<Item = impl ToString>) -> String {
    Vec::from_iter(parts.map(|part| part.to_string())).join(", ")
}

fn event(f: &mut Formatter<'_>, def: &PropertyDef) -> fmt::Result {
    annotate(f, "    ", &def.annotations, &[])?;
    let types = def.ty.parts().into_iter().flat_map(Type::parts);
    let params = def.event_parameters().zip(types).map(|(name, ty)| format!("{name}: {ty}"));
    writeln!(f, "    event {}({});", def.name, joined(params))
}

fn property(f: &mut Formatter<'_>, def: &PropertyDef) -> fmt::Result {
    annotate(f, "    ", &def.annotations, &[flag(READ_ONLY, def.flags.read_only), flag(ACCESSOR, def.flags.accessor)])?;
    f.write_str("    ")?;
    for (attribute, accessor) in [("getter", &def.getter), ("setter", &def.setter)] {
        if let Some(accessor) = accessor {
            write!(f, "@{attribute}({accessor}) ")?;
        }
    }
    let words = [
        ("@fold ", def.flags.fold),
        ("@pin ", def.flags.pin),
        ("@transient ", def.flags.transient),
        ("@state ", def.flags.state),
        ("private ", def.flags.private),
    ];
    words.iter().filter(|(_, applies)| *applies).try_for_each(|(word, _)| f.write_str(word))?;
    writeln!(f, "var {}: {} = {};", def.name, def.ty, Literal(&def.default))
}

fn function(f: &mut Formatter<'_>, name: &str, def: &Function) -> fmt::Result {
    let params = joined(def.params.iter().map(|param| format!("{}: {}", param.name, param.ty)));
    write!(f, "{}fn {name}({params})", if def.promised.is_some() { "async " } else { "" })?;
    match def.promised.as_ref().map_or(&def.result, |promised| &promised.result) {
        Some(ty) => writeln!(f, " -> {ty} {{ var stub: {ty}; return stub; }}"),
        None => writeln!(f, " {{ }}"),
    }
}

fn annotate(
    f: &mut Formatter<'_>,
    indent: &str,
    annotations: &Annotations,
    own: &[Option<(&str, Constant)>],
) -> fmt::Result {
    for line in annotations.doc.iter().flat_map(|doc| doc.lines()).flat_map(|line| line.split('\r')) {
        writeln!(f, "{indent}{}", format!("/// {line}").trim_end())?;
    }
    let meta = annotations.meta.iter().map(|(key, value)| (&**key, value));
    let meta = meta.chain(own.iter().flatten().map(|(key, value)| (*key, value)));
    let pairs: Vec<_> = meta.map(|(key, value)| format!("{key}: {}", Literal(value))).collect();
    if pairs.is_empty() { Ok(()) } else { writeln!(f, "{indent}@meta({})", pairs.join(", ")) }
}

fn flag(key: &str, is_set: bool) -> Option<(&str, Constant)> {
    is_set.then_some((key, Constant::Bool(true)))
}
