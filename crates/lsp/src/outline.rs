//! The declarations of a file as a tree, and of the workspace as a list. Both need only the syntax.

use bpvm_grammar::ast::{
    Binding, Field, Header, Item, ItemKind, Member, MemberKind, Members, ModifierKind, Name, Variant,
};
use bpvm_grammar::{Bump, Span, parse_file};
use gen_lsp_types::{BaseSymbolInformation, DocumentSymbol, DocumentSymbolResponse, SymbolInformation, SymbolKind};

use crate::client::Client;
use crate::document::Document;
use crate::workspace::Workspace;

/// A declaration as it is written.
pub struct Declared<'a> {
    pub name: Name<'a>,
    pub header: Header<'a>,
    kind: SymbolKind,
    span: Span,
    pub children: Vec<Declared<'a>>,
}

pub fn document_symbols(client: Client, document: &Document) -> DocumentSymbolResponse {
    let arena = Bump::new();
    let outermost = declarations(&arena, &document.text);
    if client.has_nested_symbols {
        return Vec::from_iter(outermost.iter().map(|declared| declared.symbol(document))).into();
    }
    let mut symbols = Vec::new();
    for declared in &outermost {
        declared.flatten(document, None, &mut symbols);
    }
    symbols.into()
}

/// The declarations whose names hold the query's letters in order, in any case.
pub fn workspace_symbols(workspace: &Workspace, query: &str) -> Vec<SymbolInformation> {
    let matches = |name: &str| {
        let mut letters = name.chars().flat_map(char::to_lowercase);
        query.chars().flat_map(char::to_lowercase).all(|wanted| letters.any(|letter| letter == wanted))
    };
    let mut symbols = Vec::new();
    for document in workspace.files().into_iter().filter_map(|key| workspace.read(key).ok()) {
        let arena = Bump::new();
        let outermost = declarations(&arena, &document.text);
        let items = outermost.iter().flat_map(|outer| {
            let in_module = outer.children.iter().filter(|_| outer.is_module());
            in_module.map(|item| (item, Some(outer.name.text))).chain([(outer, None)])
        });
        for (item, module) in items {
            let members =
                item.children.iter().filter(|_| !item.is_module()).map(|member| (member, Some(item.name.text)));
            for (declared, container) in members.chain([(item, module)]).filter(|(found, _)| matches(found.name.text)) {
                let about = BaseSymbolInformation::new(
                    declared.name.text.into(),
                    declared.kind,
                    None,
                    container.map(String::from),
                );
                symbols.push(SymbolInformation::new(None, document.location(declared.name.span.range()), about));
            }
        }
    }
    symbols
}

/// The module, the top-level declaration, the member or the field of a variant whose name starts at `offset`.
pub fn declared_at<'a>(arena: &'a Bump, text: &'a str, offset: u32) -> Option<Declared<'a>> {
    let mut pending = declarations(arena, text);
    while let Some(declared) = pending.pop() {
        if declared.name.span.start == offset {
            return Some(declared);
        }
        pending.extend(declared.children);
    }
    None
}

impl Declared<'_> {
    /// Where its attributes, its modifiers or else its keyword start.
    pub fn start(&self) -> usize {
        self.span.start as usize
    }

    /// Whether a running program or a save can hold anything under its name.
    pub fn has_state(&self) -> bool {
        self.kind != SymbolKind::Constant
    }

    pub fn is_module(&self) -> bool {
        self.kind == SymbolKind::Module
    }

    /// Lists it and all that it holds, each with the name of what it is in.
    fn flatten(&self, document: &Document, container: Option<&str>, symbols: &mut Vec<SymbolInformation>) {
        let about = BaseSymbolInformation::new(self.name.text.into(), self.kind, None, container.map(String::from));
        symbols.push(SymbolInformation::new(None, document.location(self.span.range()), about));
        for child in &self.children {
            child.flatten(document, Some(self.name.text), symbols);
        }
    }

    fn symbol(&self, document: &Document) -> DocumentSymbol {
        let children = self.children.iter().map(|child| child.symbol(document)).collect();
        let (whole, name) = (document.range(self.span.range()), document.range(self.name.span.range()));
        DocumentSymbol::new(self.name.text.into(), None, self.kind, None, None, whole, name, Some(children))
    }
}

fn declarations<'a>(arena: &'a Bump, text: &'a str) -> Vec<Declared<'a>> {
    let mut outermost: Vec<Declared> = Vec::new();
    for written in parse_file(arena, text).tree {
        // The items of a module follow its head.
        match outermost.last_mut().filter(|_| written.module.is_some()) {
            Some(module) => module.children.extend(item(written)),
            None => outermost.extend(item(written)),
        }
    }
    outermost
}

fn item<'a>(item: &Item<'a>) -> Option<Declared<'a>> {
    let members = |members: Members<'a>| members.iter().filter_map(|line| member(line)).collect::<Vec<_>>();
    let (kind, children) = match item.kind {
        ItemKind::Import(..) | ItemKind::Extension(_) => return None,
        ItemKind::Module(module) => {
            let (name, span) = (module.name, module.extent);
            return Some(Declared { name, header: item.header, kind: SymbolKind::Module, span, children: Vec::new() });
        }
        ItemKind::Class(class) => (SymbolKind::Class, members(class.members)),
        ItemKind::Struct(structure) => (SymbolKind::Struct, members(structure.members)),
        ItemKind::Interface(_, lines) => (SymbolKind::Interface, members(lines)),
        ItemKind::Function(_) => (SymbolKind::Function, Vec::new()),
        ItemKind::Variable(variable) if variable.binding == Binding::Const => (SymbolKind::Constant, Vec::new()),
        ItemKind::Variable(_) => (SymbolKind::Variable, Vec::new()),
        ItemKind::Enum(written) => {
            let variants = written.variants.iter().map(|written| variant(written));
            (SymbolKind::Enum, variants.chain(members(written.members)).collect())
        }
    };
    Some(Declared { name: item.name()?, header: item.header, kind, span: item.span, children })
}

fn variant<'a>(variant: &Variant<'a>) -> Declared<'a> {
    let children: Vec<Declared> = variant.fields.iter().map(|written| field(written)).collect();
    let Variant { name, header, .. } = *variant;
    let span = first_span(header, name).to(children.last().map_or(name.span, |last| last.span));
    Declared { name, header, kind: SymbolKind::EnumMember, span, children }
}

fn field<'a>(&Field { header, name, ty, default }: &Field<'a>) -> Declared<'a> {
    let span = first_span(header, name).to(default.map_or(ty.span, |value| value.span));
    Declared { name, header, kind: SymbolKind::Field, span, children: Vec::new() }
}

/// Where a declaration that has no keyword starts.
fn first_span(header: Header, name: Name) -> Span {
    header.attributes.first().map_or(name.span, |first| first.span)
}

fn member<'a>(member: &Member<'a>) -> Option<Declared<'a>> {
    let is_static = member.header.modifier(ModifierKind::Static).is_some();
    let (name, kind) = match member.kind {
        MemberKind::Variable(variable) if variable.binding == Binding::Const => (variable.name, SymbolKind::Constant),
        MemberKind::Variable(variable) if is_static => (variable.name, SymbolKind::Variable),
        MemberKind::Function(function) if is_static => (function.name, SymbolKind::Function),
        MemberKind::Variable(variable) => (variable.name, SymbolKind::Property),
        MemberKind::Function(function) => (function.name, SymbolKind::Method),
        MemberKind::Component { name, .. } => (*name, SymbolKind::Object),
        MemberKind::Event { name, .. } => (*name, SymbolKind::Event),
        MemberKind::Default { .. } | MemberKind::Dynamic { .. } | MemberKind::Connect { .. } => return None,
    };
    Some(Declared { name, header: member.header, kind, span: member.span, children: Vec::new() })
}
