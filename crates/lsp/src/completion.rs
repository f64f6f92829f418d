//! What may be written at the cursor. The tokens before it say which kind of word is wanted, and the checker says
//! which words of that kind are in sight. The editor narrows the list by what has been typed.

use bpvm_compiler::index::{CURSOR, Entity, Subject, attribute_names, visible_members};
use bpvm_compiler::model::{Definition, FunctionId, Model, VariableKind};
use bpvm_grammar::token::TokenKind;
use gen_lsp_types::{CompletionItem, CompletionItemKind, CompletionList, CompletionResponse};

use crate::analysis::Analysis;
use crate::cursor::{Context, Cursor, OpenCall};
use crate::question::Reply;
use crate::signature::signatures;
use crate::workspace::Target;

const DECLARATIONS: &str = "import module private class abstract struct enum interface fn async const extend let var";
const MEMBERS: &str = "var fn const override private static abstract async mut default dynamic connect component event";
const SETTINGS: &str = "default dynamic connect";
const STATEMENTS: &str =
    "let var const if else while for match return break continue await async defer race new self super";
const OPERANDS: &str = "true false none new self super await async match";
const PATTERNS: &str = "_ none true false";
const BOUNDS: &str = "Key Ordered";
const OPERATORS: &str = "as is in";

/// The most names that come with their details. Describing thousands at each keystroke would take longer than all else.
const DESCRIBED_NAMES: usize = 300;

#[derive(Default)]
struct Offer {
    items: Vec<CompletionItem>,
    /// It depends on what has been typed of the word, so the editor has to ask again as that changes.
    is_narrowed: bool,
}

impl From<Vec<CompletionItem>> for Offer {
    fn from(items: Vec<CompletionItem>) -> Self {
        Self { items, is_narrowed: false }
    }
}

pub fn complete(target: &Target) -> Option<CompletionResponse> {
    use TokenKind::{At, Class, Const, Dot, Enum, Equal, Fn, For, Interface, Let, Override, QuestionDot, Struct, Var};
    let cursor = &Cursor::new(target)?;
    let here = cursor.here();
    let (start, context, last) = (cursor.statement_start(here), cursor.context(here), cursor.before(here, 1));
    let is_setting = matches!(context, Context::Members | Context::Settings(_))
        && matches!(cursor.before(start + 1, 1), Some(TokenKind::Default | TokenKind::Dynamic | TokenKind::Connect))
        && cursor.kinds(start, here).all(|kind| kind != Equal);
    let is_override = context == Context::Members && cursor.kinds(start, here).any(|kind| kind == Override);

    let Offer { mut items, is_narrowed } = match last {
        Some(At) => attribute_names().map(|name| word(name, CompletionItemKind::Keyword)).collect::<Vec<_>>().into(),
        _ if is_setting => setting(cursor, start, context),
        Some(Dot) if let Some(module) = module_in_type(cursor, start, context) => {
            names(cursor, cursor.ask(&format!("([] as [{module}.{CURSOR}])")), |_, entity| entity.is_type())
        }
        Some(Dot | QuestionDot) => names(cursor, cursor.ask_about_word(), |_, _| true),
        Some(Override | Fn) if is_override => overrides(cursor, last == Some(Fn)).into(),
        // A new name is the user's to choose.
        Some(Class | Const | Enum | Fn | For | Interface | Let | Struct | Var) => return None,
        _ if cursor.opener(here).is_some_and(|open| cursor.before(open, 1) == Some(Let)) => return None,
        Some(TokenKind::Module) if context == Context::Declarations && start + 1 == here => return None,
        _ if let Some(open) = cursor.list_opener(here) => in_list(cursor, start, open)?,
        _ if wants_type(cursor, start, here, context) => types(cursor, start),
        _ if let Context::Arms(brace) = context => arm(cursor, start, brace),
        _ if context == Context::Statements => expression(cursor, start),
        _ if is_in_value(cursor, start) => expression(cursor, start),
        _ if cursor.outer_kinds(start, here).any(|kind| kind == Class) && context == Context::Declarations => {
            keywords("extends implements").into()
        }
        _ if cursor.opener(here) >= Some(start) && cursor.before(start + 1, 1) == Some(At) => {
            names(cursor, cursor.ask(CURSOR), |_, _| true)
        }
        _ if cursor.opener(here) >= Some(start) => return None,
        _ => keywords(match context {
            Context::Declarations => DECLARATIONS,
            Context::Members => MEMBERS,
            Context::Settings(_) => SETTINGS,
            _ => return None,
        })
        .into(),
    };
    // Editors sort by label unless told otherwise, and the nearest names should come first.
    for (position, item) in items.iter_mut().enumerate() {
        item.sort_text = Some(format!("{position:05}"));
    }
    Some(if is_narrowed {
        CompletionList { is_incomplete: true, items, ..Default::default() }.into()
    } else {
        items.into()
    })
}

/// Whether the cursor is in the initializer of a declaration, or in the default of a parameter or a field.
fn is_in_value(cursor: &Cursor, start: usize) -> bool {
    let here = cursor.here();
    let has_equal = |end| {
        cursor.outer_kinds(start, end).take_while(|&kind| kind != TokenKind::Comma).any(|kind| kind == TokenKind::Equal)
    };
    has_equal(here) || cursor.openers(here).take_while(|&open| open >= start).any(has_equal)
}

/// The name before the dot at the cursor, if that stands in a type. It can only be that of a module there.
fn module_in_type<'p>(cursor: &Cursor<'p>, start: usize, context: Context) -> Option<&'p str> {
    let name = cursor.here().checked_sub(2).filter(|&name| name >= start && cursor.kind(name).is_name())?;
    (cursor.list_opener(name).is_some() || wants_type(cursor, start, name, context)).then(|| cursor.word(name))
}

/// Whether a type begins at the token `here`.
fn wants_type(cursor: &Cursor, start: usize, here: usize, context: Context) -> bool {
    use TokenKind::*;
    let statement = || cursor.kinds(start, here);
    let is_in_body = matches!(context, Context::Statements | Context::Arms(_));
    let declares = !is_in_body || matches!(statement().next(), Some(Let | Var | Const));
    let mut brackets = cursor.openers(here).take_while(|&open| open >= start);
    let is_in_function_type = brackets.any(|open| cursor.kind(open) == LeftParen && cursor.before(open, 1) == Some(Fn));
    match statement().rev().find(|kind| !matches!(kind, LeftBracket | LeftParen)) {
        _ if is_in_function_type => true,
        Some(As | Is | Arrow) => true,
        Some(Extends | Implements | Comma) if statement().any(|kind| matches!(kind, Extends | Implements)) => {
            context == Context::Declarations
        }
        Some(Colon) => declares && !is_in_value(cursor, start),
        _ => false,
    }
}

/// Among a closure's parameters, type parameters or type arguments, which begin at the token `open`.
fn in_list(cursor: &Cursor, start: usize, open: usize) -> Option<Offer> {
    use TokenKind::*;
    let declares_types =
        cursor.kind(open) == Less && matches!(cursor.before(open, 2), Some(Class | Enum | Fn | Struct));
    let is_in_brackets = cursor.opener(cursor.here()) > Some(open);
    let mut entry = cursor.outer_kinds(open, cursor.here()).take_while(|&kind| kind != Comma);
    let is_new_name =
        (declares_types || cursor.kind(open) == Pipe) && !is_in_brackets && entry.all(|kind| kind != Colon);
    if is_new_name {
        return Option::None;
    }
    if !declares_types {
        return Some(types(cursor, start));
    }
    let can_be_bound = |_: &Model, entity: &Entity| {
        matches!(entity.definition(), Some(Definition::Class(_) | Definition::Interface(_)))
            || matches!(entity, Entity::Module(_))
    };
    let mut offer = names(cursor, cursor.ask(CURSOR), can_be_bound);
    offer.items.splice(..0, keywords(BOUNDS));
    Some(offer)
}

/// The declaration that starts at the token `start` may not parse yet, so its type parameters are read from its tokens.
fn types(cursor: &Cursor, start: usize) -> Offer {
    use TokenKind::*;
    let is_type_parameter = |&index: &usize| {
        cursor.kind(index).is_name()
            && matches!(cursor.before(index, 1), Some(Less | Comma))
            && cursor
                .list_opener(index)
                .is_some_and(|open| matches!(cursor.before(open, 2), Some(Class | Enum | Fn | Struct)))
    };
    let own = (start..cursor.here()).filter(is_type_parameter);
    let mut offer =
        names(cursor, cursor.ask(CURSOR), |_, entity| entity.is_type() || matches!(entity, Entity::Module(_)));
    offer.items.splice(..0, own.map(|index| word(cursor.word(index), CompletionItemKind::TypeParameter)));
    offer
}

/// In the arm of a `match` whose arms begin at the token `brace`.
fn arm(cursor: &Cursor, start: usize, brace: usize) -> Offer {
    let here = cursor.here();
    if cursor.opens_race(brace) && cursor.arm_so_far(brace, here).next().is_none() {
        return keywords("await let").into();
    }
    if cursor.opens_race(brace)
        || cursor.arm_so_far(brace, here).any(|kind| matches!(kind, TokenKind::If | TokenKind::FatArrow))
    {
        return expression(cursor, start);
    }
    // A pattern may give a field any name, and the field's own is the likely one.
    if let Some(call) = cursor.call() {
        let fields = signatures(cursor, &call).into_iter().flat_map(|signature| signature.parameters);
        let name = fields.skip(call.position).find_map(|field| field.name);
        let own = name.map(|name| word(&name, CompletionItemKind::Variable));
        return own.into_iter().chain(keywords("_")).collect::<Vec<_>>().into();
    }
    if start < here && cursor.kind(here - 1).ends_operand() {
        return keywords("if").into();
    }
    let may_begin_pattern = |model: &Model, entity: &Entity| {
        let is_constant = entity.variable(model).is_some_and(|it| matches!(it.kind, VariableKind::Const { .. }));
        is_constant || entity.is_type() || matches!(entity, Entity::LocalConst(_) | Entity::Module(_))
    };
    let mut offer = names(cursor, cursor.ask_about_word(), may_begin_pattern);
    offer.items.extend(keywords(PATTERNS));
    offer
}

fn expression(cursor: &Cursor, start: usize) -> Offer {
    use TokenKind::*;
    let here = cursor.here();
    let (last, has) = (cursor.before(here, 1), |wanted| cursor.outer_kinds(start, here).any(|kind| kind == wanted));
    if start < here && last.is_some_and(TokenKind::ends_operand) {
        let mut items = keywords(OPERATORS);
        match cursor.kind(start) {
            For if has(DotDot) || has(DotDotEqual) => items.extend(keywords("by")),
            Let | Var if has(Equal) => items.extend(keywords("else")),
            _ => {}
        }
        return items.into();
    }
    // The second variable of a loop is a new name.
    if has(For) && !has(In) {
        return Offer::default();
    }
    let starts_argument =
        |call: &OpenCall| cursor.opener(here) == Some(call.open) && matches!(last, Some(LeftParen | Comma));
    let call = cursor.call().filter(starts_argument);
    let labels = call.as_ref().map(|call| labels(cursor, call)).unwrap_or_default();
    if call.is_some_and(|call| call.needs_names) {
        return labels.into();
    }
    let mut offer = names(cursor, cursor.ask_about_word(), |_, _| true);
    offer.items.extend(labels);
    offer.items.extend(keywords(if start == here { STATEMENTS } else { OPERANDS }));
    offer
}

/// The names that a call's arguments may have.
fn labels(cursor: &Cursor, call: &OpenCall) -> Vec<CompletionItem> {
    let signature = signatures(cursor, call).into_iter().next();
    let parameters = signature.into_iter().flat_map(|signature| signature.parameters);
    let labels = parameters.filter_map(|parameter| {
        let name = parameter.name?;
        let label = word(&format!("{name}:"), CompletionItemKind::Property);
        Some(CompletionItem { insert_text: Some(format!("{name}: ")), detail: Some(parameter.code), ..label })
    });
    labels.collect()
}

/// The next step in the path of a `default`, `dynamic` or `connect` line.
fn setting(cursor: &Cursor, start: usize, context: Context) -> Offer {
    let mut path = String::from("self.");
    if let Context::Settings(line) = context {
        let colon = line + cursor.kinds(line, start).take_while(|&kind| kind != TokenKind::Colon).count();
        path = format!("self.{}.", cursor.text(colon - 1, colon));
    }
    path += cursor.text(start + 1, cursor.here());
    let keyword = cursor.before(start + 1, 1);
    let applies = |model: &Model, entity: &Entity| match (entity.variable(model), keyword) {
        (Some(property), _) if property.flags.component => true,
        (Some(property), Some(TokenKind::Dynamic)) => property.flags.fold,
        (Some(property), Some(TokenKind::Connect)) => property.flags.pin,
        (Some(property), _) => property.event.is_none(),
        (None, _) => matches!(entity, Entity::BuiltIn(..)),
    };
    let reply = path.trim_end().strip_suffix('.').and_then(|receiver| cursor.ask(&format!("{receiver}.{CURSOR}")));
    names(cursor, reply, applies)
}

/// The inherited methods that may be overridden, each written out with its signature. The abstract ones come first.
fn overrides(cursor: &Cursor, has_keyword: bool) -> Vec<CompletionItem> {
    let Some((analysis, answer)) = cursor.ask(&format!("super.{CURSOR}")) else { return Vec::new() };
    let (model, Some(Subject::Value(parent))) = (analysis.model(), answer.subject) else { return Vec::new() };
    let is_free = |&id: &FunctionId| {
        let nearest = answer.owner.and_then(|owner| model.member(owner, &model[id].head.name));
        let can_be_overridden =
            model[id].is_overridable && model[id].receiver.is_some() && model.own_generics(id).is_empty();
        can_be_overridden && nearest == Some(Definition::Function(id))
    };
    let inherited = model.owner_of(parent).into_iter().flat_map(|parent| visible_members(model, parent, answer.owner));
    let mut methods: Vec<FunctionId> =
        inherited.filter_map(|it| Entity::Declared(it).function()).filter(is_free).collect();
    methods.sort_by_key(|&id| !model[id].is_abstract);
    let keyword = |id: FunctionId| match (has_keyword, model[id].is_async) {
        (true, _) => "",
        (false, true) => "async fn ",
        (false, false) => "fn ",
    };
    let bindings = model.bindings_of(parent);
    let written_out = |id: FunctionId| CompletionItem {
        insert_text: Some(format!("{}{}", keyword(id), analysis.function_signature(id, &bindings).code())),
        ..item(&analysis, &Entity::Member(Definition::Function(id), parent))
    };
    methods.into_iter().map(written_out).collect()
}

/// A long list is narrowed to the names that have the typed letters in order, as the editor would do.
fn names(cursor: &Cursor, reply: Reply, keep: impl Fn(&Model, &Entity) -> bool) -> Offer {
    let Some((analysis, answer)) = reply else { return Offer::default() };
    let model = analysis.model();
    let mut candidates: Vec<&Entity> = answer.candidates.iter().filter(|entity| keep(model, entity)).collect();
    let is_narrowed = candidates.len() > DESCRIBED_NAMES;
    if is_narrowed {
        candidates.retain(|entity| has_letters(entity.name(model), cursor.typed_word()));
    }
    let (nearest, rest) = candidates.split_at(candidates.len().min(DESCRIBED_NAMES));
    let rest = rest.iter().map(|entity| word(entity.name(model), analysis.kind(entity)));
    Offer { items: nearest.iter().map(|entity| item(&analysis, entity)).chain(rest).collect(), is_narrowed }
}

fn has_letters(name: &str, typed: &str) -> bool {
    let mut letters = name.chars().flat_map(char::to_lowercase);
    typed.chars().flat_map(char::to_lowercase).all(|wanted| letters.any(|letter| letter == wanted))
}

fn item(analysis: &Analysis, entity: &Entity) -> CompletionItem {
    let description = analysis.describe(entity);
    CompletionItem {
        detail: description.code.lines().last().map(String::from),
        documentation: description.doc.map(|doc| analysis.client().completion.documentation(doc)),
        ..word(entity.name(analysis.model()), analysis.kind(entity))
    }
}

fn keywords(list: &str) -> Vec<CompletionItem> {
    list.split(' ').map(|keyword| word(keyword, CompletionItemKind::Keyword)).collect()
}

fn word(label: &str, kind: CompletionItemKind) -> CompletionItem {
    CompletionItem { label: label.into(), kind: Some(kind), ..CompletionItem::default() }
}
