//! Finds what one function assigns.
//!
//! A store names its place. An array or a map is instead loaded into a temporary and used from there, so the scan
//! notes where each temporary came from, and judges each use. The containers *escape*, and count as assigned, unless
//! the use only reads them. A temporary is written earlier in the listing than it is read, so one pass is enough.

use std::collections::HashMap;

use super::variables::{Part, Variables, followed_argument};
use super::{Variable, Write};
use crate::{
    Awaited, Builtin, Bytecode, Callee, Constant, Enclosed, Fact, Function, Instr, Place, PlaceBase, Reg, Type,
};

const SELF: Reg = Reg(0);

pub(super) fn writes_of<'p>(function: &'p Function, variables: &Variables<'p>) -> Vec<(Variable, Write)> {
    let Some(code) = &function.code else { return Vec::new() };
    let followed = function.argument_types().enumerate().filter_map(|(position, ty)| {
        let part = Part { variable: followed_argument(function, position)?, fields: Vec::new(), ty };
        Some((Reg(position as u32), vec![part]))
    });
    let changes_self = function.receiver.as_ref().is_some_and(|own| own.mutable);
    let mut scan = Scan { variables, code, changes_self, sources: followed.collect(), writes: Vec::new() };
    let mut rest = &code.instrs[..];
    while let Some((first, after)) = rest.split_first() {
        if let Some((place, callee, arguments)) = scan.as_mut_call(rest) {
            scan.mut_call(&place, callee, arguments);
            rest = &rest[3..];
        } else {
            scan.instr(first);
            rest = after;
        }
    }
    scan.writes
}

struct Scan<'s, 'p> {
    variables: &'s Variables<'p>,
    code: &'p Bytecode,
    /// Whether it is a `mut fn`.
    changes_self: bool,
    /// For each temporary that may share a container with variables, the parts that it was read from. An argument that is
    /// followed is its own source.
    sources: HashMap<Reg, Vec<Part<'p>>>,
    writes: Vec<(Variable, Write)>,
}

impl<'p> Scan<'_, 'p> {
    /// Recognises the three instructions that call a `mut fn`: copy the struct out of a place, call, and store it back.
    fn as_mut_call<'i>(&self, instrs: &'i [Instr]) -> Option<(Place, &'p Function, &'i [Reg])> {
        let [before, Instr::Call { callee, arguments, .. }, after, ..] = instrs else { return None };
        let (copy, place) = match (before, after) {
            (Instr::Load { dst, place }, Instr::Store { place: back, src }) if place == back && dst == src => {
                (dst, place.clone())
            }
            (Instr::Move { dst, src: whole }, Instr::Move { dst: back, src }) if whole == back && dst == src => {
                (dst, PlaceBase::Register(*whole).into())
            }
            _ => return None,
        };
        let callee = self.callee(callee, arguments).filter(|callee| callee.receiver.is_some())?;
        let is_temporary = self.code.registers[copy.0 as usize].name.is_none();
        (is_temporary && arguments.first() == Some(copy)).then_some((place, callee, arguments))
    }

    fn callee(&self, callee: &Callee, arguments: &[Reg]) -> Option<&'p Function> {
        self.variables.callee(callee, arguments.first().map(|&first| self.type_of(first)))
    }

    fn instr(&mut self, instr: &Instr) {
        if self.changes_self && instr.writes(SELF) {
            self.store(&PlaceBase::Register(SELF).into());
        }
        match instr {
            Instr::Load { dst, place } => self.flow(*dst, self.parts_at(place)),
            Instr::Move { dst, src }
            | Instr::Cast { dst, src }
            | Instr::Wrap { dst, src }
            | Instr::Unwrap { dst, src }
            | Instr::VariantField { dst, src, .. } => self.flow(*dst, self.sources_of(*src)),
            Instr::Store { place, src } => {
                self.store(place);
                self.escape(&[*src]);
            }
            Instr::NextElement { dst: item, array: container, .. }
            | Instr::NextEntry { value: item, map: container, .. } => {
                if self.holds_container(*item) {
                    self.escape(&[*container]);
                }
            }
            Instr::Call { dst, callee, arguments } | Instr::Await { dst, on: Awaited::Call { callee, arguments } } => {
                self.call(*dst, callee, arguments)
            }
            Instr::Start { arguments: values, .. }
            | Instr::Emit { arguments: values, .. }
            | Instr::MakeClosure { captures: values, .. }
            | Instr::Defer { block: Enclosed { captures: values, .. } }
            | Instr::Give { values }
            | Instr::MakeVariant { fields: values, .. }
            | Instr::MakeStruct { fields: values, .. } => self.escape(values),
            Instr::Await { on: Awaited::Race(arms), .. } => arms.iter().for_each(|arm| self.escape(&arm.captures)),
            Instr::New { arguments, .. } => arguments.iter().for_each(|argument| self.escape(&[argument.value])),
            Instr::ToAny { src, .. } | Instr::MakeCell { src, .. } => self.escape(&[*src]),
            Instr::Return { value } => self.escape(value.as_slice()),
            Instr::Bind { object, event, .. } | Instr::Unbind { object, event, .. } => {
                self.store(&PlaceBase::Property { object: *object, name: event.clone() }.into());
            }
            Instr::BindMethod { object, method, .. } => {
                if matches!(&**method, "get_property" | "call") {
                    self.share(self.variables.properties_with_containers(self.type_of(*object)));
                }
            }
            // These only read their operands, or have none that could be a container.
            Instr::Const { .. }
            | Instr::Pin { .. }
            | Instr::Unary { .. }
            | Instr::Binary { .. }
            | Instr::Vector { .. }
            | Instr::Compare { .. }
            | Instr::IsNone { .. }
            | Instr::Is { .. }
            | Instr::MakeArray { .. }
            | Instr::MakeMap { .. }
            | Instr::MakeFunction { .. }
            | Instr::Format { .. }
            | Instr::Await { .. }
            | Instr::Receive { .. }
            | Instr::EndDefer { .. }
            | Instr::Jump { .. }
            | Instr::JumpIf { .. }
            | Instr::JumpUnless { .. }
            | Instr::Switch { .. }
            | Instr::NextInt { .. }
            | Instr::NextIntInclusive { .. }
            | Instr::NextStep { .. }
            | Instr::BeginElements { .. }
            | Instr::EndElements { .. }
            | Instr::BeginEntries { .. } => {}
        }
    }

    fn store(&mut self, place: &Place) {
        // Any register but the `self` of a `mut fn` holds a copy, whose fields are its own.
        let is_copy = matches!(place.base, PlaceBase::Register(whole) if whole != SELF || !self.changes_self);
        if !is_copy {
            self.assign(self.parts_at(place), None);
        }
    }

    fn call(&mut self, dst: Option<Reg>, callee: &Callee, arguments: &[Reg]) {
        match (callee, arguments) {
            (Callee::Builtin(builtin), _) => self.library_call(dst, *builtin, arguments),
            (Callee::Method(method) | Callee::Super { name: method, .. }, [object, name, ..]) => {
                self.reflection_call(dst, method, *object, *name);
                self.escape(arguments);
            }
            _ => match self.callee(callee, arguments) {
                Some(callee) => self.pass(callee, arguments, 0),
                None => self.escape(arguments),
            },
        }
    }

    /// If `grow` assigns `self.xp`, then `stats.grow()` assigns `stats.xp`.
    fn mut_call(&mut self, place: &Place, callee: &Function, arguments: &[Reg]) {
        self.assign(self.parts_at(place), followed_argument(callee, 0).as_ref());
        // Storing an element back changes its array or map, whatever the method did.
        if matches!(place.base, PlaceBase::Element { .. } | PlaceBase::Entry { .. }) {
            self.store(place);
        }
        self.pass(callee, arguments, 1);
    }

    /// Notes that the arguments from a position on go to a known function.
    fn pass(&mut self, callee: &Function, arguments: &[Reg], first: usize) {
        for (position, &argument) in arguments.iter().enumerate().skip(first) {
            let parts = self.sources_of(argument);
            match followed_argument(callee, position) {
                Some(own) => self.assign(parts, Some(&own)),
                None => self.share(parts),
            }
        }
    }

    fn library_call(&mut self, dst: Option<Reg>, builtin: Builtin, arguments: &[Reg]) {
        match arguments {
            _ if builtin.is(Fact::KeepsNothing) => {}
            // Handing the elements on shares only the containers that are inside them.
            [receiver, ..] if builtin.is(Fact::ReturnsElements) => {
                for &argument in arguments {
                    if self.type_of(argument) != self.type_of(*receiver) {
                        self.escape(&[argument]);
                    } else if let Some(dst) = dst
                        && self.has_nested_containers(argument)
                    {
                        self.flow(dst, self.sources_of(argument));
                    }
                }
            }
            _ => self.escape(arguments),
        }
    }

    /// The methods of `Object` that reach a property by name. With a computed name, `set_property` is left to the pin
    /// that it makes when it runs.
    fn reflection_call(&mut self, dst: Option<Reg>, method: &str, object: Reg, name: Reg) {
        if !matches!(method, "set_property" | "get_property" | "call") {
            return;
        }
        let read = match (method, self.literal_in(name)) {
            ("set_property", Some(name)) => return self.assign(self.variables.properties_named(name), None),
            ("get_property", Some(name)) => self.variables.properties_named(name),
            ("get_property" | "call", None) | ("call", Some("get_property" | "call")) => {
                self.variables.properties_with_containers(self.type_of(object))
            }
            _ => return,
        };
        if let Some(dst) = dst {
            self.flow(dst, read);
        }
    }

    /// The string that a register holds, if all that is ever written to it is one literal.
    fn literal_in(&self, register: Reg) -> Option<&'p str> {
        let mut writers = self.code.instrs.iter().filter(|instr| instr.writes(register));
        match (writers.next(), writers.next()) {
            (Some(Instr::Const { value: Constant::String(text), .. }), None) => Some(text),
            _ => None,
        }
    }

    /// The parts of variables that a place is, or is inside.
    fn parts_at(&self, place: &Place) -> Vec<Part<'p>> {
        let wholes = match &place.base {
            PlaceBase::Global(symbol) => Vec::from_iter(self.variables.global(symbol)),
            PlaceBase::Property { object, name } => {
                Vec::from_iter(self.variables.property(self.type_of(*object), name))
            }
            PlaceBase::Register(whole) => self.sources_of(*whole),
            PlaceBase::Element { array: container, .. } | PlaceBase::Entry { map: container, .. } => {
                return self.sources_of(*container);
            }
            PlaceBase::Constant(_) | PlaceBase::Default { .. } | PlaceBase::Cell(_) => Vec::new(),
        };
        wholes.into_iter().map(|whole| self.variables.inside(whole, &place.fields)).collect()
    }

    fn sources_of(&self, register: Reg) -> Vec<Part<'p>> {
        self.sources.get(&register).cloned().unwrap_or_default()
    }

    /// Notes that a register was read from these parts. If it is a local, their containers have a second
    /// holder and escape at once.
    fn flow(&mut self, dst: Reg, mut parts: Vec<Part<'p>>) {
        parts.retain(|part| self.holds_container(dst) && self.variables.holds_container(part.ty));
        if self.code.registers[dst.0 as usize].name.is_some() {
            self.share(parts);
        } else if !parts.is_empty() {
            self.sources.entry(dst).or_default().extend(parts);
        }
    }

    fn escape(&mut self, registers: &[Reg]) {
        for &register in registers {
            self.share(self.sources_of(register));
        }
    }

    /// Counts the containers in these parts as assigned, and leaves their other fields alone.
    fn share(&mut self, parts: Vec<Part<'p>>) {
        for part in parts {
            self.assign(self.variables.containers_in(part), None);
        }
    }

    fn assign(&mut self, parts: Vec<Part<'p>>, through: Option<&Variable>) {
        for Part { variable, fields, .. } in parts {
            self.writes.push((variable, Write { fields, through: through.cloned() }));
        }
    }

    fn has_nested_containers(&self, container: Reg) -> bool {
        let ty = self.type_of(container);
        ty.kind_info().may_be_container && ty.parts().into_iter().any(|part| self.variables.holds_container(part))
    }

    fn holds_container(&self, register: Reg) -> bool {
        self.variables.holds_container(self.type_of(register))
    }

    fn type_of(&self, register: Reg) -> &'p Type {
        &self.code.registers[register.0 as usize].ty
    }
}
