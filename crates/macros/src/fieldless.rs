//! The members that are declared on a class's struct because they have no Rust field: `fold(...)`, `shared(...)` and `events(...)`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::{Attribute, Expr, Ident, Result, Token, Type, Visibility};

use crate::attributes::Options;
use crate::class::property_options;

/// A folded or a shared property. Each has a constant that identifies it.
pub struct Property {
    options: Options,
    ident: Ident,
    ty: Type,
    /// Only a folded one has it.
    default: Option<Expr>,
}

pub struct Event {
    options: Options,
    ident: Ident,
    params: Vec<(Ident, Type)>,
}

impl Property {
    pub fn parse_folded(input: ParseStream<'_>) -> Result<Self> {
        let plain = Self::parse(input, "a folded property", "pin")?;
        let default = match input.parse::<Option<Token![=]>>()? {
            Some(_) => input.parse()?,
            None => Expr::Verbatim(quote!(::core::default::Default::default())),
        };
        Ok(Self { default: Some(default), ..plain })
    }

    pub fn parse_shared(input: ParseStream<'_>) -> Result<Self> {
        Self::parse(input, "a shared property", "read_only")
    }

    /// The statement that adds it to a `class` builder.
    pub fn declaration(&self) -> TokenStream {
        let Self { options, ident, ty, default } = self;
        let (about, options) = (options.about(ident), property_options(options));
        match default {
            Some(default) => quote!(class.folded::<#ty>(#about, #default, #options);),
            None => quote!(class.shared::<#ty>(#about, #options);),
        }
    }

    /// Its typed id, such as `TOP_SPEED`. For a folded one, `slot` is an expression for its place in the fold table.
    pub fn id(&self, visibility: &Visibility, slot: Option<TokenStream>) -> TokenStream {
        let (ty, name) = (&self.ty, self.options.name(&self.ident));
        let constant = format_ident!("{}", self.ident.unraw().to_string().to_uppercase(), span = self.ident.span());
        let (kind, id, value) = match slot {
            Some(slot) => ("folded", quote!(Folded), quote!(folded(#name, #slot))),
            None => ("shared", quote!(Shared), quote!(shared(#name))),
        };
        let doc = format!("The {kind} property `{name}`.");
        quote! {
            #[doc = #doc]
            #visibility const #constant: ::bpvm::#id<Self, #ty> = ::bpvm::internal::#value;
        }
    }

    fn parse(input: ParseStream<'_>, place: &str, own_option: &str) -> Result<Self> {
        let attributes = input.call(Attribute::parse_outer)?;
        let options =
            Options::parse(&attributes, place, &[own_option, "private", "transient", "state", "name", "meta"])?;
        let (ident, ty) = name_and_type(input)?;
        Ok(Self { options, ident, ty, default: None })
    }
}

impl Event {
    pub fn parse(input: ParseStream<'_>) -> Result<Self> {
        let options = Options::parse(&input.call(Attribute::parse_outer)?, "an event", &["name", "meta"])?;
        let (ident, list);
        ident = input.parse()?;
        syn::parenthesized!(list in input);
        Ok(Self { options, ident, params: list.parse_terminated(name_and_type, Token![,])?.into_iter().collect() })
    }

    /// The statement that adds it to a `class` builder.
    pub fn declaration(&self) -> TokenStream {
        let about = self.options.about(&self.ident);
        let (names, types): (Vec<_>, Vec<_>) =
            self.params.iter().map(|(name, ty)| (name.unraw().to_string(), ty)).unzip();
        quote!(class.event(#about, |_params| { #(_params.add::<#types>(#names);)* });)
    }
}

fn name_and_type(input: ParseStream<'_>) -> Result<(Ident, Type)> {
    let (ident, _, ty): (_, Token![:], _) = (input.parse()?, input.parse()?, input.parse()?);
    Ok((ident, ty))
}
