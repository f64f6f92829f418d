//! `#[methods]`: each function of an `impl` block becomes a method that scripts can call.
//!
//! A method has one of two shapes. With `self`, it borrows its own part of the object, and may borrow its ancestors'
//! parts and lent state too, but it cannot reach the VM. With a context and a handle it can reach the VM, and borrows
//! nothing. That split is what keeps a Rust reference from living across a script call.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{FnArg, GenericParam, ImplItem, ImplItemFn, ItemImpl, Pat, PatType, Result, ReturnType, Signature, Type};

use crate::attributes::{Options, error, is_ours, refuse_generics};

const SHAPES: &str = "a method starts with `&self`, `&mut self`, or `cx: &mut Context, this: &Handle<Self>`";

/// The pieces of one method's glue.
#[derive(Default)]
struct Glue {
    /// Statements that declare the script's parameters.
    params: Vec<TokenStream>,
    /// Statements that convert the script's arguments.
    conversions: Vec<TokenStream>,
    /// What is borrowed for the call: a variable and a kind of loan.
    loans: Vec<(TokenStream, TokenStream)>,
    arguments: Vec<TokenStream>,
}

/// Always gives the block back, so that one mistake here does not make every use of its methods an error too.
pub fn expand(arguments: TokenStream, mut block: ItemImpl) -> TokenStream {
    let glue = describe(arguments, &block).unwrap_or_else(syn::Error::into_compile_error);
    for item in &mut block.items {
        if let ImplItem::Fn(function) = item {
            function.attrs.retain(|attribute| !is_ours(attribute));
            for input in &mut function.sig.inputs {
                if let FnArg::Typed(param) = input {
                    param.attrs.retain(|attribute| !is_ours(attribute));
                }
            }
        }
    }
    quote!(#block #glue)
}

fn describe(arguments: TokenStream, block: &ItemImpl) -> Result<TokenStream> {
    if !arguments.is_empty() {
        return Err(error(arguments, "`#[bpvm::methods]` takes no arguments"));
    }
    if let Some((path, _)) = &block.trait_ {
        return Err(error(path, "`#[bpvm::methods]` goes on the type's own `impl` block, not on a trait's"));
    }
    refuse_generics(&block.generics, "a native class")?;
    let functions = block.items.iter().filter_map(|item| match item {
        ImplItem::Fn(function) => Some(function),
        _ => None,
    });
    let methods = functions.map(|function| method(function).unwrap_or_else(syn::Error::into_compile_error));
    let class = &block.self_ty;
    let builder = quote_spanned!(class.span()=> ::bpvm::internal::ClassBuilder<'_, #class>);
    Ok(quote! {
        impl #class {
            #[doc(hidden)]
            pub fn __bpvm_methods(class: &mut #builder) {
                #(#methods)*
            }
        }
    })
}

fn method(function: &ImplItemFn) -> Result<TokenStream> {
    let signature = &function.sig;
    let options = Options::parse(&function.attrs, "a method", &["overridable", "override", "name", "meta"])?;
    check_qualifiers(signature)?;
    let mut glue = Glue::default();
    let mut inputs = signature.inputs.iter();
    glue.add_receiver(signature, &mut inputs)?;
    for input in inputs {
        if let FnArg::Typed(param) = input {
            glue.add_param(param)?;
        }
    }

    let Glue { params, conversions, loans, arguments } = glue;
    let (variables, kinds) = loans.iter().rfold((quote!(()), quote!(())), |(variables, kinds), (variable, kind)| {
        (quote!((#variable, #variables)), quote!((#kind, #kinds)))
    });
    let borrow = (!loans.is_empty()).then(|| quote!(let #variables = call.borrow::<#kinds>()?;));
    let ident = &signature.ident;
    let mut invoke = quote!(Self::#ident(#(#arguments),*));
    let result = match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => {
            if matches!(**ty, Type::Reference(_)) {
                invoke = quote!(::std::borrow::ToOwned::to_owned(#invoke));
            }
            owned(ty)
        }
    };
    let kind = match (options.has("override"), options.has("overridable")) {
        (true, _) => quote!(Override),
        (false, true) => quote!(Overridable),
        (false, false) => quote!(Final),
    };
    let about = options.about(ident);
    let conditions = function.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    Ok(quote! {
        #(#conditions)*
        class.method::<#result>(#about, ::bpvm::internal::MethodKind::#kind, |params| { #(#params)* }, |call| {
            #(#conversions)*
            #borrow
            ::core::result::Result::Ok(#invoke)
        });
    })
}

impl Glue {
    fn add_receiver<'a>(&mut self, signature: &Signature, inputs: &mut impl Iterator<Item = &'a FnArg>) -> Result<()> {
        match inputs.next() {
            Some(FnArg::Receiver(receiver)) if matches!(receiver.kind, syn::ReceiverKind::Reference(..)) => {
                self.add_loan(quote!(::bpvm::internal::Part<Self, Self>));
            }
            Some(FnArg::Typed(context)) if is_mutable_reference(&context.ty) => {
                let Some(FnArg::Typed(this)) = inputs.next() else { return Err(error(context, SHAPES)) };
                self.conversions.push(quote!(let this = call.this::<Self>()?;));
                self.arguments.push(at(&context.ty, quote!(call.context())));
                self.arguments.push(at(&this.ty, pass(&this.ty, quote!(this))));
            }
            Some(other) => return Err(error(other, SHAPES)),
            None => return Err(error(&signature.ident, format!("{SHAPES}; put other functions in another block"))),
        }
        Ok(())
    }

    fn add_param(&mut self, param: &PatType) -> Result<()> {
        let options = Options::parse(&param.attrs, "a parameter", &["state", "base"])?;
        let ty = &*param.ty;
        match (&options.keys[..], ty) {
            ([], Type::ImplTrait(_)) => {
                return Err(error(ty, "a method cannot be generic, because scripts have no generics"));
            }
            ([], _) if is_mutable_reference(ty) => {
                return Err(error(
                    ty,
                    "a script cannot pass `&mut`; mark lent state `#[bpvm(state)]` and an ancestor `#[bpvm(base)]`, \
                     or to reach the VM, take `cx: &mut Context, this: &Handle<Self>` instead of `self`",
                ));
            }
            ([], _) => {
                let position = self.params.len();
                let name = match &*param.pat {
                    Pat::Ident(pattern) => pattern.ident.unraw().to_string(),
                    _ => format!("arg{}", position + 1),
                };
                // An override often leaves a parameter unused, which is no reason for scripts to see an underscore.
                let name = name.strip_prefix('_').filter(|rest| rest.starts_with(char::is_alphabetic)).unwrap_or(&name);
                let (variable, owned) = (format_ident!("argument{position}"), owned(ty));
                self.params.push(quote!(params.add::<#owned>(#name);));
                self.conversions.push(quote!(let #variable = call.argument::<#owned>(#position)?;));
                self.arguments.push(pass(ty, quote!(#variable)));
            }
            ([key], _) if self.loans.is_empty() => {
                return Err(error(
                    key,
                    "a method with a context borrows through it: use `cx.state()` or `this.borrow_mut(cx)`",
                ));
            }
            ([key], Type::Reference(reference)) => {
                let target = &reference.elem;
                let kind = if key == "state" { quote!(State<#target>) } else { quote!(Part<Self, #target>) };
                self.add_loan(at(target, quote!(::bpvm::internal::#kind)));
            }
            ([key], _) => return Err(error(ty, format!("a `{key}` parameter is a reference"))),
            ([_, second, ..], _) => return Err(error(second, "a parameter is `state` or `base`, not both")),
        }
        Ok(())
    }

    fn add_loan(&mut self, kind: TokenStream) {
        let variable = format_ident!("loan{}", self.loans.len()).into_token_stream();
        self.arguments.push(variable.clone());
        self.loans.push((variable, kind));
    }
}

fn check_qualifiers(signature: &Signature) -> Result<()> {
    if let Some(keyword) = &signature.asyncness {
        return Err(error(keyword, "a native method cannot be `async`"));
    }
    if let syn::Safety::Unsafe(keyword) = &signature.safety {
        return Err(error(keyword, "a native method cannot be `unsafe`, because any script can call it"));
    }
    match signature.generics.params.iter().find(|param| !matches!(param, GenericParam::Lifetime(_))) {
        Some(param) => Err(error(param, "a method cannot be generic, because scripts have no generics")),
        None => Ok(()),
    }
}

fn is_mutable_reference(ty: &Type) -> bool {
    matches!(ty, Type::Reference(reference) if reference.mutability.is_some())
}

/// The type that crosses the boundary: `String` for `&str`.
fn owned(ty: &Type) -> TokenStream {
    match ty {
        Type::Reference(reference) => {
            let target = &reference.elem;
            quote_spanned!(ty.span()=> <#target as ::std::borrow::ToOwned>::Owned)
        }
        _ => quote!(#ty),
    }
}

fn pass(ty: &Type, variable: TokenStream) -> TokenStream {
    if matches!(ty, Type::Reference(_)) { quote!(&#variable) } else { variable }
}

/// Makes an error in generated tokens underline the user's, without changing what their names mean.
fn at(place: &impl Spanned, tokens: TokenStream) -> TokenStream {
    let relocate = |mut token: proc_macro2::TokenTree| {
        token.set_span(token.span().located_at(place.span()));
        token
    };
    tokens.into_iter().map(relocate).collect()
}
