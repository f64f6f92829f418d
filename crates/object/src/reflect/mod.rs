//! Descriptions of memory. They describe and never hold: a value lives in a block, at a property's offset.

pub mod class;
pub mod fold;
pub mod schema;
pub mod structure;
pub mod types;
