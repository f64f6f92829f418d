//! `#[methods]`: each function of an `impl` block becomes one that scripts can call.
//!
//! A method of a class has one of two shapes. With `self`, it borrows its own part of the object, and may borrow its ancestors'
//! parts and lent state too, but it cannot reach the VM. With a context and a handle it can reach the VM, and borrows
//! nothing. That split is what keeps a Rust reference from living across a script call. Any other type's `self` is a copy.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{FnArg, GenericParam, ImplItem, ImplItemFn, ItemImpl, Pat, PatType, Result, ReturnType, Signature, Type};

use crate::attributes::{Options, error, is_ours, refuse_generics};

const GENERIC: &str = "a method cannot be generic, because scripts need one declaration of it";

/// The pieces of one function's glue.
#[derive(Default)]
struct Glue {
    /// Statements that declare the script's parameters.
    params: Vec<TokenStream>,
    /// Statements that convert the script's arguments.
    conversions: Vec<TokenStream>,
    /// What is borrowed for the call beside `self`: a variable and a kind of loan.
    loans: Vec<(TokenStream, TokenStream)>,
    arguments: Vec<TokenStream>,
    /// How many of the script's arguments have been taken, counting the receiver.
    taken: usize,
    has_context: bool,
}

/// How a function gets its receiver.
#[derive(Clone, Copy, PartialEq)]
enum Receiver {
    Static,
    /// `this`, beside a context.
    Handle,
    /// `&self` or `&mut self` with no context, which any type can have.
    Borrowed {
        is_mutable: bool,
    },
    /// `self` in a way that needs a copy.
    Copied {
        is_mutable: bool,
    },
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
    refuse_generics(&block.generics, "a type with methods")?;
    let functions = block.items.iter().filter_map(|item| match item {
        ImplItem::Fn(function) => Some(function),
        _ => None,
    });
    let methods =
        functions.map(|function| method(function, &block.self_ty).unwrap_or_else(syn::Error::into_compile_error));
    let owner = &block.self_ty;
    let check = quote_spanned!(owner.span()=> let _: <#owner as ::bpvm::internal::Owner>::Kind;);
    Ok(quote! {
        impl #owner {
            #[doc(hidden)]
            pub fn __bpvm_methods(members: &mut ::bpvm::internal::Members<'_>) {
                #check
                #(#methods)*
            }
        }
    })
}

fn method(function: &ImplItemFn, owner: &Type) -> Result<TokenStream> {
    let signature = &function.sig;
    let options =
        Options::parse(&function.attrs, "a method", &["overridable", "override", "operator", "name", "meta"])?;
    check_qualifiers(signature)?;
    let params = Vec::from_iter(signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(param) => Some(param),
        FnArg::Receiver(_) => None,
    }));
    let mut glue = Glue { has_context: params.first().is_some_and(|first| is_context(first)), ..Glue::default() };
    let (receiver, rest) = glue.add_receiver(signature, &params, owner)?;
    for param in rest {
        glue.add_param(param, receiver)?;
    }

    let (ident, arguments) = (&signature.ident, &glue.arguments);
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
    let (body, params) = (glue.body(receiver, &invoke), &glue.params);
    let kind = match (options.has("override"), options.has("overridable")) {
        (true, _) => quote!(Override),
        (false, true) => quote!(Overridable),
        (false, false) => quote!(Final),
    };
    let receiver = match receiver {
        Receiver::Static => quote!(None),
        Receiver::Borrowed { is_mutable: true } | Receiver::Copied { is_mutable: true } => quote!(Mutable),
        _ => quote!(Shared),
    };
    let operator = options.operator.as_ref().map_or_else(|| quote!(None), |symbol| quote!(Some(#symbol)));
    let (about, conditions) = (options.about(ident), function.attrs.iter().filter(|it| it.path().is_ident("cfg")));
    Ok(quote! {
        #(#conditions)*
        members.function::<#result, _>(
            #about,
            ::bpvm::internal::MemberOptions {
                kind: ::bpvm::internal::MethodKind::#kind,
                receiver: ::bpvm::internal::SelfKind::#receiver,
                operator: ::core::option::Option::#operator,
            },
            |params| { #(#params)* },
            |call| { #body },
        );
    })
}

impl Glue {
    /// Takes the receiver and the context, and gives the parameters that are left.
    fn add_receiver<'p>(
        &mut self,
        signature: &Signature,
        params: &'p [&'p PatType],
        owner: &Type,
    ) -> Result<(Receiver, &'p [&'p PatType])> {
        let (context, mut rest) = params.split_at(usize::from(self.has_context));
        let mut receiver = Receiver::Static;
        if let Some(FnArg::Receiver(own)) = signature.inputs.first() {
            let (is_reference, is_mutable) = match &own.kind {
                syn::ReceiverKind::Reference(_, _, mutability) => (true, mutability.is_some()),
                syn::ReceiverKind::Value => (false, false),
                _ => return Err(error(own, "a method takes `self`, `&self` or `&mut self`")),
            };
            if is_reference && !self.has_context {
                receiver = Receiver::Borrowed { is_mutable };
                self.arguments.push(quote!(borrowed));
            } else {
                receiver = Receiver::Copied { is_mutable };
                let copy = quote!(
                    <<Self as ::bpvm::internal::Owner>::Kind as ::bpvm::internal::CopiesReceiver<Self>>::copy_whole
                );
                let copy = at(own, copy);
                self.conversions.push(quote!(#[allow(unused_mut)] let mut copy = #copy(call)?;));
                self.arguments.push(if is_reference { quote!(&mut copy) } else { quote!(copy) });
            }
        }
        self.arguments.extend(context.iter().map(|context| at(&context.ty, quote!(call.context()))));
        if let [this, after @ ..] = rest
            && self.has_context
            && receiver == Receiver::Static
            && is_this(this, owner)
        {
            (receiver, rest) = (Receiver::Handle, after);
            self.conversions.push(quote!(let this = call.this::<Self>()?;));
            self.arguments.push(at(&this.ty, pass(&this.ty, quote!(this))));
        }
        self.taken = usize::from(receiver != Receiver::Static);
        Ok((receiver, rest))
    }

    fn add_param(&mut self, param: &PatType, receiver: Receiver) -> Result<()> {
        let options = Options::parse(&param.attrs, "a parameter", &["state", "base"])?;
        let ty = &*param.ty;
        match (&options.keys[..], ty) {
            ([], Type::ImplTrait(_)) => return Err(error(ty, GENERIC)),
            ([], _) if is_mutable_reference(ty) => {
                return Err(error(
                    ty,
                    "a script cannot pass `&mut`; mark lent state `#[bpvm(state)]` and an ancestor `#[bpvm(base)]`, \
                     and put a `cx: &mut Context` first",
                ));
            }
            ([], _) => {
                let name = match &*param.pat {
                    Pat::Ident(pattern) => pattern.ident.unraw().to_string(),
                    _ => format!("arg{}", self.params.len() + 1),
                };
                // An override often leaves a parameter unused, which is no reason for scripts to see an underscore.
                let name = name.strip_prefix('_').filter(|rest| rest.starts_with(char::is_alphabetic)).unwrap_or(&name);
                let (position, owned) = (self.taken, owned(ty));
                let variable = format_ident!("argument{position}");
                self.taken += 1;
                self.params.push(quote!(params.add::<#owned>(#name);));
                self.conversions.push(quote!(let #variable = call.argument::<#owned>(#position)?;));
                self.arguments.push(pass(ty, quote!(#variable)));
            }
            ([key], _) if self.has_context => {
                return Err(error(
                    key,
                    "a method with a context borrows through it: use `cx.state()` or `this.borrow_mut(cx)`",
                ));
            }
            ([key], _) if key == "base" && !matches!(receiver, Receiver::Borrowed { .. }) => {
                return Err(error(key, "only a method that takes `&self` or `&mut self` can borrow an ancestor"));
            }
            ([key], Type::Reference(reference)) => {
                let target = &reference.elem;
                let kind = if key == "state" { quote!(State<#target>) } else { quote!(Part<Self, #target>) };
                let variable = format_ident!("loan{}", self.loans.len()).into_token_stream();
                self.arguments.push(variable.clone());
                self.loans.push((variable, at(target, quote!(::bpvm::internal::#kind))));
            }
            ([key], _) => return Err(error(ty, format!("a `{key}` parameter is a reference"))),
            ([_, second, ..], _) => return Err(error(second, "a parameter is `state` or `base`, not both")),
        }
        Ok(())
    }

    /// The statements that make the call and give its result.
    fn body(&self, receiver: Receiver, invoke: &TokenStream) -> TokenStream {
        let nest = |(variables, kinds), (variable, kind): &(TokenStream, TokenStream)| {
            (quote!((#variable, #variables)), quote!((#kind, #kinds)))
        };
        let (variables, kinds) = self.loans.iter().rfold((quote!(()), quote!(())), nest);
        let own = quote!(<<Self as ::bpvm::internal::Owner>::Kind as ::bpvm::internal::Receiver<Self>>);
        let borrow = match receiver {
            Receiver::Borrowed { .. } => quote! {
                let mut copy = #own::copy(call)?;
                let (borrowed, #variables) = #own::borrow::<#kinds>(call, &mut copy)?;
            },
            _ if self.loans.is_empty() => TokenStream::new(),
            _ => quote!(let #variables = call.borrow::<#kinds>()?;),
        };
        let result = match receiver {
            Receiver::Borrowed { is_mutable: true } => {
                quote!(#own::changed(copy, ::bpvm::internal::into_result(result)?))
            }
            Receiver::Copied { is_mutable: true } => {
                quote!(::bpvm::internal::Changed(copy, ::bpvm::internal::into_result(result)?))
            }
            _ => quote!(result),
        };
        let conversions = &self.conversions;
        quote! {
            #(#conversions)*
            #borrow
            let result = #invoke;
            ::core::result::Result::Ok(#result)
        }
    }
}

/// A `&mut` that is not marked as anything else has to be the context.
fn is_context(param: &PatType) -> bool {
    is_mutable_reference(&param.ty) && !param.attrs.iter().any(is_ours)
}

/// Whether the parameter after a context is the receiver, and not the first of a static function. An alias can hide its type,
/// so its name counts too.
fn is_this(param: &PatType, owner: &Type) -> bool {
    let ty: String = param.ty.to_token_stream().to_string().split_whitespace().collect();
    let owner: String = owner.to_token_stream().to_string().split_whitespace().collect();
    let is_named_so = matches!(&*param.pat, Pat::Ident(pattern) if pattern.ident == "this" || pattern.ident == "_this");
    is_named_so || ty.ends_with("Handle<Self>") || ty.ends_with(&format!("Handle<{owner}>"))
}

fn check_qualifiers(signature: &Signature) -> Result<()> {
    if let Some(keyword) = &signature.asyncness {
        return Err(error(
            keyword,
            "a native method cannot be a Rust `async fn`; to have scripts await it, return a `bpvm::Pending`",
        ));
    }
    if let syn::Safety::Unsafe(keyword) = &signature.safety {
        return Err(error(keyword, "a native method cannot be `unsafe`, because any script can call it"));
    }
    match signature.generics.params.iter().find(|param| !matches!(param, GenericParam::Lifetime(_))) {
        Some(param) => Err(error(param, GENERIC)),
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
