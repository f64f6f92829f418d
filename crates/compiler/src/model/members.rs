//! Finding the members of a type, and what it descends from.

use super::{ClassId, Definition, InterfaceId, Model, VariableKind};
use crate::types::{Ty, TyKind};

impl<'a> Model<'a> {
    /// A member of a class, inherited or not, or of a struct, enum or interface.
    pub fn member(&self, owner: Definition, name: &str) -> Option<Definition> {
        match owner {
            Definition::Class(class) => {
                let changes = self.class_members.get(name)?;
                let before = changes.partition_point(|&(position, _)| position <= self[class].family.start);
                changes[..before].last()?.1
            }
            Definition::Interface(_) => {
                let own = self.members.get(&(owner, name)).copied();
                own.or_else(|| self.member(Definition::Class(ClassId::OBJECT), name))
            }
            _ => self.members.get(&(owner, name)).copied(),
        }
    }

    /// The class, struct or interface that declares a member.
    pub fn declarer(&self, member: Definition) -> Option<Definition> {
        match member {
            Definition::Function(id) => self[id].owner,
            Definition::Variable(id) => match self[id].kind {
                VariableKind::Property(class) => Some(Definition::Class(class)),
                VariableKind::Field(structure, _) => Some(Definition::Struct(structure)),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn is_private(&self, member: Definition) -> bool {
        match member {
            Definition::Function(id) => self[id].is_private,
            Definition::Variable(id) => self[id].flags.private,
            _ => false,
        }
    }

    /// Every name that [`Model::member`] finds, in no order. This is slow.
    pub fn member_names(&self, owner: Definition) -> impl Iterator<Item = &'a str> {
        let own = self.members.keys().filter(move |(other, _)| *other == owner).map(|(_, name)| *name);
        own.chain(self.class_members.keys().copied().filter(move |name| self.member(owner, name).is_some()))
    }

    /// The declaration that holds the members of a type's values.
    pub fn owner_of(&self, ty: Ty) -> Option<Definition> {
        match self.types[ty] {
            TyKind::Object(id) => Some(Definition::Class(id)),
            TyKind::Struct(id) => Some(Definition::Struct(id)),
            TyKind::Interface(id) => Some(Definition::Interface(id)),
            _ => None,
        }
    }

    /// Whether `class` is `ancestor` or descends from it.
    pub fn descends(&self, class: ClassId, ancestor: ClassId) -> bool {
        self[ancestor].family.contains(&self[class].family.start)
    }

    pub fn implements(&self, class: ClassId, interface: InterfaceId) -> bool {
        let (families, position) = (&self[interface].families, self[class].family.start);
        families.get(families.partition_point(|family| family.end <= position)).is_some_and(|f| f.contains(&position))
    }
}
