//! Descriptions of memory. They describe and never hold: a value lives in a block, at a property's offset.

mod builder;
pub mod changes;
pub mod class;
mod declared_types;
pub mod fold;
pub mod functions;
mod globals;
pub mod host_values;
pub mod schema;
pub mod structure;
pub mod types;
pub mod variants;
