//! A host that is only its declarations, so that scripts which call none of its code can run without it.

use std::sync::Arc;

use bpvm_bytecode::HostApi;
use bpvm_object::{NativeClass, OpaquePart};

use super::registry::Registry;
use crate::Error;
use crate::error::Detail;

impl Registry {
    /// Takes these declarations in place of its own, which are those of the built-in classes. Those keep their code. The
    /// properties of the other classes are stored as a script's are, and their natives fail.
    pub(super) fn stand_in_for(&mut self, api: HostApi) {
        for (number, class) in api.classes.iter().enumerate().skip(HostApi::VM_CLASSES) {
            let name = class.symbol.name.clone();
            if class.is_opaque {
                self.natives.classes.insert(name, NativeClass::without_fields::<OpaquePart>(number));
            } else {
                self.natives.classes.entry(name).or_insert_with(|| NativeClass::without_fields::<()>(number));
            }
        }
        for function in api.classes.iter().flat_map(|class| &class.methods).chain(&api.functions) {
            let class = function.symbol.owner.as_ref().map(|class| class.name.clone());
            if self.code.get(class.as_ref(), function.name()).is_none() {
                let message = format!("it calls `{}`, which only the game has", function.symbol);
                let fail = move || Error::with_cause(&message, Box::new(Detail::NeedsHost)).into();
                self.code.insert(class, function.name().clone(), Arc::new(move |_| Err(fail())));
            }
        }
        self.natives.api = api;
    }
}
