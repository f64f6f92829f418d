//! Components in expressions. A component's type is the class that its line names, so `hero.idle` and `hero.walk` are
//! alike wherever a type matters. What its placement adds, which is `dynamic` properties and overridden components,
//! is found from the expression: a path of components, or a local that took its type from one.

use bpvm_bytecode::{FoldRule, Span, hooks};

use super::{BodyChecker, Typed, error};
use crate::model::{ClassId, Definition, Holder, PlacementId, VariableId};
use crate::tree::ExprKind;
use crate::types::{Ty, TyKind};
use crate::{Code, with_stack};

impl<'a> BodyChecker<'a, '_> {
    /// `owner.property`, as the class that the owner places there.
    pub(crate) fn component(&mut self, owner: Typed<'a>, property: VariableId, span: Span) -> Typed<'a> {
        let ty = self.model.member_type(owner.ty, self.model[property].ty);
        let read = self.node(ExprKind::Property { object: owner, property, stored: true }, ty, span);
        self.narrow(read, |ty| ty)
    }

    /// `Owner.property`, which is the class that is generated for the component.
    pub(super) fn component_class(&mut self, owner: Typed<'a>, property: VariableId, span: Span) -> Typed<'a> {
        let model = self.model;
        let ty = model.class_value_type(model.member_type(owner.ty, model[property].ty));
        self.narrow(self.node(ExprKind::Default { class: owner, property }, ty, span), |ty| model.class_value_type(ty))
    }

    /// Gives the `owner` of a `Component<T>` the type `T`. Any other property stays as it is.
    pub(super) fn narrow_owner(&mut self, read: Typed<'a>) -> Typed<'a> {
        let model = self.model;
        if let ExprKind::Property { object, property, .. } = read.kind
            && &*model[property].head.name == hooks::OWNER
            && let Some(owner) = model.owner_type_of_component(object.ty).filter(|&owner| owner != read.ty)
        {
            return self.node(ExprKind::Cast(read), owner, read.span);
        }
        read
    }

    /// The most that is known of an object or a class value.
    pub(crate) fn holder_of(&self, value: Typed<'a>) -> Holder {
        self.placement_of(value).map(Holder::Placement).unwrap_or(match self.model.types[value.ty] {
            TyKind::Object(class) | TyKind::Class(class) => Holder::Class(class),
            _ => Holder::Class(ClassId::OBJECT),
        })
    }

    pub(super) fn placement_of(&self, value: Typed<'a>) -> Option<PlacementId> {
        match value.kind {
            ExprKind::Local(id) => self.scope.placements.get(&id).copied(),
            ExprKind::Property { object: owner, property, .. } | ExprKind::Default { class: owner, property }
                if self.model[property].flags.component =>
            {
                self.model.placement_in(with_stack(|| self.holder_of(owner)), property)
            }
            ExprKind::Cast(inner) => self.placement_of(inner).filter(|&placed| {
                self.model.owner_of(value.ty).is_none_or(|own| own == Definition::Class(self.model[placed].class))
            }),
            _ => None,
        }
    }

    /// Refuses to give a value to a `@fold` property that is not known to be `dynamic`, and says whether it is.
    pub(super) fn check_dynamic(&mut self, holder: Holder, property: VariableId, span: Span) -> bool {
        let rule = self.model.unfolding(holder, property);
        if rule == Some(FoldRule::Dynamic) || self.model[self.model.class_of(holder)].is_incomplete {
            return true;
        }
        let (head, class) = (&self.model[property].head, &self.model.holder_head(holder).name);
        let what = if rule.is_some() { "is set by its connection" } else { "is folded into a constant" };
        let message = format!("cannot assign: `{}` {what}, and is not `dynamic` in `{class}`", head.name);
        let place = if matches!(holder, Holder::Class(_)) { "a subclass or a component's" } else { "the component's" };
        let help = format!("write `dynamic {};` in {place} settings, or remove `@fold`", head.name);
        self.report.add(error(Code::ReadOnly, span, message).also_declared(head.span(), "declared here").help(help));
        false
    }

    /// Gives a component the class that an `override component` names. The cast is tested, since a host can put
    /// anything of the declared class in the property.
    fn narrow(&mut self, read: Typed<'a>, as_read: impl Fn(Ty) -> Ty) -> Typed<'a> {
        let (TyKind::Object(declared) | TyKind::Class(declared)) = self.model.types[read.ty] else { return read };
        match self.placement_of(read).map(|placed| &self.model[placed]) {
            Some(placed) if placed.class != declared => self.node(ExprKind::Cast(read), as_read(placed.ty), read.span),
            _ => read,
        }
    }
}
