//! Reads a declarations file back: it is compiled as a script, and each declaration is then made a native one. That
//! changes the origin of every name in it, and drops what only a script has: code, and places in the source.

use std::sync::Arc;

use bpvm_bytecode::limits::INSTANCE_BYTES;
use bpvm_bytecode::{
    Annotations, ClassDef, Constant, EnumDef, Function, HostApi, Program, PropertyDef, StructDef, Symbol,
};

use super::{ACTOR, FINAL, READ_ONLY, SIZE};
use crate::{Error, ErrorKind, Result};

/// The API in a file that [`Context::declarations`](crate::Context::declarations) wrote.
pub fn read_declarations(path: impl AsRef<std::path::Path>) -> Result<HostApi> {
    let mut api = HostApi::default();
    let (program, _) = crate::internal::compile_file(&path, &api)?;
    if !is_declarations(&program) {
        let path = path.as_ref().display();
        let message = format!("`{path}` is a script, and not a file that `Vm::declarations` wrote");
        return Err(Error::of_kind(ErrorKind::Unreadable, message));
    }
    api.enums.extend(program.enums.iter().map(|def| native_enum(def)));
    api.structs.extend(program.structs.iter().map(|def| native_struct(def)));
    api.classes.extend(program.classes.iter().map(|def| native_class(def)));
    api.functions.extend(program.functions.iter().map(|def| native_function(def)));
    Ok(api)
}

/// Whether a program has only what a host can declare.
fn is_declarations(program: &Program) -> bool {
    let has = |class: &ClassDef, key| class.annotations.meta.iter().any(|(name, _)| &**name == key);
    program.interfaces.is_empty()
        && program.globals.is_empty()
        && program.constants.is_empty()
        && program.functions.iter().all(|def| bpvm_grammar::lexer::is_name(def.name()))
        && program.enums.iter().all(|def| !def.has_data() && !def.symbol.is_in_module())
        && program.structs.iter().all(|def| def.methods.is_empty() && !def.symbol.is_in_module())
        && program.classes.iter().all(|class| !class.symbol.is_in_module())
        && program.classes.iter().all(|class| has(class, SIZE) && class.defaults.is_empty() && !class.is_abstract)
        && program.classes.iter().flat_map(|class| &class.properties).all(|def| def.initializer.is_none())
        && program.classes.iter().any(|class| has(class, ACTOR))
}

fn native_enum(def: &EnumDef) -> Arc<EnumDef> {
    let mut def = EnumDef { symbol: def.symbol.to_native(), ..def.clone() };
    def.annotations.span = None;
    for variant in &mut def.variants {
        variant.annotations.span = None;
    }
    Arc::new(def)
}

fn native_struct(def: &StructDef) -> Arc<StructDef> {
    Arc::new(StructDef {
        symbol: def.symbol.to_native(),
        fields: def.fields.iter().map(native_property).collect(),
        methods: Vec::new(),
        annotations: Annotations { span: None, ..def.annotations.clone() },
    })
}

fn native_class(def: &ClassDef) -> Arc<ClassDef> {
    let mut def = ClassDef {
        symbol: def.symbol.to_native(),
        parent: def.parent.as_ref().map(Symbol::to_native),
        properties: def.properties.iter().map(native_property).collect(),
        methods: def.methods.iter().map(|method| native_function(method)).collect(),
        ..def.clone()
    };
    def.annotations.span = None;
    def.is_world_root = take_meta(&mut def.annotations, ACTOR).is_some();
    if let Some(Constant::Int(size)) = take_meta(&mut def.annotations, SIZE) {
        def.native_size = size.clamp(0, INSTANCE_BYTES as i64) as usize;
    }
    Arc::new(def)
}

fn native_function(def: &Function) -> Arc<Function> {
    let mut def = Function { symbol: def.symbol.to_native(), code: None, ..def.clone() };
    def.annotations.span = None;
    def.is_overridable = def.receiver.is_some() && take_meta(&mut def.annotations, FINAL).is_none();
    let receiver = def.receiver.iter_mut().map(|receiver| &mut receiver.ty);
    for ty in receiver.chain(def.params.iter_mut().map(|param| &mut param.ty)).chain(&mut def.result) {
        *ty = ty.map_symbols(&mut Symbol::to_native);
    }
    Arc::new(def)
}

fn native_property(def: &PropertyDef) -> PropertyDef {
    let mut def = PropertyDef { ty: def.ty.map_symbols(&mut Symbol::to_native), ..def.clone() };
    def.annotations.span = None;
    def.flags.read_only = take_meta(&mut def.annotations, READ_ONLY).is_some();
    make_default_native(&mut def.default);
    def
}

/// A native property holds no array, map or `any`, so only these constants can name a declaration.
fn make_default_native(default: &mut Constant) {
    if let Constant::Variant { enumeration: symbol, .. } | Constant::Class(symbol) = default {
        *symbol = symbol.to_native();
    } else if let Constant::Struct(value) = default {
        let value = Arc::make_mut(value);
        value.symbol = value.symbol.to_native();
        for (_, field) in &mut value.fields {
            make_default_native(field);
        }
    }
}

fn take_meta(annotations: &mut Annotations, key: &str) -> Option<Constant> {
    annotations.meta.extract_if(.., |(name, _)| &**name == key).next().map(|(_, value)| value)
}
