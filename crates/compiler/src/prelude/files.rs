//! The files of the prelude. A test checks that each lists just the names that it declares.

use super::File;

macro_rules! files {
    ($($path:literal: $names:expr, $methods:expr, is_pure = $is_pure:literal;)*) => {
        &[$(File { path: $path, text: include_str!($path), names: &$names, methods: &$methods, is_pure: $is_pure },)*]
    };
}

/// Each row has a file's types and top-level functions, and then its methods of built-in types.
pub(super) const FILES: &[File] = files! {
    "array_ends.bps": [], ["first", "last", "pop_last", "extend"], is_pure = false;
    "array_extremes.bps": [], ["min", "max", "min_by", "max_by"], is_pure = false;
    "array_filtering.bps": [], ["filter", "map", "retain"], is_pure = false;
    "array_folding.bps": [], ["fold", "sum"], is_pure = false;
    "array_searching.bps": [], ["find", "any", "all", "count"], is_pure = false;
    "array_sorting.bps": [], ["sort_by", "sort_by_key"], is_pure = false;
    "assertions.bps": ["assert_near"], [], is_pure = false;
    "int_vectors.bps": ["Vec2i", "Vec3i"], [], is_pure = true;
    "numbers.bps":
        ["atan", "radians", "degrees", "is_nan", "inverse_lerp", "smoothstep", "move_toward"], [], is_pure = true;
    "priority_queue.bps": ["PriorityQueue", "PriorityQueueEntry"], [], is_pure = false;
    "quat.bps": ["Quat"], [], is_pure = true;
    "random.bps": ["random_range"], ["shuffle", "pick"], is_pure = false;
    "set.bps": ["Set"], [], is_pure = false;
    "task_state.bps": ["TaskState"], ["state"], is_pure = false;
    "transform.bps": ["Transform"], [], is_pure = true;
    "until.bps": ["until"], ["until_promised"], is_pure = false;
    "vectors.bps": [], ["angle", "rotated", "angle_to", "move_toward"], is_pure = true;
};
