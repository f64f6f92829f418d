//! `#[derive(ScriptType)]`: a struct or an enum becomes a script type that is copied across the boundary, or an opaque one.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{Data, DataEnum, DeriveInput, Fields, Ident, Member, Result};

use crate::attributes::{Options, error, refuse_generics};

/// The parts in which the code of a struct, an enum and an opaque type differ.
struct Bodies {
    kind: TokenStream,
    register: TokenStream,
    from_script: TokenStream,
    to_script: TokenStream,
    /// What has to hold for it to be the type of a property, and the items of that implementation.
    field_bounds: Vec<TokenStream>,
    field_items: TokenStream,
    /// See [`float_items`].
    float_items: [TokenStream; 3],
    more: TokenStream,
}

/// A field of a struct or a variant that scripts see.
struct Field {
    member: Member,
    /// The variable that a pattern binds to it.
    variable: Ident,
    about: TokenStream,
    /// The type that it crosses as, and a reference to the variable as that.
    ty: TokenStream,
    reference: TokenStream,
    /// Takes its value out of one of that type.
    unwrap: TokenStream,
}

/// The fields of a struct or a variant.
struct Members {
    shown: Vec<Field>,
    skipped: Vec<Member>,
}

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let ident = &input.ident;
    refuse_generics(&input.generics, "a script type")?;
    let options = Options::parse(&input.attrs, "a script type", &["opaque", "save", "name", "meta"])?;
    let (name, about) = (options.name(ident), options.about(ident));
    let Bodies { kind, register, from_script, to_script, field_bounds, field_items, float_items, more } =
        match &input.data {
            _ if options.has("opaque") => opaque(ident, &name, &about, options.has("save")),
            _ if let Some(key) = options.find("save") => {
                return Err(error(key, "`save` is for an opaque type; any other is saved without it"));
            }
            Data::Struct(data) => structure(ident, &Members::of(&data.fields)?, &name, &about),
            Data::Enum(data) => enumeration(ident, data, &name, &about)?,
            Data::Union(_) => return Err(error(ident, "a script type is a struct or an enum")),
        };
    let has_fields = !options.has("opaque");
    let [floats, from_floats, to_floats] = float_items;
    Ok(quote! {
        const _: () = {
            use ::bpvm::internal as __bpvm;

            impl ::bpvm::ScriptType for #ident {
                #floats

                fn script_type() -> __bpvm::Type {
                    static SYMBOL: ::std::sync::LazyLock<__bpvm::Symbol> =
                        ::std::sync::LazyLock::new(|| __bpvm::Symbol::native(#name));
                    __bpvm::Type::#kind(::core::clone::Clone::clone(&*SYMBOL))
                }

                fn register(registry: &mut __bpvm::Registry) {
                    if registry.is_first_sight::<Self>() {
                        #register
                        // `#[methods]` adds an inherent function of this name, which takes precedence.
                        use __bpvm::NoMethods as _;
                        Self::__bpvm_methods(&mut registry.members_of::<Self>());
                    }
                }
            }

            impl ::bpvm::FromScript for #ident {
                #[inline]
                fn from_script(source: __bpvm::Source<'_>) -> ::bpvm::Result<Self> {
                    #from_script
                }

                #from_floats
            }

            impl ::bpvm::ToScript for #ident {
                const HAS_FIELDS: bool = #has_fields;

                #[inline]
                fn to_script<'h>(&self, target: __bpvm::Target<'h>) -> ::bpvm::Result<__bpvm::Built<'h>> {
                    #to_script
                }

                #to_floats
            }

            impl __bpvm::Owner for #ident {
                type Kind = __bpvm::ByValue;
            }

            // A bound with a lifetime of its own may be false. The type then still crosses, but cannot be a property's.
            // SAFETY: the storage is made from this type's own fields or variants, in the order that it declares them.
            unsafe impl ::bpvm::FieldType for #ident where #(for<'__bpvm> #field_bounds,)* {
                #field_items
            }

            #more
        };
    })
}

impl Members {
    fn of(fields: &Fields) -> Result<Self> {
        let mut members = Self { shown: Vec::new(), skipped: Vec::new() };
        for (position, (field, member)) in fields.iter().zip(fields.members()).enumerate() {
            let options = Options::parse(&field.attrs, "a field", &["skip", "with", "name", "meta"])?;
            if options.has("skip") {
                members.skipped.push(member);
                continue;
            }
            let (name, variable) = (format_ident!("_{position}"), format_ident!("field{position}"));
            let (ty, reference) = options.crossing(&field.ty, quote!(#variable));
            let (about, unwrap) =
                (options.about(field.ident.as_ref().unwrap_or(&name)), options.with.map(|_| quote!(.0)));
            members.shown.push(Field { member, variable, about, ty, reference, unwrap: unwrap.unwrap_or_default() });
        }
        Ok(members)
    }

    /// An expression for their declarations.
    fn declarations(&self) -> TokenStream {
        let fields = self.shown.iter().map(|Field { ty, about, .. }| quote!(registry.field::<#ty>(#about)));
        quote!(::std::vec![#(#fields),*])
    }

    /// The start of the braces of a value, with each field read from `fields`.
    fn read(&self) -> TokenStream {
        self.shown
            .iter()
            .map(|Field { member, ty, unwrap, .. }| quote!(#member: fields.read::<#ty>()? #unwrap,))
            .collect()
    }

    /// The braces of a pattern that binds each.
    fn pattern(&self) -> TokenStream {
        let fields = self.shown.iter().map(|Field { member, variable, .. }| quote!(#member: #variable));
        quote!({ #(#fields,)* .. })
    }

    /// Writes the variables of the pattern to what `begin` gives.
    fn write(&self, begin: &TokenStream) -> TokenStream {
        let references = self.shown.iter().map(|field| &field.reference);
        quote!({
            #[allow(unused_mut)]
            let mut fields = #begin?;
            #(fields.write(#references)?;)*
            fields.finish()
        })
    }

    fn bounds(&self) -> impl Iterator<Item = TokenStream> {
        self.shown.iter().map(|Field { ty, .. }| quote!(#ty: ::bpvm::FieldType))
    }
}

fn structure(ident: &Ident, members: &Members, name: &str, about: &TokenStream) -> Bodies {
    let (declarations, read, pattern) = (members.declarations(), members.read(), members.pattern());
    let write = members.write(&quote!(target.structure(#name)));
    let default = quote_spanned!(ident.span()=> <#ident as ::core::default::Default>::default());
    let skipped = (!members.skipped.is_empty()).then(|| quote!(..#default));
    let storages = members.shown.iter().map(|Field { member, ty, .. }| {
        quote!((::core::mem::offset_of!(Self, #member), <#ty as ::bpvm::FieldType>::STORAGE))
    });
    let declare = quote_spanned!(ident.span()=> structure::<#ident>);
    Bodies {
        kind: quote!(Struct),
        register: quote! {
            let fields = #declarations;
            registry.#declare(#about, fields);
        },
        from_script: quote! {
            #[allow(unused_mut)]
            let mut fields = source.structure(#name)?;
            let value = Self { #read #skipped };
            fields.finish().map(|()| value)
        },
        // The pattern also proves that each field is aligned, which in a packed struct it may not be.
        to_script: quote! {
            let Self #pattern = self;
            #write
        },
        field_bounds: members.bounds().collect(),
        field_items: quote!(const STORAGE: __bpvm::Storage = __bpvm::Storage::Struct(&[#(#storages),*]);),
        float_items: float_items(ident, members),
        more: TokenStream::new(),
    }
}

/// The items of `ScriptType`, `FromScript` and `ToScript` by which a struct crosses quickly if it proves to be only floats.
fn float_items(ident: &Ident, members: &Members) -> [TokenStream; 3] {
    let (types, pattern) = (members.shown.iter().map(|field| &field.ty), members.pattern());
    let reads = members
        .shown
        .iter()
        .map(|Field { member, ty, unwrap, .. }| quote!(#member: __bpvm::take_floats::<#ty>(&mut _floats)? #unwrap,));
    let skipped = (!members.skipped.is_empty()).then(|| quote!(..<#ident as ::core::default::Default>::default()));
    let references = members.shown.iter().map(|field| &field.reference);
    [
        quote!(const FLOATS: usize = __bpvm::floats_in(&[#(<#types as ::bpvm::ScriptType>::FLOATS),*]);),
        quote! {
            #[inline(always)]
            fn from_floats(mut _floats: &[f64]) -> ::core::option::Option<Self> {
                ::core::option::Option::Some(Self { #(#reads)* #skipped })
            }
        },
        quote! {
            #[inline(always)]
            fn to_floats(&self, mut _floats: &mut [f64]) {
                let Self #pattern = self;
                #(__bpvm::put_floats(#references, &mut _floats);)*
            }
        },
    ]
}

fn enumeration(ident: &Ident, data: &DataEnum, name: &str, about: &TokenStream) -> Result<Bodies> {
    let first = &data.variants.first().ok_or_else(|| error(ident, "a script enum needs a variant to start as"))?.ident;
    let (mut declarations, mut reads, mut writes, mut visits) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut field_bounds = vec![quote!(#ident: ::core::clone::Clone)];
    for (position, variant) in data.variants.iter().enumerate() {
        let (options, members) =
            (Options::parse(&variant.attrs, "a variant", &["name", "meta"])?, Members::of(&variant.fields)?);
        let (variant, about, fields) = (&variant.ident, options.about(&variant.ident), members.declarations());
        let (read, pattern, skipped) = (members.read(), members.pattern(), &members.skipped);
        let (write, references) =
            (members.write(&quote!(target.variant(#name, #position))), members.shown.iter().map(|it| &it.reference));
        declarations.push(quote!((#about, #fields)));
        reads.push(quote!(#position => Self::#variant { #read #(#skipped: ::core::default::Default::default(),)* },));
        writes.push(quote!(Self::#variant #pattern => #write));
        visits.push(quote!(Self::#variant #pattern => { #(::bpvm::FieldType::visit(#references, _visit);)* }));
        field_bounds.extend(members.bounds());
    }
    let mut bodies = Bodies {
        kind: quote!(Enum),
        register: quote! {
            let variants = ::std::vec![#(#declarations),*];
            registry.enumeration(#about, variants);
        },
        from_script: quote! {
            #[allow(unused_mut)]
            let (position, mut fields) = source.variant(#name)?;
            let value = match position {
                #(#reads)*
                _ => return ::core::result::Result::Err(__bpvm::other_members(#name)),
            };
            fields.finish().map(|()| value)
        },
        to_script: quote!(match self { #(#writes)* }),
        field_bounds,
        field_items: converted(&quote!(match self { #(#visits)* })),
        float_items: Default::default(),
        more: TokenStream::new(),
    };
    if data.variants.iter().all(|variant| matches!(variant.fields, Fields::Unit)) {
        let (idents, positions): (Vec<_>, Vec<u32>) =
            data.variants.iter().map(|variant| &variant.ident).zip(0..).unzip();
        bodies.field_bounds.clear();
        bodies.field_items = quote!(
            const STORAGE: __bpvm::Storage = __bpvm::Storage::Enum(&__bpvm::EnumStorage::of::<Self>());
        );
        bodies.more = quote! {
            impl __bpvm::Variants for #ident {
                fn position(&self) -> u32 {
                    match self { #(Self::#idents => #positions,)* }
                }

                fn at(position: u32) -> Self {
                    match position { #(#positions => Self::#idents,)* _ => Self::#first }
                }
            }
        };
    }
    Ok(bodies)
}

fn opaque(ident: &Ident, name: &str, about: &TokenStream, is_saved: bool) -> Bodies {
    let codec = match is_saved {
        true => {
            quote_spanned!(ident.span()=> ::core::option::Option::Some(::bpvm::internal::OpaqueCodec::of::<#ident>()))
        }
        false => quote!(::core::option::Option::None),
    };
    Bodies {
        kind: quote!(Object),
        register: quote!(registry.opaque::<Self>(#about, #codec);),
        from_script: quote!(__bpvm::read_opaque::<#ident>(source)),
        to_script: quote!(__bpvm::write_opaque::<#ident>(self, #name, target)),
        field_bounds: Vec::new(),
        field_items: converted(&TokenStream::new()),
        float_items: Default::default(),
        more: TokenStream::new(),
    }
}

/// The items of a `FieldType` that goes through its conversions.
fn converted(visit: &TokenStream) -> TokenStream {
    quote! {
        const STORAGE: __bpvm::Storage = __bpvm::Storage::Converted(&__bpvm::converted::<Self>());

        fn visit(&self, _visit: &mut dyn ::core::ops::FnMut(__bpvm::Held)) {
            #visit
        }
    }
}
