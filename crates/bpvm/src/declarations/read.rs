//! Reads a declarations file back: it is compiled as a script, and each declaration is then made a native one. That
//! changes the origin of every name in it, and drops what only a script has: code, and places in the source.

use std::sync::Arc;

use bpvm_bytecode::limits::INSTANCE_BYTES;
use bpvm_bytecode::{
    Annotations, ClassDef, Constant, EnumDef, Function, HostApi, Name, Program, Promised, PropertyDef, StructConstant,
    StructDef, Symbol, Type, hooks,
};

use super::{ACCESSOR, ACTOR, FINAL, OPAQUE, READ_ONLY, SIZE};
use crate::native::registry::Registry;
use crate::promise::PromiseObject;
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
    let mut implicit = Registry::default();
    implicit.class::<PromiseObject>();
    api.classes = implicit.finish()?.0.api.classes;
    api.enums.extend(program.enums.iter().map(|def| native_enum(def)));
    api.structs.extend(program.structs.iter().map(|def| native_struct(def)));
    api.classes.extend(program.classes.iter().map(|def| native_class(def)));
    let library = program.structs.iter().filter(|def| def.annotations.is_prelude());
    api.library_structs.extend(library.map(|def| def.symbol.to_native()));
    // The methods of a host's structs are functions, as those of enums are.
    for method in program.structs.iter().flat_map(|def| &def.methods) {
        api.functions.push(native_function(&Function {
            symbol: Symbol::script(method.symbol.name.clone()),
            ..(**method).clone()
        }));
    }
    api.functions.extend(program.functions.iter().map(|def| native_function(def)));
    Ok(api)
}

/// Whether a program has only what a host can declare.
fn is_declarations(program: &Program) -> bool {
    let has = |class: &ClassDef, key| class.annotations.meta.iter().any(|(name, _)| &**name == key);
    let types = (program.enums.iter().map(|def| &def.symbol))
        .chain(program.structs.iter().map(|def| &def.symbol))
        .chain(program.classes.iter().map(|def| &def.symbol));
    let is_plain = |symbol: &Symbol| bpvm_grammar::lexer::is_name(&symbol.name);
    let is_member = |name: &str| {
        name.split_once('.').is_some_and(|(owner, name)| {
            bpvm_grammar::lexer::is_name(name) && types.clone().any(|symbol| &*symbol.name == owner)
        })
    };
    let is_possible = |def: &Function| !def.is_async || !def.receiver.as_ref().is_some_and(|it| it.mutable);
    program.interfaces.is_empty()
        && program.globals.is_empty()
        && program.constants.is_empty()
        && types.clone().all(is_plain)
        && program.functions.iter().all(|def| is_plain(&def.symbol) || is_member(def.name()))
        && program.compiled_functions().into_iter().all(is_possible)
        && program.enums.iter().all(|def| !def.annotations.is_prelude())
        && program.classes.iter().all(|class| has(class, SIZE) && class.defaults.is_empty() && !class.is_abstract)
        && program.classes.iter().flat_map(|class| &class.properties).all(|def| def.initializer.is_none())
        && program.classes.iter().any(|class| has(class, ACTOR))
}

fn native_enum(def: &EnumDef) -> Arc<EnumDef> {
    let mut def = EnumDef { symbol: def.symbol.to_native(), ..def.clone() };
    def.annotations.span = None;
    for variant in &mut def.variants {
        variant.annotations.span = None;
        variant.fields = variant.fields.iter().map(native_property).collect();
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
    def.accessors = def.properties.extract_if(.., |property| property.flags.accessor).collect();
    def.is_opaque = take_meta(&mut def.annotations, OPAQUE).is_some();
    def.is_world_root = take_meta(&mut def.annotations, ACTOR).is_some();
    if let Some(Constant::Int(size)) = take_meta(&mut def.annotations, SIZE) {
        def.native_size = size.clamp(0, INSTANCE_BYTES as i64) as usize;
    }
    Arc::new(def)
}

fn native_function(def: &Function) -> Arc<Function> {
    let mut def = Function { symbol: def.symbol.to_native(), code: None, ..def.clone() };
    def.annotations.span = None;
    let is_final = take_meta(&mut def.annotations, FINAL).is_some();
    def.is_overridable = def.symbol.owner.is_some() && !is_final && !def.is_async;
    let receiver = def.receiver.iter_mut().map(|receiver| &mut receiver.ty);
    for ty in receiver.chain(def.params.iter_mut().map(|param| &mut param.ty)).chain(&mut def.result) {
        *ty = ty.map_symbols(&mut Symbol::to_native);
    }
    if std::mem::take(&mut def.is_async) {
        let result = def.result.replace(Type::Object(Symbol::native(hooks::PROMISE)));
        def.promised = Some(Promised { result });
    }
    Arc::new(def)
}

fn native_property(def: &PropertyDef) -> PropertyDef {
    let mut def = PropertyDef { ty: def.ty.map_symbols(&mut Symbol::to_native), ..def.clone() };
    def.annotations.span = None;
    def.flags.read_only |= take_meta(&mut def.annotations, READ_ONLY).is_some();
    def.flags.accessor = take_meta(&mut def.annotations, ACCESSOR).is_some() && def.getter.is_some();
    def.default = native_constant(&def.default);
    def
}

/// A host's default never names a function.
fn native_constant(constant: &Constant) -> Constant {
    let fields = |fields: &[(Name, Constant)]| {
        Vec::from_iter(fields.iter().map(|(name, it)| (name.clone(), native_constant(it))))
    };
    match constant {
        Constant::Variant { enumeration, name, index, fields: own } => Constant::Variant {
            enumeration: enumeration.to_native(),
            name: name.clone(),
            index: *index,
            fields: fields(own).into(),
        },
        Constant::Struct(value) => Constant::Struct(Arc::new(StructConstant {
            symbol: value.symbol.to_native(),
            fields: fields(&value.fields),
        })),
        Constant::Class(symbol) => Constant::Class(symbol.to_native()),
        Constant::Array(items) => Constant::Array(items.iter().map(native_constant).collect()),
        Constant::Map(entries) => {
            Constant::Map(entries.iter().map(|(key, it)| (native_constant(key), native_constant(it))).collect())
        }
        Constant::Any(held) => {
            Constant::Any(Arc::new((held.0.map_symbols(&mut Symbol::to_native), native_constant(&held.1))))
        }
        Constant::Function(_) => Constant::None,
        Constant::None | Constant::Bool(_) | Constant::Int(_) | Constant::Float(_) | Constant::String(_) => {
            constant.clone()
        }
        Constant::Vec2(_) | Constant::Vec3(_) => constant.clone(),
    }
}

fn take_meta(annotations: &mut Annotations, key: &str) -> Option<Constant> {
    annotations.meta.extract_if(.., |(name, _)| &**name == key).next().map(|(_, value)| value)
}
