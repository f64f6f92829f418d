//! `#[bpvm(fold(name: Type = default, ...))]`: properties with no Rust field, each with a constant that identifies it.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Expr, Ident, Result, Token, Type, Visibility};

use crate::attributes::Options;

pub struct Folded {
    options: Options,
    ident: Ident,
    ty: Type,
    default: Expr,
}

impl Folded {
    /// The statement that adds it to a `class` builder.
    pub fn declaration(&self) -> TokenStream {
        let Self { options, ident, ty, default } = self;
        let (about, options) = (options.about(ident), crate::class::property_options(options));
        quote!(class.folded::<#ty>(#about, #default, #options);)
    }

    /// Its typed id, such as `TOP_SPEED`. `slot` is an expression for its place in the fold table.
    pub fn id(&self, visibility: &Visibility, slot: &TokenStream) -> TokenStream {
        let (ty, name) = (&self.ty, self.options.name(&self.ident));
        let constant = format_ident!("{}", self.ident.unraw().to_string().to_uppercase(), span = self.ident.span());
        let doc = format!("The folded property `{name}`.");
        quote! {
            #[doc = #doc]
            #visibility const #constant: ::bpvm::Folded<Self, #ty> = ::bpvm::internal::folded(#name, #slot);
        }
    }
}

impl Parse for Folded {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let attributes = input.call(Attribute::parse_outer)?;
        let allowed = ["pin", "private", "transient", "state", "name", "meta"];
        let options = Options::parse(&attributes, "a folded property", &allowed)?;
        let (ident, _, ty): (_, Token![:], _) = (input.parse()?, input.parse()?, input.parse()?);
        let default = match input.parse::<Option<Token![=]>>()? {
            Some(_) => input.parse()?,
            None => Expr::Verbatim(quote!(::core::default::Default::default())),
        };
        Ok(Self { options, ident, ty, default })
    }
}
