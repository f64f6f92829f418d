//! The library as a table: each function's name, generic signature and meaning. The VM implements the rows, except
//! for the pure maths, which is here so that constant expressions can use it.

use std::f64::consts::{PI, TAU};

use crate::ops::{self, ArithmeticError, Scalar};

/// A type in a library signature. The generic ones are relative to the receiver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Bool,
    Int,
    Float,
    String,
    Any,
    Vec3,
    /// `class<Object>`; as a receiver, any class value.
    Class,
    /// A receiver that is any object. A member of its class hides the library's method.
    Object,
    /// A receiver that is a `Vec2` or a `Vec3`.
    Vector,
    /// A receiver that is any array.
    Array,
    /// A receiver that is an array of ints, floats or strings.
    OrderedArray,
    /// A receiver that is any map.
    Map,
    /// A value of any type, passed as it is.
    Anything,
    /// The type of the receiver, or else of the first argument. Two `Anything` and `Same` arguments are first
    /// converted to one type, as for `==`.
    Same,
    /// The receiver's element type, or a map's value type.
    Element,
    /// The receiver's key type.
    Key,
    ArrayOf(&'static Shape),
    /// `fn(Element) -> bool`.
    Predicate,
    /// `fn(Element, Element) -> bool`.
    Order,
    /// A class value `class<T>`, where `T` lives in the world. The actor root, if the argument is left out.
    ActorClass,
    /// A reference to that `T`.
    Actor,
}

/// A row of the table. Rows that share a name and a receiver are overloads, and the first that fits is chosen.
#[derive(Debug)]
pub struct BuiltinInfo {
    pub name: &'static str,
    pub receiver: Option<Shape>,
    pub params: &'static [(&'static str, Shape)],
    pub result: Option<Shape>,
    pub doc: &'static str,
}

macro_rules! builtins {
    (@option) => { None };
    (@option $shape:expr) => { Some($shape) };
    ($($(#[doc = $doc:literal])+
       $variant:ident: $([$receiver:expr])? $name:literal($($param:ident: $shape:expr),*) $(-> $result:expr)?;)*) => {
        /// A library function.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Builtin { $($(#[doc = $doc])+ $variant),* }

        impl Builtin {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn info(self) -> &'static BuiltinInfo {
                use Shape::*;
                static TABLE: &[BuiltinInfo] = &[$(BuiltinInfo {
                    name: $name,
                    receiver: builtins!(@option $($receiver)?),
                    params: &[$((stringify!($param), $shape)),*],
                    result: builtins!(@option $($result)?),
                    doc: concat!($($doc),+).trim_ascii(),
                }),*];
                &TABLE[self as usize]
            }
        }
    };
}

builtins! {
    /// Writes a value and a newline.
    Print: "print"(value: Anything);
    /// Fails unless the condition holds.
    Assert: "assert"(condition: Bool);
    /// Fails with the message unless the condition holds.
    AssertMessage: "assert"(condition: Bool, message: String);
    /// Fails, showing both values, unless they are equal.
    AssertEq: "assert_eq"(left: Anything, right: Same);
    /// Fails with the message. It never returns, so it can end a function that has a result.
    Error: "error"(message: String);
    /// The program's arguments.
    Args: "args"() -> ArrayOf(&String);
    /// The loaded class of this name, or `none`.
    FindClass: "find_class"(name: String) -> Class;

    /// The magnitude.
    AbsInt: "abs"(x: Int) -> Int;
    /// The magnitude.
    AbsFloat: "abs"(x: Float) -> Float;
    /// The smaller of the two.
    MinInt: "min"(a: Int, b: Int) -> Int;
    /// The smaller of the two.
    MinFloat: "min"(a: Float, b: Float) -> Float;
    /// The larger of the two.
    MaxInt: "max"(a: Int, b: Int) -> Int;
    /// The larger of the two.
    MaxFloat: "max"(a: Float, b: Float) -> Float;
    /// The nearest value from `low` to `high`.
    ClampInt: "clamp"(x: Int, low: Int, high: Int) -> Int;
    /// The nearest value from `low` to `high`.
    ClampFloat: "clamp"(x: Float, low: Float, high: Float) -> Float;
    /// -1, 0 or 1.
    SignInt: "sign"(x: Int) -> Int;
    /// -1.0, 0.0 or 1.0.
    SignFloat: "sign"(x: Float) -> Float;
    /// The square root.
    Sqrt: "sqrt"(x: Float) -> Float;
    /// `base` to a power.
    Pow: "pow"(base: Float, exponent: Float) -> Float;
    /// e to a power.
    Exp: "exp"(x: Float) -> Float;
    /// The natural logarithm.
    Log: "log"(x: Float) -> Float;
    /// The sine of an angle in radians.
    Sin: "sin"(x: Float) -> Float;
    /// The cosine of an angle in radians.
    Cos: "cos"(x: Float) -> Float;
    /// The tangent of an angle in radians.
    Tan: "tan"(x: Float) -> Float;
    /// The angle with this sine.
    Asin: "asin"(x: Float) -> Float;
    /// The angle with this cosine.
    Acos: "acos"(x: Float) -> Float;
    /// The angle of the point (x, y).
    Atan2: "atan2"(y: Float, x: Float) -> Float;
    /// Rounds down.
    Floor: "floor"(x: Float) -> Float;
    /// Rounds up.
    Ceil: "ceil"(x: Float) -> Float;
    /// Rounds to the nearest whole number, halves away from zero.
    Round: "round"(x: Float) -> Float;
    /// `a + (b - a) * t`.
    Lerp: "lerp"(a: Float, b: Float, t: Float) -> Float;
    /// Adds, wrapping round on overflow.
    WrappingAdd: "wrapping_add"(a: Int, b: Int) -> Int;
    /// Multiplies, wrapping round on overflow.
    WrappingMul: "wrapping_mul"(a: Int, b: Int) -> Int;

    /// A random float from 0.0 up to, but not including, 1.0.
    Random: "random"() -> Float;
    /// A random int from `low` up to, but not including, `high`.
    RandomInt: "random_int"(low: Int, high: Int) -> Int;
    /// Restarts the random sequence. A seed gives the same numbers everywhere.
    SeedRandom: "seed_random"(seed: Int);

    /// The seconds that the world has run.
    Time: "time"() -> Float;
    /// The frames that the world has run.
    Frame: "frame"() -> Int;
    /// Runs one frame.
    Step: "step"(dt: Float);
    /// The living actors of a class, in creation order.
    Actors: "actors"(kind: ActorClass) -> ArrayOf(&Actor);
    /// Lets no further frame begin.
    Quit: "quit"();
    /// For `await`: waits until the world has run for this many more seconds.
    Delay: "delay"(seconds: Float);
    /// For `await`: waits until the next frame.
    NextFrame: "next_frame"();

    /// The length.
    VectorLength: [Vector] "length"() -> Float;
    /// The square of the length.
    VectorLengthSquared: [Vector] "length_squared"() -> Float;
    /// The vector of length 1 in this direction, or zero for a zero vector.
    VectorNormalized: [Vector] "normalized"() -> Same;
    /// The dot product.
    VectorDot: [Vector] "dot"(other: Same) -> Float;
    /// The distance to another point.
    VectorDistance: [Vector] "distance"(other: Same) -> Float;
    /// `self + (other - self) * t`.
    VectorLerp: [Vector] "lerp"(other: Same, t: Float) -> Same;
    /// The cross product.
    VectorCross: [Vec3] "cross"(other: Vec3) -> Vec3;

    /// The number of Unicode scalar values.
    StringLen: [String] "len"() -> Int;
    /// Whether it is `""`.
    StringIsEmpty: [String] "is_empty"() -> Bool;
    /// Whether the text occurs in it.
    StringContains: [String] "contains"(text: String) -> Bool;
    /// Whether it starts with the text.
    StringStartsWith: [String] "starts_with"(text: String) -> Bool;
    /// Whether it ends with the text.
    StringEndsWith: [String] "ends_with"(text: String) -> Bool;
    /// The position of the first match, or -1.
    StringFind: [String] "find"(text: String) -> Int;
    /// The characters from `from` up to, but not including, `to`.
    StringSlice: [String] "slice"(from: Int, to: Int) -> String;
    /// The pieces between separators, or the characters if the separator is empty.
    StringSplit: [String] "split"(separator: String) -> ArrayOf(&String);
    /// The text without white space at either end.
    StringTrim: [String] "trim"() -> String;
    /// The text with every match replaced.
    StringReplace: [String] "replace"(from: String, to: String) -> String;
    /// The text in upper case.
    StringToUpper: [String] "to_upper"() -> String;
    /// The text in lower case.
    StringToLower: [String] "to_lower"() -> String;
    /// The text `count` times over.
    StringRepeat: [String] "repeat"(count: Int) -> String;
    /// Each character as a string.
    StringChars: [String] "chars"() -> ArrayOf(&String);
    /// The int that the text spells, with any white space round it, or the fallback.
    StringToInt: [String] "to_int"(fallback: Int) -> Int;
    /// The finite float that the text spells, with any white space round it, or the fallback.
    StringToFloat: [String] "to_float"(fallback: Float) -> Float;

    /// The literal `[value; count]`, typed by its destination. Each element gets its own copy of arrays and maps.
    ArrayRepeat: "[;]"(value: Anything, count: Int) -> ArrayOf(&Same);
    /// The number of elements.
    ArrayLen: [Array] "len"() -> Int;
    /// Whether it has no elements.
    ArrayIsEmpty: [Array] "is_empty"() -> Bool;
    /// Adds an element at the end.
    ArrayPush: [Array] "push"(value: Element);
    /// Removes the last element and gives it.
    ArrayPop: [Array] "pop"() -> Element;
    /// Adds an element before a position.
    ArrayInsert: [Array] "insert"(index: Int, value: Element);
    /// Removes the element at a position and gives it.
    ArrayRemoveAt: [Array] "remove_at"(index: Int) -> Element;
    /// Removes the first equal element, and says whether there was one.
    ArrayRemove: [Array] "remove"(value: Element) -> Bool;
    /// Removes every element.
    ArrayClear: [Array] "clear"();
    /// Whether it has an equal element.
    ArrayContains: [Array] "contains"(value: Element) -> Bool;
    /// The position of the first equal element, or -1.
    ArrayIndexOf: [Array] "index_of"(value: Element) -> Int;
    /// A new array of the elements from `from` up to, but not including, `to`.
    ArraySlice: [Array] "slice"(from: Int, to: Int) -> Same;
    /// A new array of the same elements.
    ArrayCopy: [Array] "copy"() -> Same;
    /// Reverses it in place.
    ArrayReverse: [Array] "reverse"();
    /// Sorts it in place, in rising order.
    ArraySort: [OrderedArray] "sort"();
    /// Sorts it in place, keeping the order of elements of which neither is less.
    ArraySortBy: [Array] "sort_by"(less: Order);
    /// A new array of the elements to keep.
    ArrayFilter: [Array] "filter"(keep: Predicate) -> Same;
    /// The elements as `print` shows them, with the separator between.
    ArrayJoin: [Array] "join"(separator: String) -> String;

    /// The value under a key, or the fallback.
    MapGet: [Map] "get"(key: Key, fallback: Element) -> Element;
    /// Whether it has the key.
    MapHas: [Map] "has"(key: Key) -> Bool;
    /// Removes an entry, and says whether there was one.
    MapRemove: [Map] "remove"(key: Key) -> Bool;
    /// The number of entries.
    MapLen: [Map] "len"() -> Int;
    /// Whether it has no entries.
    MapIsEmpty: [Map] "is_empty"() -> Bool;
    /// Removes every entry.
    MapClear: [Map] "clear"();
    /// The keys, in insertion order.
    MapKeys: [Map] "keys"() -> ArrayOf(&Key);
    /// The values, in insertion order.
    MapValues: [Map] "values"() -> ArrayOf(&Element);
    /// A new map of the same entries.
    MapCopy: [Map] "copy"() -> Same;

    /// The value that a reload set aside under this name, or `none`. It is then forgotten.
    TakeParked: [Object] "take_parked"(name: String) -> Any;

    /// The name of the class.
    ClassName: [Class] "name"() -> String;
    /// Its parent, or `none` for `Object`.
    ClassSuper: [Class] "super_class"() -> Class;
    /// Whether it is the other class or a descendant of it.
    ClassIsChildOf: [Class] "is_child_of"(other: Class) -> Bool;
    /// The names of its properties, ancestors' first.
    ClassProperties: [Class] "properties"() -> ArrayOf(&String);
    /// The default of a property.
    ClassGetDefault: [Class] "get_default"(name: String) -> Any;
    /// Whether a property is a constant of the class, and so takes no byte in an instance.
    ClassIsFolded: [Class] "is_folded"(name: String) -> Bool;
    /// The bytes in an instance.
    ClassInstanceSize: [Class] "instance_size"() -> Int;
}

impl Builtin {
    /// The library's constants, all floats.
    pub const CONSTANTS: &[(&str, f64)] = &[("PI", PI), ("TAU", TAU), ("INF", f64::INFINITY)];

    pub fn constant(name: &str) -> Option<f64> {
        Self::CONSTANTS.iter().find(|(other, _)| *other == name).map(|&(_, value)| value)
    }

    /// Whether [`Builtin::apply_maths`] computes it.
    pub fn is_maths(self) -> bool {
        self.apply_maths([0; 3]).is_some()
    }

    /// The result of a pure maths function on words (see [`ops`]), or `None` for any other function. Arguments past
    /// the function's own are ignored.
    #[inline(always)]
    pub fn apply_maths(self, arguments: [u64; 3]) -> Option<Result<u64, ArithmeticError>> {
        let [i, j, k] = arguments.map(i64::from_word);
        let [x, y, z] = arguments.map(f64::from_word);
        Some(Ok(match self {
            Self::AbsInt => return Some(ops::fits(i.checked_abs()).map(i64::to_word)),
            Self::ClampInt => return Some(ops::clamp(i, j, k).map(i64::to_word)),
            Self::ClampFloat => return Some(ops::clamp(x, y, z).map(f64::to_word)),
            Self::MinInt => i.min(j).to_word(),
            Self::MaxInt => i.max(j).to_word(),
            Self::SignInt => i.signum().to_word(),
            Self::WrappingAdd => i.wrapping_add(j).to_word(),
            Self::WrappingMul => i.wrapping_mul(j).to_word(),
            Self::AbsFloat => x.abs().to_word(),
            Self::MinFloat => ops::min_float(x, y).to_word(),
            Self::MaxFloat => ops::max_float(x, y).to_word(),
            Self::SignFloat => (if x == 0.0 { 0.0 } else { x.signum() }).to_word(),
            Self::Sqrt => x.sqrt().to_word(),
            Self::Pow => libm::pow(x, y).to_word(),
            Self::Exp => libm::exp(x).to_word(),
            Self::Log => libm::log(x).to_word(),
            Self::Sin => libm::sin(x).to_word(),
            Self::Cos => libm::cos(x).to_word(),
            Self::Tan => libm::tan(x).to_word(),
            Self::Asin => libm::asin(x).to_word(),
            Self::Acos => libm::acos(x).to_word(),
            Self::Atan2 => libm::atan2(x, y).to_word(),
            Self::Floor => x.floor().to_word(),
            Self::Ceil => x.ceil().to_word(),
            Self::Round => x.round().to_word(),
            Self::Lerp => (x + (y - x) * z).to_word(),
            _ => return None,
        }))
    }
}
