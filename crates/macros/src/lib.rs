//! The macros that describe Rust types to scripts. They check what syntax can show and leave the rest to traits, with
//! spans chosen so that either kind of error underlines the user's own words. The work is done in `bpvm::internal`,
//! which keeps the generated code short.
//!
//! This crate is internal to `bpvm`, which exports and documents each macro.

#![forbid(unsafe_code)]

mod attributes;
mod class;
mod data;
mod fieldless;
mod methods;

use proc_macro::TokenStream;
use syn::{DeriveInput, Error, ItemImpl, parse_macro_input};

#[proc_macro_derive(Native, attributes(bpvm))]
pub fn derive_native(input: TokenStream) -> TokenStream {
    class::expand(&parse_macro_input!(input as DeriveInput)).unwrap_or_else(Error::into_compile_error).into()
}

#[proc_macro_derive(ScriptType, attributes(bpvm))]
pub fn derive_script_type(input: TokenStream) -> TokenStream {
    data::expand(&parse_macro_input!(input as DeriveInput)).unwrap_or_else(Error::into_compile_error).into()
}

#[proc_macro_attribute]
pub fn methods(arguments: TokenStream, input: TokenStream) -> TokenStream {
    methods::expand(arguments.into(), parse_macro_input!(input as ItemImpl)).into()
}
