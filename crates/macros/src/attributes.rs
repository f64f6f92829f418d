//! Reads `#[bpvm(...)]` attributes and doc comments. Each place lists the options that it allows.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::ParseStream;
use syn::{Attribute, Error, Expr, Generics, Ident, Lit, LitStr, Meta, Result, Token, Type};

use crate::fieldless::{Event, Property};

/// The options on one item.
#[derive(Default)]
pub struct Options {
    pub extends: Option<Type>,
    pub getter: Option<Ident>,
    pub setter: Option<Ident>,
    pub with: Option<Type>,
    pub operator: Option<LitStr>,
    pub folded: Vec<Property>,
    pub shared: Vec<Property>,
    pub events: Vec<Event>,
    /// Every option that is present, in order.
    pub keys: Vec<Ident>,
    name: Option<LitStr>,
    meta: Vec<TokenStream>,
    doc: Vec<Expr>,
}

impl Options {
    pub fn parse(attributes: &[Attribute], place: &str, allowed: &[&str]) -> Result<Self> {
        let mut options = Self::default();
        for attribute in attributes {
            if is_ours(attribute) {
                attribute.parse_nested_meta(|option| options.add(&option, place, allowed))?;
            } else if let Meta::NameValue(doc) = &attribute.meta
                && doc.path.is_ident("doc")
            {
                options.doc.push(doc.value.clone());
            }
        }
        Ok(options)
    }

    pub fn find(&self, key: &str) -> Option<&Ident> {
        self.keys.iter().find(|found| *found == key)
    }

    pub fn has(&self, key: &str) -> bool {
        self.find(key).is_some()
    }

    /// The name that scripts use.
    pub fn name(&self, rust_name: &Ident) -> String {
        self.name.as_ref().map_or_else(|| rust_name.unraw().to_string(), LitStr::value)
    }

    /// An expression for the item's name, documentation and metadata.
    pub fn about(&self, rust_name: &Ident) -> TokenStream {
        let (name, doc, meta) = (self.name(rust_name), &self.doc, &self.meta);
        quote!(::bpvm::internal::About { name: #name, doc: &[#(#doc),*], meta: ::std::vec![#(#meta),*] })
    }

    /// The type that a field of this type crosses as, and an expression for a reference to the field as that.
    pub fn crossing(&self, ty: &Type, reference: TokenStream) -> (TokenStream, TokenStream) {
        match &self.with {
            Some(with) => (quote!(::bpvm::define::With<#with>), quote!(::bpvm::internal::wrapped::<#with>(#reference))),
            None => (quote!(#ty), reference),
        }
    }

    fn add(&mut self, option: &ParseNestedMeta<'_>, place: &str, allowed: &[&str]) -> Result<()> {
        let key = option.path.require_ident()?;
        if key == "fold" && !allowed.contains(&"fold") {
            return Err(option.error(
                "a Rust field cannot be folded: it takes bytes in every instance, \
                 and a folded property is stored once, in its class; \
                 declare it on the struct instead, as in `#[bpvm(fold(speed: f64 = 1.0))]`",
            ));
        }
        if !allowed.iter().any(|allowed| key == allowed) {
            return Err(option.error(format!("`{key}` is not an option of {place}; use `{}`", allowed.join("`, `"))));
        }
        if self.keys.contains(key) {
            return Err(option.error(format!("`{key}` is given twice")));
        }
        self.keys.push(key.clone());
        match key.to_string().as_str() {
            "extends" => self.extends = Some(option.value()?.parse()?),
            "getter" => self.getter = Some(option.value()?.parse()?),
            "setter" => self.setter = Some(option.value()?.parse()?),
            "name" => self.name = Some(option.value()?.parse()?),
            "with" => self.with = Some(option.value()?.parse()?),
            "operator" => self.operator = Some(option.value()?.parse()?),
            "fold" => self.folded = list(option, Property::parse_folded)?,
            "shared" => self.shared = list(option, Property::parse_shared)?,
            "events" => self.events = list(option, Event::parse)?,
            "meta" => option.parse_nested_meta(|pair| meta_pair(&pair).map(|pair| self.meta.push(pair)))?,
            _ if option.input.peek(Token![=]) => return Err(option.error(format!("`{key}` takes no value"))),
            _ => {}
        }
        Ok(())
    }
}

pub fn is_ours(attribute: &Attribute) -> bool {
    attribute.path().is_ident("bpvm")
}

pub fn refuse_generics(generics: &Generics, what: &str) -> Result<()> {
    match generics.params.first() {
        Some(param) => {
            Err(error(param, format!("{what} cannot be generic, because scripts need one declaration of it")))
        }
        None => Ok(()),
    }
}

pub fn error(place: impl ToTokens, message: impl std::fmt::Display) -> Error {
    Error::new_spanned(place, message)
}

fn list<T>(option: &ParseNestedMeta<'_>, parse: fn(ParseStream<'_>) -> Result<T>) -> Result<Vec<T>> {
    let items;
    syn::parenthesized!(items in option.input);
    Ok(items.parse_terminated(parse, Token![,])?.into_iter().collect())
}

fn meta_pair(pair: &ParseNestedMeta<'_>) -> Result<TokenStream> {
    let key = pair.path.require_ident()?.unraw().to_string();
    let value = match pair.value()?.parse()? {
        Lit::Bool(value) => quote!(Bool(#value)),
        Lit::Int(value) => quote!(Int(#value)),
        Lit::Float(value) => quote!(Float(#value)),
        Lit::Str(value) => quote!(String(#value.into())),
        other => return Err(error(other, "metadata is a bool, a number or a string")),
    };
    Ok(quote!((#key, ::bpvm::internal::Constant::#value)))
}
