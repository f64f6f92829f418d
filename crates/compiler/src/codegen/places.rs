//! Reading and writing places. The objects, containers and indexes of a path are evaluated once, into registers, and
//! the place is found again by each load and store, so a call between them cannot leave it dangling.

use bpvm_bytecode::{Callee, Instr, Name, Place, PlaceBase, Reg, Span};

use super::emitter::{Emitter, Site};
use super::expressions::may_run_code;
use super::pins::Pin;
use crate::model::{Variable, VariableId, VariableKind};
use crate::tree::{Expr, ExprKind, Operation};
use crate::types::{Ty, TyKind};
use crate::with_stack;

/// A place whose operands have been evaluated.
pub(super) struct Access<'m> {
    pub place: Place,
    site: Site,
    /// The object, the property and its type, if the base goes through accessors.
    accessors: Option<(Reg, &'m Variable, Ty)>,
    pin: Option<Pin>,
}

impl<'m, 'a> Emitter<'m, 'a> {
    pub(super) fn assign(
        &mut self,
        target: &'a Expr<'a>,
        operation: Option<Operation>,
        value: &'a Expr<'a>,
        span: Span,
    ) {
        if let ExprKind::Local(id) = target.kind
            && !self.local(id).is_shared
        {
            let local = self.register(id);
            let Some(operation) = operation else { return self.compute(value, local) };
            // Only locals outlast an `await`, so a copy of the target would not.
            let old = if is_awaited(value) { local } else { self.value(target) };
            let operands = [old, self.value(value)];
            return self.operate(operation, target.ty, local, operands, span);
        }
        let mut access = self.access(target);
        let pin = access.pin.take();
        let Some(operation) = operation else {
            let src = self.value(value);
            self.store(access, src, None);
            return self.pin(pin, span);
        };
        let (old, new) = (self.temporary(target.ty), self.temporary(target.ty));
        let awaited = is_awaited(value).then(|| self.value(value));
        let whole = self.load(&access, old);
        let operands = [old, awaited.unwrap_or_else(|| self.value(value))];
        self.operate(operation, target.ty, new, operands, span);
        self.store(access, new, whole.filter(|_| !may_run_code(value) && !matches!(operation, Operation::Method(_))));
        self.pin(pin, span);
    }

    pub(super) fn access(&mut self, expr: &'a Expr<'a>) -> Access<'m> {
        let model = self.model;
        let (mut outermost, mut fields) = (expr, Vec::new());
        while let ExprKind::Field(outer, position) = outermost.kind {
            fields.push(self.field_name(outer.ty, position as usize));
            outermost = outer;
        }
        fields.reverse();
        let name = |id: VariableId| model[id].head.member_name();
        let (mut accessors, mut pin) = (None, None);
        let (base, subject) = match outermost.kind {
            ExprKind::Local(id) if self.local(id).is_shared => (PlaceBase::Cell(self.register(id)), expr),
            ExprKind::Local(id) => (PlaceBase::Register(self.register(id)), expr),
            ExprKind::Global(id) => (PlaceBase::Global(model[id].head.symbol()), expr),
            _ if let Some(constant @ Variable { kind: VariableKind::Const { shared: true }, .. }) =
                self.named_constant(outermost) =>
            {
                (PlaceBase::Constant(constant.head.symbol()), expr)
            }
            ExprKind::Property { object: subject, property, stored } => {
                let object = self.value(subject);
                accessors = (!stored).then(|| (object, &model[property], outermost.ty));
                (PlaceBase::Property { object, name: name(property) }, subject)
            }
            ExprKind::Default { class, property } => {
                (PlaceBase::Default { class: self.value(class), name: name(property) }, class)
            }
            ExprKind::Element(array, index) => {
                (PlaceBase::Element { array: self.container(array, &mut pin), index: self.value(index) }, array)
            }
            ExprKind::Entry(map, key) => {
                (PlaceBase::Entry { map: self.container(map, &mut pin), key: self.value(key) }, map)
            }
            _ => (PlaceBase::Register(self.value(outermost)), expr),
        };
        let place = Place { base, fields };
        let pin = pin.or_else(|| self.pin_of(&place));
        Access { place, site: Site { span: expr.span, subject: subject.span }, accessors, pin }
    }

    /// Evaluates an array or a map that is indexed. An element has no path, so assigning one pins its container's.
    fn container(&mut self, expr: &'a Expr<'a>, pin: &mut Option<Pin>) -> Reg {
        use ExprKind::{Element, Entry, Field, Global, Property};
        if !matches!(expr.kind, Global(_) | Property { .. } | Field(..) | Element(..) | Entry(..)) {
            return self.value(expr);
        }
        let dst = self.temporary(expr.ty);
        let access = with_stack(|| self.access(expr));
        self.load(&access, dst);
        *pin = access.pin;
        dst
    }

    /// Reads a place. If a getter gave a whole struct for the sake of one field, its register is returned.
    pub(super) fn load(&mut self, access: &Access<'m>, dst: Reg) -> Option<Reg> {
        let Access { ref place, site, accessors, .. } = *access;
        let Some((object, property, ty)) = accessors.filter(|(_, property, _)| property.getter.is_some()) else {
            self.emit_at(read(dst, place.clone()), site);
            return None;
        };
        if place.fields.is_empty() {
            self.get(object, property, dst, site);
            return None;
        }
        let whole = self.temporary(ty);
        self.get(object, property, whole, site);
        self.emit_at(read(dst, Place { base: PlaceBase::Register(whole), fields: place.fields.clone() }), site);
        Some(whole)
    }

    /// Writes a place. Accessors deal in whole values, so a field is changed in a copy: `whole`, or a fresh one.
    pub(super) fn store(&mut self, access: Access<'m>, mut src: Reg, whole: Option<Reg>) {
        let Access { place: Place { base, fields }, site, accessors, .. } = access;
        let Some((object, property, ty)) = accessors else {
            return self.emit_at(write(Place { base, fields }, src), site);
        };
        if !fields.is_empty() {
            let whole = whole.unwrap_or_else(|| {
                let whole = self.temporary(ty);
                self.get(object, property, whole, site);
                whole
            });
            self.emit_at(write(Place { base: PlaceBase::Register(whole), fields }, src), site);
            src = whole;
        }
        let instr = match &property.setter {
            Some(setter) => {
                Instr::Call { dst: None, callee: Callee::Method(setter.clone()), arguments: vec![object, src] }
            }
            None => write(base.into(), src),
        };
        self.emit_at(instr, site);
    }

    fn get(&mut self, object: Reg, property: &Variable, dst: Reg, site: Site) {
        let instr = match &property.getter {
            Some(getter) => {
                Instr::Call { dst: Some(dst), callee: Callee::Method(getter.clone()), arguments: vec![object] }
            }
            None => read(dst, PlaceBase::Property { object, name: property.head.member_name() }.into()),
        };
        self.emit_at(instr, site);
    }

    pub(super) fn field_name(&self, outer: Ty, position: usize) -> Name {
        match self.model.types[outer] {
            TyKind::Struct(id) => self.model[self.model[id].fields[position]].head.name.clone(),
            _ => ["x", "y", "z"][position].into(),
        }
    }
}

/// Whether an expression is an `await`, but for conversions.
fn is_awaited(mut expr: &Expr<'_>) -> bool {
    while let ExprKind::Unary(_, inner)
    | ExprKind::Upcast(inner)
    | ExprKind::ToAny(inner)
    | ExprKind::Wrap(inner)
    | ExprKind::IfSome { subject: inner, .. } = expr.kind
    {
        expr = inner;
    }
    matches!(expr.kind, ExprKind::Await(_))
}

fn read(dst: Reg, place: Place) -> Instr {
    match place.base {
        PlaceBase::Register(src) if place.fields.is_empty() => Instr::Move { dst, src },
        _ => Instr::Load { dst, place },
    }
}

fn write(place: Place, src: Reg) -> Instr {
    match place.base {
        PlaceBase::Register(dst) if place.fields.is_empty() => Instr::Move { dst, src },
        _ => Instr::Store { place, src },
    }
}
