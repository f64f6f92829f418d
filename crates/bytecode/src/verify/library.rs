//! Turns the generic signature of a library function into the plain one that a call has to fit.

use super::{Checked, Declarations, require};
use crate::{Builtin, Fact, Shape, Signature, Type};

/// The receiver counts as a parameter. `given` is the types of the arguments.
pub fn signature(
    declarations: &Declarations<'_>,
    builtin: Builtin,
    given: &[&Type],
    destination: Option<&Type>,
) -> Checked<Signature> {
    let first = match (destination, given) {
        (Some(Type::Array(element)), _) if builtin.is(Fact::Literal) => Some(&**element),
        (_, [left, right]) if builtin.is(Fact::ComparesArguments) => {
            require(are_comparable(left, right), "the arguments cannot be compared")?;
            return Ok(Signature { params: vec![(*left).clone(), (*right).clone()], result: None, is_async: false });
        }
        _ => given.first().copied(),
    };
    let actor_root = || declarations.classes.values().find(|def| def.is_world_root).map(|def| def.symbol.clone());
    let info = builtin.info();
    let omits_class = given.is_empty() && matches!(info.params, [(_, Shape::ActorClass)]);
    let default_class = omits_class.then(actor_root).flatten().map(Type::Class);
    let plain = |shape| {
        let ty = instantiate(declarations, shape, first.or(default_class.as_ref()));
        ty.ok_or_else(|| format!("the first argument does not suit {shape:?}"))
    };
    let shapes = info.receiver.into_iter().chain(info.params.iter().map(|&(_, shape)| shape));
    let params = shapes.skip(default_class.iter().len()).map(plain).collect::<Checked<_>>()?;
    Ok(Signature { params, result: info.result.map(plain).transpose()?, is_async: false })
}

pub fn is_object(ty: &Type) -> bool {
    matches!(ty, Type::Object(_) | Type::Interface(_))
}

pub fn is_ordered(ty: &Type) -> bool {
    matches!(ty, Type::Int | Type::Float | Type::String)
}

pub fn are_comparable(left: &Type, right: &Type) -> bool {
    left == right || is_object(left) && is_object(right) || matches!((left, right), (Type::Class(_), Type::Class(_)))
}

/// The type that a shape stands for, given the type of the first argument.
fn instantiate(declarations: &Declarations<'_>, shape: Shape, first: Option<&Type>) -> Option<Type> {
    let inner = |shape| instantiate(declarations, shape, first);
    let can_sort = |element| is_ordered(element) || declarations.enumeration(element).is_ok_and(|def| !def.has_data());
    Some(match (shape, first) {
        (Shape::ArrayOf(element), _) => Type::array(inner(*element)?),
        (Shape::OptionalOf(value), _) => Type::optional(inner(*value)?),
        (Shape::Anything | Shape::Same, Some(ty))
        | (Shape::Vector, Some(ty @ (Type::Vec2 | Type::Vec3)))
        | (Shape::Object, Some(ty @ (Type::Object(_) | Type::Interface(_))))
        | (Shape::Array, Some(ty @ Type::Array(_)))
        | (Shape::Enum, Some(ty @ Type::Enum(_)))
        | (Shape::Map, Some(ty @ Type::Map(..)))
        | (Shape::ActorClass, Some(ty @ Type::Class(_))) => ty.clone(),
        (Shape::OrderedArray, Some(ty @ Type::Array(element))) if can_sort(element) => ty.clone(),
        (Shape::Element, Some(Type::Array(part) | Type::Map(_, part))) | (Shape::Key, Some(Type::Map(part, _))) => {
            (**part).clone()
        }
        (Shape::Actor, Some(Type::Class(class))) => Type::Object(class.clone()),
        _ => shape.plain()?,
    })
}
