//! Reads a declarations file back: it is compiled as a script, and each declaration is then made a native one.

use std::sync::Arc;

use bpvm_bytecode::limits::INSTANCE_BYTES;
use bpvm_bytecode::{
    Annotations, ClassDef, Constant, EnumDef, Function, HostApi, Program, PropertyDef, StructDef, Symbol, Type,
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
    api.enums.extend(made_native(&program.enums));
    api.structs.extend(made_native(&program.structs));
    api.classes.extend(made_native(&program.classes));
    api.functions.extend(made_native(&program.functions));
    Ok(api)
}

/// Whether a program has only what a host can declare.
fn is_declarations(program: &Program) -> bool {
    let has = |class: &ClassDef, key| class.annotations.meta.iter().any(|(name, _)| &**name == key);
    program.interfaces.is_empty()
        && program.globals.is_empty()
        && program.constants.is_empty()
        && program.structs.iter().all(|def| def.methods.is_empty())
        && program.classes.iter().all(|class| has(class, SIZE) && class.defaults.is_empty())
        && program.classes.iter().any(|class| has(class, ACTOR))
}

fn made_native<T: MakeNative + Clone>(defs: &[Arc<T>]) -> impl Iterator<Item = Arc<T>> {
    defs.iter().cloned().map(|mut def| {
        def.make_native();
        def
    })
}

/// Changes the origin of every name in a declaration, and drops what only a script has.
trait MakeNative {
    fn make_native(&mut self);
}

impl<T: MakeNative + Clone> MakeNative for Arc<T> {
    fn make_native(&mut self) {
        Arc::make_mut(self).make_native();
    }
}

impl MakeNative for Symbol {
    fn make_native(&mut self) {
        *self = self.to_native();
    }
}

impl MakeNative for Annotations {
    fn make_native(&mut self) {
        self.span = None;
    }
}

impl MakeNative for Type {
    fn make_native(&mut self) {
        match self {
            Self::Struct(symbol) | Self::Enum(symbol) | Self::Object(symbol) | Self::Class(symbol) => {
                symbol.make_native()
            }
            Self::Array(element) => element.make_native(),
            Self::Map(key, value) => {
                key.make_native();
                value.make_native();
            }
            Self::Function(signature) => {
                let signature = Arc::make_mut(signature);
                signature.params.iter_mut().chain(&mut signature.result).for_each(Self::make_native);
            }
            _ => {}
        }
    }
}

impl MakeNative for Constant {
    fn make_native(&mut self) {
        match self {
            Self::Variant { enumeration: symbol, .. } | Self::Class(symbol) => symbol.make_native(),
            Self::Struct(value) => {
                let value = Arc::make_mut(value);
                value.symbol.make_native();
                value.fields.iter_mut().for_each(|(_, field)| field.make_native());
            }
            _ => {}
        }
    }
}

impl MakeNative for PropertyDef {
    fn make_native(&mut self) {
        self.flags.read_only = take_meta(&mut self.annotations, READ_ONLY).is_some();
        self.ty.make_native();
        self.default.make_native();
        self.annotations.make_native();
    }
}

impl MakeNative for Function {
    fn make_native(&mut self) {
        self.is_overridable = self.receiver.is_some() && take_meta(&mut self.annotations, FINAL).is_none();
        self.code = None;
        self.symbol.make_native();
        let types = self.receiver.iter_mut().map(|receiver| &mut receiver.ty);
        types
            .chain(self.params.iter_mut().map(|param| &mut param.ty))
            .chain(&mut self.result)
            .for_each(Type::make_native);
        self.annotations.make_native();
    }
}

impl MakeNative for EnumDef {
    fn make_native(&mut self) {
        self.symbol.make_native();
        self.variants.iter_mut().for_each(|variant| variant.annotations.make_native());
        self.annotations.make_native();
    }
}

impl MakeNative for StructDef {
    fn make_native(&mut self) {
        self.symbol.make_native();
        self.fields.iter_mut().for_each(PropertyDef::make_native);
        self.annotations.make_native();
    }
}

impl MakeNative for ClassDef {
    fn make_native(&mut self) {
        if let Some(Constant::Int(size)) = take_meta(&mut self.annotations, SIZE) {
            self.native_size = size.clamp(0, INSTANCE_BYTES as i64) as usize;
        }
        self.is_world_root = take_meta(&mut self.annotations, ACTOR).is_some();
        self.symbol.make_native();
        if let Some(parent) = &mut self.parent {
            parent.make_native();
        }
        self.properties.iter_mut().for_each(PropertyDef::make_native);
        self.methods.iter_mut().for_each(Arc::make_native);
        self.annotations.make_native();
    }
}

fn take_meta(annotations: &mut Annotations, key: &str) -> Option<Constant> {
    annotations.meta.extract_if(.., |(name, _)| &**name == key).next().map(|(_, value)| value)
}
