//! The files of the prelude. A test checks that each lists just the names that it declares.

use super::File;

pub(super) const FILES: &[File] = &[File {
    path: "arrays.bps",
    text: include_str!("arrays.bps"),
    names: &[],
    methods: &["filter", "map"],
    is_pure: false,
}];
