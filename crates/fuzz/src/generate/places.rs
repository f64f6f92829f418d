//! Variables and paths into them, for reading and for assignment.

use super::{Generator, Scope, Type, when};
use crate::random::one_of;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
}

impl Generator {
    pub(super) fn place(&self, scope: &Scope, ty: &Type, access: Access) -> Option<String> {
        let (random, is_read) = (&self.random, access == Access::Read);
        let named = |variables: &[super::Variable]| {
            let suitable = variables.iter().filter(|variable| variable.ty == *ty && (is_read || variable.is_mutable));
            random.pick(suitable).map(|variable| variable.name.clone())
        };
        // Paths are worth having even where an expression has no room left. In generic code they might never end, since
        // a type that has no global has to be built.
        let inner = &scope.shallower();
        let goes_on = scope.depth > 0 || self.in_sight.borrow().is_empty() && random.percent(40);
        let member = |suits: fn(&Type) -> bool| {
            let owners = self.types().filter(|owner| suits(owner));
            let members = owners.flat_map(|owner| self.outline.members(owner).into_iter().map(move |it| (owner, it)));
            random.pick(members.filter(|(_, member)| member.ty == *ty && (is_read || member.is_mutable)))
        };
        one_of! { random;
                    12 => named(&scope.variables)?,
                    2 => named(&self.outline.globals)?,
                    when(is_read && (self.is_reckless() || !matches!(ty, Type::Array(_) | Type::Map(..))), 1) => {
                        named(&self.outline.constants).filter(|_| !ty.is_nullable())?
                    },
        2 => {
        let is_usable = |it: &super::Variable| it.is_mutable || is_read && !matches!(ty, Type::Array(_) | Type::Map(..));
        let (home, member) = random.pick(self.outline.statics.iter().filter(|(_, it)| it.ty == *ty && is_usable(it)))?;
        let is_inside = scope.receiver.as_ref().is_some_and(|own| self.outline.is_a(own, home));
        if is_inside { member.name.clone() } else { format!("{home}.{}", member.name) }
        },
                    when(goes_on, 6) => {
                        let (owner, field) = member(|owner| owner.is_struct() || owner.is_vector())?;
                        let whole = if is_read { self.exact(inner, owner) } else { self.place(inner, owner, access)? };
                        format!("{whole}.{}", field.name)
                    },
                    when(goes_on && (!ty.is_nullable() || random.percent(30)), 5) => {
                        let (owner, property) = member(Type::is_object)?;
                        format!("{}.{}", self.object(inner, owner), property.name)
                    },
                    when(goes_on, 4) => {
                        let array = self.type_where(|array| *array == ty.array())?;
                        format!("{}[{}]", self.exact(inner, &array), self.index(inner))
                    },
                    when(goes_on, 2) => {
                        let map = self.type_where(|map| matches!(map, Type::Map(_, value) if **value == *ty))?;
                        let Type::Map(key, _) = &map else { return None };
                        let is_free = self.is_reckless() || !is_read && random.percent(30);
                        let key = if is_free { self.value(inner, key) } else { self.usual_key(key) };
                        format!("{}[{key}]", self.exact(inner, &map))
                    },
                }
    }

    /// An object of this very type, which is seldom `none`.
    pub(super) fn object(&self, scope: &Scope, ty: &Type) -> String {
        let locals = scope.variables.iter().filter(|variable| variable.ty == *ty && !variable.name.starts_with('p'));
        let chosen = one_of! { self.random;
            6 => self.random.pick(locals.clone())?.name.clone(),
            3 => self.global(ty)?,
            1 + self.style.risk => self.exact(&scope.deeper()?, ty),
        };
        chosen.unwrap_or_else(|| self.exact(scope, ty))
    }

    /// An index that most arrays have.
    pub(super) fn index(&self, scope: &Scope) -> String {
        match self.random.within(0..3) {
            _ if self.is_reckless() => self.exact(scope, &Type::Int),
            2 => format!("({} & 1)", self.exact(scope, &Type::Int)),
            small => small.to_string(),
        }
    }
}
