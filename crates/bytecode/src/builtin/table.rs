//! The declaration of every library function. A row is:
//!
//! ```text
//! Variant: [receiver] "name"(parameter: shape, ...) -> result => side effect, fact, ...;
//! ```
//!
//! Each family of rows becomes an enum, which the VM's library and the evaluator of the fuzz crate match on. So a new
//! row does not compile until it has an implementation and a model to be tested against.

use super::{BuiltinInfo, Fact, Shape, SideEffect};

macro_rules! builtins {
    (@option) => { None };
    (@option $shape:expr) => { Some($shape) };
    ($(#[doc = $about:literal] $family:ident($members:ident) {$(
        $(#[doc = $doc:literal])+
        $variant:ident: $([$receiver:expr])? $name:literal($($param:ident: $shape:expr),*) $(-> $result:expr)?
            => $effect:ident $(, $fact:ident)*;
    )*})*) => {
        /// A library function.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Builtin { $($($(#[doc = $doc])+ $variant,)*)* }

        /// A library function, sorted into its family.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Family { $($family($members),)* }

        $(
            #[doc = $about]
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            pub enum $members { $($variant,)* }

            impl From<$members> for Builtin {
                fn from(function: $members) -> Self {
                    match function { $($members::$variant => Self::$variant,)* }
                }
            }
        )*

        impl Builtin {
            pub const ALL: &[Self] = &[$($(Self::$variant,)*)*];

            pub fn family(self) -> Family {
                match self { $($(Self::$variant => Family::$family($members::$variant),)*)* }
            }

            pub fn info(self) -> &'static BuiltinInfo {
                use Shape::*;
                static TABLE: &[BuiltinInfo] = &[$($(BuiltinInfo {
                    name: $name,
                    receiver: builtins!(@option $($receiver)?),
                    params: &[$((stringify!($param), $shape)),*],
                    result: builtins!(@option $($result)?),
                    effect: SideEffect::$effect,
                    facts: &[$(Fact::$fact),*],
                    doc: concat!($($doc),+).trim_ascii(),
                },)*)*];
                &TABLE[self as usize]
            }
        }
    };
}

builtins! {
    /// Output, assertions and the other top-level functions that belong to no family below.
    General(GeneralFn) {
        /// Writes a value and a newline.
        Print: "print"(value: Anything) => ChangesWorld, KeepsNothing;
        /// Fails unless the condition holds.
        Assert: "assert"(condition: Bool) => ReadOnly;
        /// Fails with the message unless the condition holds.
        AssertMessage: "assert"(condition: Bool, message: String) => ReadOnly;
        /// Fails, showing both values, unless they are equal.
        AssertEq: "assert_eq"(left: Anything, right: Same) => ReadOnly, KeepsNothing, ComparesArguments;
        /// Fails with the message. It never returns, so it can end a function that has a result.
        Error: "error"(message: String) => ReadOnly, NeverReturns;
        /// The program's arguments.
        Args: "args"() -> ArrayOf(&String) => ReadOnly;
        /// The loaded class of this name, or `none`.
        FindClass: "find_class"(name: String) -> Class => ReadOnly;
        /// The name of the variant.
        EnumName: [Enum] "name"() -> String => ReadOnly, KeepsNothing;
        /// The string of the one character with this Unicode code point.
        FromCode: "from_code"(code: Int) -> String => ReadOnly;
        /// The literal `[value; count]`, typed by its destination. Each element gets its own copy of arrays and maps.
        ArrayRepeat: "[;]"(value: Anything, count: Int) -> ArrayOf(&Same) => ReadOnly, KeepsNothing, Literal;
    }

    /// Functions of numbers alone, which a constant expression can call too.
    Maths(MathsFn) {
        /// The magnitude.
        AbsInt: "abs"(x: Int) -> Int => ReadOnly;
        /// The magnitude.
        AbsFloat: "abs"(x: Float) -> Float => Pure;
        /// The smaller of the two.
        MinInt: "min"(a: Int, b: Int) -> Int => Pure;
        /// The smaller of the two.
        MinFloat: "min"(a: Float, b: Float) -> Float => Pure;
        /// The larger of the two.
        MaxInt: "max"(a: Int, b: Int) -> Int => Pure;
        /// The larger of the two.
        MaxFloat: "max"(a: Float, b: Float) -> Float => Pure;
        /// The nearest value from `low` to `high`.
        ClampInt: "clamp"(x: Int, low: Int, high: Int) -> Int => ReadOnly;
        /// The nearest value from `low` to `high`.
        ClampFloat: "clamp"(x: Float, low: Float, high: Float) -> Float => ReadOnly;
        /// -1, 0 or 1.
        SignInt: "sign"(x: Int) -> Int => Pure;
        /// -1.0, 0.0 or 1.0.
        SignFloat: "sign"(x: Float) -> Float => Pure;
        /// The square root.
        Sqrt: "sqrt"(x: Float) -> Float => Pure;
        /// `base` to a power.
        Pow: "pow"(base: Float, exponent: Float) -> Float => Pure;
        /// e to a power.
        Exp: "exp"(x: Float) -> Float => Pure;
        /// The natural logarithm.
        Log: "log"(x: Float) -> Float => Pure;
        /// The sine of an angle in radians.
        Sin: "sin"(x: Float) -> Float => Pure;
        /// The cosine of an angle in radians.
        Cos: "cos"(x: Float) -> Float => Pure;
        /// The tangent of an angle in radians.
        Tan: "tan"(x: Float) -> Float => Pure;
        /// The angle with this sine.
        Asin: "asin"(x: Float) -> Float => Pure;
        /// The angle with this cosine.
        Acos: "acos"(x: Float) -> Float => Pure;
        /// The angle of the point (x, y).
        Atan2: "atan2"(y: Float, x: Float) -> Float => Pure;
        /// Rounds down.
        Floor: "floor"(x: Float) -> Float => Pure;
        /// Rounds up.
        Ceil: "ceil"(x: Float) -> Float => Pure;
        /// Rounds to the nearest whole number, halves away from zero.
        Round: "round"(x: Float) -> Float => Pure;
        /// `a + (b - a) * t`.
        Lerp: "lerp"(a: Float, b: Float, t: Float) -> Float => Pure;
        /// Adds, wrapping round on overflow.
        WrappingAdd: "wrapping_add"(a: Int, b: Int) -> Int => Pure;
        /// Multiplies, wrapping round on overflow.
        WrappingMul: "wrapping_mul"(a: Int, b: Int) -> Int => Pure;
    }

    /// Random numbers, time and actors.
    World(WorldFn) {
        /// A random float from 0.0 up to, but not including, 1.0.
        Random: "random"() -> Float => ChangesWorld;
        /// A random int from `low` up to, but not including, `high`.
        RandomInt: "random_int"(low: Int, high: Int) -> Int => ChangesWorld;
        /// Restarts the random sequence. A seed gives the same numbers everywhere.
        SeedRandom: "seed_random"(seed: Int) => ChangesWorld;
        /// The seconds that the world has run.
        Time: "time"() -> Float => ReadOnly;
        /// The frames that the world has run.
        Frame: "frame"() -> Int => ReadOnly;
        /// Runs one frame.
        Step: "step"(dt: Float) => RunsScript;
        /// The living actors of a class, in creation order.
        Actors: "actors"(kind: ActorClass) -> ArrayOf(&Actor) => ReadOnly;
        /// Lets no further frame begin.
        Quit: "quit"() => ChangesWorld;
        /// For `await`: waits until the world has run for this many more seconds.
        Delay: "delay"(seconds: Float) => RunsScript, OnlyAwaited;
        /// For `await`: a `delay` that counts from when this task's last `every` was due, so that a loop does not drift.
        Every: "every"(seconds: Float) => RunsScript, OnlyAwaited;
        /// The position of a task's state among the variants of `TaskState`.
        TaskState: "task_state"(task: Any) -> Int => ReadOnly, PreludeOnly;
        /// For `await`: waits until the next frame.
        NextFrame: "next_frame"() => RunsScript, OnlyAwaited;
    }

    /// The methods of `Vec2` and `Vec3`.
    Vector(VectorFn) {
        /// The length.
        VectorLength: [Vector] "length"() -> Float => Pure;
        /// The square of the length.
        VectorLengthSquared: [Vector] "length_squared"() -> Float => Pure;
        /// The vector of length 1 in this direction, or zero for a zero vector.
        VectorNormalized: [Vector] "normalized"() -> Same => Pure;
        /// The dot product.
        VectorDot: [Vector] "dot"(other: Same) -> Float => Pure;
        /// The distance to another point.
        VectorDistance: [Vector] "distance"(other: Same) -> Float => Pure;
        /// `self + (other - self) * t`.
        VectorLerp: [Vector] "lerp"(other: Same, t: Float) -> Same => Pure;
        /// The cross product.
        VectorCross: [Vec3] "cross"(other: Vec3) -> Vec3 => Pure;
    }

    /// The methods of strings.
    String(StringFn) {
        /// The number of Unicode scalar values.
        StringLen: [String] "len"() -> Int => ReadOnly;
        /// Whether it is `""`.
        StringIsEmpty: [String] "is_empty"() -> Bool => ReadOnly;
        /// Whether the text occurs in it.
        StringContains: [String] "contains"(text: String) -> Bool => ReadOnly;
        /// Whether it starts with the text.
        StringStartsWith: [String] "starts_with"(text: String) -> Bool => ReadOnly;
        /// Whether it ends with the text.
        StringEndsWith: [String] "ends_with"(text: String) -> Bool => ReadOnly;
        /// The position of the first match, or -1.
        StringFind: [String] "find"(text: String) -> Int => ReadOnly;
        /// The position of the first match that starts at `from` or later, or -1.
        StringFindFrom: [String] "find"(text: String, from: Int) -> Int => ReadOnly;
        /// The Unicode code point of the character at a position.
        StringCodeAt: [String] "code_at"(index: Int) -> Int => ReadOnly;
        /// The characters from `from` up to, but not including, `to`.
        StringSlice: [String] "slice"(from: Int, to: Int) -> String => ReadOnly;
        /// The pieces between separators, or the characters if the separator is empty.
        StringSplit: [String] "split"(separator: String) -> ArrayOf(&String) => ReadOnly;
        /// The text without white space at either end.
        StringTrim: [String] "trim"() -> String => ReadOnly;
        /// The text without white space at its start.
        StringTrimStart: [String] "trim_start"() -> String => ReadOnly;
        /// The text without white space at its end.
        StringTrimEnd: [String] "trim_end"() -> String => ReadOnly;
        /// The text with every match replaced.
        StringReplace: [String] "replace"(from: String, to: String) -> String => ReadOnly;
        /// The text in upper case.
        StringToUpper: [String] "to_upper"() -> String => ReadOnly;
        /// The text in lower case.
        StringToLower: [String] "to_lower"() -> String => ReadOnly;
        /// The text `count` times over.
        StringRepeat: [String] "repeat"(count: Int) -> String => ReadOnly;
        /// Each character as a string.
        StringChars: [String] "chars"() -> ArrayOf(&String) => ReadOnly;
        /// The int that the text spells, with any white space round it, or `none`.
        StringParseInt: [String] "to_int"() -> OptionalOf(&Int) => ReadOnly;
        /// The int that the text spells, with any white space round it, or the fallback.
        StringToInt: [String] "to_int"(fallback: Int) -> Int => ReadOnly;
        /// The finite float that the text spells, with any white space round it, or `none`.
        StringParseFloat: [String] "to_float"() -> OptionalOf(&Float) => ReadOnly;
        /// The finite float that the text spells, with any white space round it, or the fallback.
        StringToFloat: [String] "to_float"(fallback: Float) -> Float => ReadOnly;
    }

    /// The methods of arrays.
    Array(ArrayFn) {
        /// The number of elements.
        ArrayLen: [Array] "len"() -> Int => ReadOnly, KeepsNothing;
        /// Whether it has no elements.
        ArrayIsEmpty: [Array] "is_empty"() -> Bool => ReadOnly, KeepsNothing;
        /// Adds an element at the end.
        ArrayPush: [Array] "push"(value: Element) => ChangesReceiver;
        /// Removes the last element and gives it.
        ArrayPop: [Array] "pop"() -> Element => MovesElements;
        /// Adds an element before a position.
        ArrayInsert: [Array] "insert"(index: Int, value: Element) => MovesElements;
        /// Removes the element at a position and gives it.
        ArrayRemoveAt: [Array] "remove_at"(index: Int) -> Element => MovesElements;
        /// Removes the first equal element, and says whether there was one.
        ArrayRemove: [Array] "remove"(value: Element) -> Bool => MovesElements;
        /// Removes every element.
        ArrayClear: [Array] "clear"() => MovesElements;
        /// Whether it has an equal element.
        ArrayContains: [Array] "contains"(value: Element) -> Bool => ReadOnly, KeepsNothing;
        /// The position of the first equal element, or -1.
        ArrayIndexOf: [Array] "index_of"(value: Element) -> Int => ReadOnly, KeepsNothing;
        /// A new array of the elements from `from` up to, but not including, `to`.
        ArraySlice: [Array] "slice"(from: Int, to: Int) -> Same => ReadOnly, ReturnsElements;
        /// A new array of the same elements.
        ArrayCopy: [Array] "copy"() -> Same => ReadOnly, ReturnsElements;
        /// Reverses it in place.
        ArrayReverse: [Array] "reverse"() => MovesElements;
        /// Sorts it in place, in rising order.
        ArraySort: [OrderedArray] "sort"() => MovesElements;
        /// A new array of its elements and then the other's. It serves `+`.
        ArrayConcat: [Array] "+"(other: Same) -> Same => ReadOnly, ReturnsElements;
        /// Exchanges the elements at two positions.
        ArraySwap: [Array] "swap"(a: Int, b: Int) => MovesElements;
        /// The elements as `print` shows them, with the separator between.
        ArrayJoin: [Array] "join"(separator: String) -> String => ReadOnly, KeepsNothing;
        /// Fails if it is read-only.
        ArrayCheckWritable: [Array] "check_writable"() => ReadOnly, KeepsNothing, PreludeOnly;
        /// The positions of its elements, in the order in which `sort` would put them.
        ArraySortedPositions: [OrderedArray] "sorted_positions"() -> ArrayOf(&Int) => ReadOnly, KeepsNothing, PreludeOnly;
        /// Replaces its contents with the elements at these positions of an earlier copy of it.
        ArrayRearrange: [Array] "rearrange"(copy: Same, positions: ArrayOf(&Int)) => MovesElements, PreludeOnly;
        /// Takes a verdict on each element of an earlier copy of it, and removes the rejected ones that it still has.
        ArrayRemoveRejected: [Array] "remove_rejected"(copy: Same, verdicts: ArrayOf(&Bool)) => MovesElements, PreludeOnly;
    }

    /// The methods of maps.
    Map(MapFn) {
        /// The value under a key, or `none`.
        MapFind: [Map] "get"(key: Key) -> OptionalOf(&Element) => ReadOnly, ReturnsElements;
        /// The value under a key, or the fallback.
        MapGet: [Map] "get"(key: Key, fallback: Element) -> Element => ReadOnly, ReturnsElements;
        /// Whether it has the key.
        MapHas: [Map] "has"(key: Key) -> Bool => ReadOnly, KeepsNothing;
        /// Removes an entry, and says whether there was one.
        MapRemove: [Map] "remove"(key: Key) -> Bool => ChangesReceiver;
        /// The number of entries.
        MapLen: [Map] "len"() -> Int => ReadOnly, KeepsNothing;
        /// Whether it has no entries.
        MapIsEmpty: [Map] "is_empty"() -> Bool => ReadOnly, KeepsNothing;
        /// Removes every entry.
        MapClear: [Map] "clear"() => ChangesReceiver;
        /// The keys, in insertion order.
        MapKeys: [Map] "keys"() -> ArrayOf(&Key) => ReadOnly, KeepsNothing;
        /// The values, in insertion order.
        MapValues: [Map] "values"() -> ArrayOf(&Element) => ReadOnly, ReturnsElements;
        /// A new map of the same entries.
        MapCopy: [Map] "copy"() -> Same => ReadOnly, ReturnsElements;
    }

    /// The methods of every object.
    Object(ObjectFn) {
        /// Runs once, after `new` has stored its arguments.
        Construct: [ObjectMember] "construct"() => Pure, Overridable;
        /// Runs once, when `destroy()` is called.
        OnDestroyed: [ObjectMember] "on_destroyed"() => Pure, Overridable;
        /// Runs after a reload that changed this object's class or an ancestor.
        OnReloaded: [ObjectMember] "on_reloaded"() => Pure, Overridable;
        /// Calls `on_destroyed()`, then makes every reference to this object `none`.
        Destroy: [ObjectMember] "destroy"() => RunsScript;
        /// Evaluates this object's connections, then those of its components.
        UpdatePins: [ObjectMember] "update_pins"() => Pure;
        /// The class of this object.
        GetClass: [ObjectMember] "get_class"() -> Class => ReadOnly;
        /// Whether the class chain has this property.
        HasProperty: [ObjectMember] "has_property"(name: String) -> Bool => ReadOnly;
        /// Reads a property by name, through its getter.
        GetProperty: [ObjectMember] "get_property"(name: String) -> Any => RunsScript;
        /// Writes a property by name, through its setter.
        SetProperty: [ObjectMember] "set_property"(name: String, value: Any) => RunsScript;
        /// Calls a method by name.
        CallByName: [ObjectMember] "call"(name: String, args: ArrayOf(&Any)) -> Any => RunsScript;
        /// The value that a reload set aside under this name, or `none`.
        Parked: [ObjectMember] "parked"(name: String) -> Any => ReadOnly;
        /// The value that a reload set aside under this name, or `none`. It is then forgotten.
        TakeParked: [Object] "take_parked"(name: String) -> Any => ChangesReceiver;
    }

    /// The methods of a task's handle.
    Task(TaskFn) {
        /// Ends the task. If it is running now, it goes on as far as its next wait.
        TaskCancel: [TaskMember] "cancel"() => RunsScript;
        /// Whether it has not ended, been cancelled or stalled.
        TaskIsRunning: [TaskMember] "is_running"() -> Bool => ReadOnly;
    }

    /// The methods of class values.
    Class(ClassFn) {
        /// The name of the class.
        ClassName: [Class] "name"() -> String => ReadOnly;
        /// Its parent, or `none` for `Object`.
        ClassSuper: [Class] "super_class"() -> Class => ReadOnly;
        /// Whether it is the other class or a descendant of it.
        ClassIsChildOf: [Class] "is_child_of"(other: Class) -> Bool => ReadOnly;
        /// Its descendants that can be created, in the order of their declarations.
        ClassSubclasses: [Class] "subclasses"() -> ArrayOf(&Same) => ReadOnly;
        /// The names of its properties, ancestors' first.
        ClassProperties: [Class] "properties"() -> ArrayOf(&String) => ReadOnly;
        /// The default of a property.
        ClassGetDefault: [Class] "get_default"(name: String) -> Any => ReadOnly;
        /// Whether a property is a constant of the class, and so takes no byte in an instance.
        ClassIsFolded: [Class] "is_folded"(name: String) -> Bool => ReadOnly;
        /// The bytes in an instance.
        ClassInstanceSize: [Class] "instance_size"() -> Int => ReadOnly;
    }
}
