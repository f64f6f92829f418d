//! `#[derive(Native)]`: a struct becomes a class, and its marked fields become properties at their own offsets.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Field, Ident, Result};

use crate::attributes::{Options, error, refuse_generics};
use crate::fieldless::{Event, Property};

const FIELD_OPTIONS: &[&str] = &[
    "property",
    "read_only",
    "private",
    "transient",
    "state",
    "pin",
    "getter",
    "setter",
    "with",
    "name",
    "meta",
    "save",
];

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let ident = &input.ident;
    let Data::Struct(data) = &input.data else {
        return Err(error(ident, "a native class is a struct; for an enum, derive `bpvm::ScriptType`"));
    };
    refuse_generics(&input.generics, "a native class")?;
    let options = Options::parse(&input.attrs, "a class", &["extends", "fold", "shared", "events", "name", "meta"])?;
    let parent = options.extends.as_ref().map_or_else(|| quote!(::bpvm::Object), |parent| quote!(#parent));
    let (name, about) = (options.name(ident), options.about(ident));
    let properties: Vec<_> = data.fields.iter().map(property).collect::<Result<_>>()?;
    let slot = |position: usize| quote!(<#parent as ::bpvm::Native>::FOLD_SLOTS + #position);
    let ids = options.folded.iter().enumerate().map(|(position, folded)| folded.id(&input.vis, Some(slot(position))));
    let ids = ids.chain(options.shared.iter().map(|shared| shared.id(&input.vis, None)));
    let fieldless = options.folded.iter().chain(&options.shared).map(Property::declaration);
    let (fieldless, fold_slots) =
        (fieldless.chain(options.events.iter().map(Event::declaration)), slot(options.folded.len()));
    Ok(quote! {
        impl #ident { #(#ids)* }

        impl ::bpvm::Native for #ident {
            type Parent = #parent;
            const NAME: &'static str = #name;
            const FOLD_SLOTS: usize = #fold_slots;

            fn describe(class: &mut ::bpvm::internal::ClassBuilder<'_, Self>) {
                class.about(#about);
                #(#properties)*
                #(#fieldless)*
                // `#[methods]` adds an inherent function of this name, which takes precedence.
                use ::bpvm::internal::NoMethods as _;
                Self::__bpvm_methods(&mut class.members());
            }
        }

        impl ::bpvm::internal::Owner for #ident {
            type Kind = ::bpvm::internal::ByReference;
        }

        impl ::bpvm::IsA<#ident> for #ident {}
        impl<Ancestor: ::bpvm::Native> ::bpvm::IsA<Ancestor> for #ident where #parent: ::bpvm::IsA<Ancestor> {}
    })
}

pub fn property_options(options: &Options) -> TokenStream {
    let [private, read_only, transient, state, pin] =
        ["private", "read_only", "transient", "state", "pin"].map(|key| options.has(key));
    let [getter, setter] = [&options.getter, &options.setter].map(accessor);
    quote!(::bpvm::internal::PropertyOptions {
        private: #private, read_only: #read_only, transient: #transient, state: #state, pin: #pin,
        getter: #getter, setter: #setter,
    })
}

fn property(field: &Field) -> Result<TokenStream> {
    let options = Options::parse(&field.attrs, "a field", FIELD_OPTIONS)?;
    let Some(first) = options.keys.first() else { return Ok(TokenStream::new()) };
    if let Some(key) = options.find("save") {
        if options.keys.len() > 1 {
            return Err(error(key, "`save` is for a field that scripts cannot see; a property is saved without it"));
        }
        return hidden_field(field);
    }
    if !options.has("property") {
        return Err(error(first, format!("`{first}` describes a property; write `#[bpvm(property, {first})]`")));
    }
    if let Some(setter) = options.find("setter").filter(|_| options.has("read_only")) {
        return Err(error(setter, "a read-only property cannot have a setter"));
    }
    let ident = field.ident.as_ref().ok_or_else(|| error(&field.ty, "a property needs a named field"))?;
    let ((ty, reference), about) = (options.crossing(&field.ty, quote!(&this.#ident)), options.about(ident));
    let options = property_options(&options);
    // The closure also proves that the field is aligned, which in a packed struct it may not be.
    Ok(quote! {{
        let (new, offset) = (::bpvm::internal::RustField::<Self, #ty>::new, ::core::mem::offset_of!(Self, #ident));
        class.property::<#ty>(
            #about,
            // SAFETY: the offset is that of the field that the closure reaches.
            unsafe { new(offset, |this| #reference) },
            #options,
        );
    }})
}

fn hidden_field(field: &Field) -> Result<TokenStream> {
    let ident = field.ident.as_ref().ok_or_else(|| error(&field.ty, "a field that is saved needs a name"))?;
    let (ty, name) = (&field.ty, ident.unraw().to_string());
    let saved = quote_spanned!(ty.span()=> <#ty as ::bpvm::internal::Saved>);
    Ok(quote! {
        class.hidden(
            #name,
            |this, types| #saved::encode_in_pieces(&this.downcast_ref::<Self>().ok_or("it is another type")?.#ident, types),
            |this, text| {
                this.downcast_mut::<Self>().ok_or("it is another type")?.#ident = #saved::decode(text)?;
                ::core::result::Result::Ok(())
            },
        );
    })
}

/// The name of an accessor, with a check that the method exists.
fn accessor(method: &Option<Ident>) -> TokenStream {
    let Some(method) = method else { return quote!(::core::option::Option::None) };
    let name = method.unraw().to_string();
    quote!({ let _ = Self::#method; ::core::option::Option::Some(#name) })
}
