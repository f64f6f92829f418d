//! The part of a save that holds closures, each with its origin and its variables by name. Whether one fits the running
//! program is left to the rules of a reload, which park it if it does not.

use std::sync::Arc;

use bpvm_bytecode::{ClosureOrigin, LocalName};
use bpvm_object::{FunctionValue, TypeId};

use super::decode::Decoder;
use super::encode::Encoder;
use super::json::Json;
use super::outlines::position;
use super::{Result, Within};
use crate::convert::OldClosure;

impl<'h> Encoder<'_, 'h> {
    pub(super) fn closure_entry(&mut self, closure: FunctionValue<'h>) -> Result<()> {
        let origin = self.tables.closures.origin_of(self.heap, closure);
        let OldClosure { origin, mut variables, is_parked, is_constant } = OldClosure::read(closure, origin);
        self.out.begin_record()?;
        self.out.entry("$type", &self.describer.spell(closure.ty()))?;
        self.out.entry("origin", self.tables.closures.origin_number(&origin))?;
        self.out.optional_entry("parked", is_parked)?;
        self.out.optional_entry("constant", is_constant)?;
        // By name, since the order that they come in depends on which of them are parked.
        variables.sort_by_cached_key(|(name, _)| name.spell());
        self.out.optional_key("variables")?;
        self.out.begin_record()?;
        for (name, value) in &variables {
            self.out.key(&name.spell())?;
            self.any(value)?;
        }
        self.out.end()?;
        self.out.end()
    }
}

impl<'h> Decoder<'_, 'h> {
    /// Reads what each closure holds, once all that it may refer to exists.
    pub(super) fn closures(
        &mut self,
        document: Json<'_>,
        origins: &[Arc<ClosureOrigin>],
    ) -> Result<Vec<(FunctionValue<'h>, OldClosure<'h>)>> {
        let mut closures = Vec::new();
        for (id, record) in document.get_or_default("closures", Json::list)?.enumerate() {
            let old = self.closure(record, origins).within(format_args!("closure {id}"))?;
            closures.push((self.decoded.closures[id], old));
        }
        Ok(closures)
    }

    fn closure(&mut self, record: Json<'_>, origins: &[Arc<ClosureOrigin>]) -> Result<OldClosure<'h>> {
        let origin = origins[record.get("origin", |number| position(number, origins.len()))?].clone();
        let variable = |(name, json): (&str, Json<'_>)| {
            Ok((LocalName::parse(name), self.value(json, TypeId::ANY).within(format_args!("`{name}`"))?))
        };
        let variables = record.get_or_default("variables", Json::record)?.map(variable).collect::<Result<_>>()?;
        let is_parked = record.get_or_default("parked", Json::bool)?;
        Ok(OldClosure { origin, variables, is_parked, is_constant: record.get_or_default("constant", Json::bool)? })
    }
}
