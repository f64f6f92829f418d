//! `#[derive(ScriptType)]`: a struct or a plain enum becomes a script type that is copied across the boundary.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DataEnum, DataStruct, DeriveInput, Fields, Ident, Result};

use crate::attributes::{Options, error, refuse_generics};

const OPTIONS: &[&str] = &["name", "meta"];

/// The parts in which a struct's code and an enum's differ.
struct Bodies {
    kind: TokenStream,
    register: TokenStream,
    from_script: TokenStream,
    to_script: TokenStream,
    storage: TokenStream,
    constant: TokenStream,
    more: TokenStream,
}

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let ident = &input.ident;
    refuse_generics(&input.generics, "a script type")?;
    let options = Options::parse(&input.attrs, "a script type", OPTIONS)?;
    let (name, about) = (options.name(ident), options.about(ident));
    let Bodies { kind, register, from_script, to_script, storage, constant, more } = match &input.data {
        Data::Struct(data) => structure(ident, data, &name, &about)?,
        Data::Enum(data) => enumeration(ident, data, &name, &about)?,
        Data::Union(_) => return Err(error(ident, "a script type is a struct or an enum")),
    };
    Ok(quote! {
        const _: () = {
            use ::bpvm::internal as __bpvm;

            impl ::bpvm::ScriptType for #ident {
                fn script_type() -> __bpvm::Type {
                    static SYMBOL: ::std::sync::LazyLock<__bpvm::Symbol> =
                        ::std::sync::LazyLock::new(|| __bpvm::Symbol::native(#name));
                    __bpvm::Type::#kind(::core::clone::Clone::clone(&*SYMBOL))
                }

                fn register(registry: &mut __bpvm::Registry) {
                    #register
                }
            }

            impl ::bpvm::FromScript for #ident {
                fn from_script(source: __bpvm::Source<'_>) -> ::bpvm::Result<Self> {
                    #from_script
                }
            }

            impl ::bpvm::ToScript for #ident {
                fn to_script<'h>(&self, target: __bpvm::Target<'h>) -> ::bpvm::Result<__bpvm::Built<'h>> {
                    #to_script
                }
            }

            // SAFETY: the storage is made from this type's own fields or variants, in the order that it declares them.
            unsafe impl ::bpvm::FieldType for #ident {
                const STORAGE: __bpvm::Storage = #storage;

                fn constant(&self) -> __bpvm::Constant {
                    #constant
                }
            }

            #more
        };
    })
}

fn structure(ident: &Ident, data: &DataStruct, name: &str, about: &TokenStream) -> Result<Bodies> {
    let (mut idents, mut names, mut abouts, mut storages) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for field in &data.fields {
        let ident = field.ident.as_ref().ok_or_else(|| error(&field.ty, "a script struct needs named fields"))?;
        let (options, ty) = (Options::parse(&field.attrs, "a struct's field", OPTIONS)?, &field.ty);
        idents.push(ident);
        names.push(options.name(ident));
        abouts.push(options.about(ident));
        storages.push(quote_spanned!(ty.span()=> <#ty as ::bpvm::FieldType>::STORAGE));
    }
    let count = idents.len();
    let default = quote_spanned!(ident.span()=> <#ident as ::core::default::Default>::default());
    Ok(Bodies {
        kind: quote!(Struct),
        register: quote! {
            registry.structure::<Self>(#about, |fields| {
                let default = #default;
                #(fields.add(#abouts, &default.#idents);)*
            });
        },
        from_script: quote! {
            let mut fields = __bpvm::StructReader::new::<Self>(source, #name, #count)?;
            ::core::result::Result::Ok(Self { #(#idents: fields.read()?),* })
        },
        to_script: quote! {
            let mut fields = __bpvm::StructWriter::new::<Self>(target, #name, #count)?;
            #(fields.write(&self.#idents)?;)*
            fields.finish()
        },
        storage: quote!(__bpvm::Storage::Struct(&[#((::core::mem::offset_of!(Self, #idents), #storages)),*])),
        constant: quote! {
            __bpvm::struct_constant(#name, [#((#names, ::bpvm::FieldType::constant(&self.#idents))),*])
        },
        more: TokenStream::new(),
    })
}

fn enumeration(ident: &Ident, data: &DataEnum, name: &str, about: &TokenStream) -> Result<Bodies> {
    let (mut idents, mut names, mut abouts) = (Vec::new(), Vec::new(), Vec::new());
    for variant in &data.variants {
        if !matches!(variant.fields, Fields::Unit) {
            return Err(error(&variant.fields, "a script enum's variants hold no data"));
        }
        let options = Options::parse(&variant.attrs, "a variant", OPTIONS)?;
        idents.push(&variant.ident);
        names.push(options.name(&variant.ident));
        abouts.push(options.about(&variant.ident));
    }
    let first = idents.first().ok_or_else(|| error(ident, "a script enum needs a variant to start as"))?;
    let positions: Vec<u32> = (0..).take(idents.len()).collect();
    let count = idents.len();
    Ok(Bodies {
        kind: quote!(Enum),
        register: quote!(registry.enumeration::<Self>(#about, ::std::vec![#(#abouts),*]);),
        from_script: quote!(__bpvm::read_variant(source, #name, #count)),
        to_script: quote!(__bpvm::write_variant(target, #name, #count, self)),
        storage: quote!(__bpvm::Storage::Enum(&__bpvm::EnumStorage::of::<Self>())),
        constant: quote!(__bpvm::variant_constant(#name, &[#(#names),*], self)),
        more: quote! {
            impl __bpvm::Variants for #ident {
                fn position(&self) -> u32 {
                    match self { #(Self::#idents => #positions,)* }
                }

                fn at(position: u32) -> Self {
                    match position { #(#positions => Self::#idents,)* _ => Self::#first }
                }
            }
        },
    })
}
