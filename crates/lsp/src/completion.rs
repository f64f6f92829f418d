//! What may be written at the cursor. The tokens before it say which kind of word is wanted, and the checker says
//! which words of that kind are in sight. The editor narrows the list by what has been typed.

use bpvm_compiler::index::{Entity, attribute_names};
use bpvm_compiler::model::{Definition, FunctionId, Model};
use bpvm_grammar::token::TokenKind;
use gen_lsp_types::{CompletionItem, CompletionItemKind, CompletionList, CompletionResponse};

use crate::analysis::Analysis;
use crate::cursor::{Context, Cursor, OpenCall};
use crate::describe::markdown;
use crate::signature::signatures;
use crate::workspace::Target;

const DECLARATIONS: &str = "import class struct enum interface fn async const let var";
const MEMBERS: &str = "var fn override private async mut default dynamic connect component event";
const SETTINGS: &str = "default dynamic connect";
const STATEMENTS: &str = "let var const if else while for match return break continue await async new self super";
const OPERANDS: &str = "true false none new self super await async";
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
    use TokenKind::{At, Class, Const, Dot, Enum, Equal, Fn, For, Interface, Let, Override, Struct, Var};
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
        Some(Dot) => names(cursor, Some(cursor.text(cursor.operand_start(here - 1), here - 1)), |_, _| true),
        Some(Override | Fn) if is_override => overrides(cursor, last == Some(Fn)).into(),
        // A new name is the user's to choose.
        Some(Class | Const | Enum | Fn | For | Interface | Let | Struct | Var) => return None,
        _ if wants_type(cursor, start, context) => names(cursor, None, |_, entity| entity.is_type()),
        _ if context == Context::Statements || matches!(context, Context::Arms(_)) => expression(cursor, start),
        _ if cursor.kinds(start, here).any(|kind| kind == Equal) => expression(cursor, start),
        _ if cursor.kinds(start, here).any(|kind| kind == Class) => keywords("extends implements").into(),
        _ if cursor.opener(here) >= Some(start) && cursor.before(start + 1, 1) == Some(At) => {
            names(cursor, None, |_, _| true)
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

fn wants_type(cursor: &Cursor, start: usize, context: Context) -> bool {
    use TokenKind::*;
    let here = cursor.here();
    let statement = || cursor.kinds(start, here);
    let declares = context != Context::Statements || matches!(statement().next(), Some(Let | Var | Const));
    // Each parameter has a type and may have a value, so only the last one counts.
    let part = || statement().rev().take_while(|&kind| kind != Comma);
    let is_annotation = declares && part().any(|kind| kind == Colon) && part().all(|kind| kind != Equal);
    let in_value = statement().take_while(|&kind| kind != Fn).any(|kind| kind == Equal);
    match statement().rev().find(|&kind| kind != LeftBracket) {
        Some(As | Is | Arrow) => true,
        Some(Extends | Implements | Comma) if statement().any(|kind| matches!(kind, Extends | Implements)) => {
            context == Context::Declarations
        }
        Some(Less) => cursor.before(here, 2) == Some(Class),
        Some(Colon) => is_annotation && !in_value,
        _ => false,
    }
}

fn expression(cursor: &Cursor, start: usize) -> Offer {
    let here = cursor.here();
    let last = cursor.before(here, 1);
    if start < here && last.is_some_and(TokenKind::ends_operand) {
        return keywords(OPERATORS).into();
    }
    let call = cursor
        .call()
        .filter(|call| call.name.is_none() && matches!(last, Some(TokenKind::LeftParen | TokenKind::Comma)));
    let labels = call.as_ref().map(|call| labels(cursor, call)).unwrap_or_default();
    if call.is_some_and(|call| call.is_new) {
        return labels.into();
    }
    let mut offer = names(cursor, None, |_, _| true);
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
    let applies = |model: &Model, entity: &Entity| match (entity, keyword) {
        (&Entity::Declared(Definition::Variable(id)), _) if model[id].flags.component => true,
        (&Entity::Declared(Definition::Variable(id)), Some(TokenKind::Dynamic)) => model[id].flags.fold,
        (&Entity::Declared(Definition::Variable(id)), Some(TokenKind::Connect)) => model[id].flags.pin,
        (&Entity::Declared(Definition::Variable(id)), _) => model[id].event.is_none(),
        _ => matches!(entity, Entity::BuiltIn(..)),
    };
    path.trim_end().strip_suffix('.').map(|receiver| names(cursor, Some(receiver), applies)).unwrap_or_default()
}

/// The inherited methods that may be overridden, each written out with its signature.
fn overrides(cursor: &Cursor, has_keyword: bool) -> Vec<CompletionItem> {
    let Some((analysis, answer)) = cursor.ask(Some("super")) else { return Vec::new() };
    let methods = answer.candidates.iter().filter_map(|entity| Some((entity, entity.function()?)));
    let free = methods.filter(|&(_, id)| {
        let nearest = answer.owner.and_then(|owner| analysis.model().member(owner, &analysis.model()[id].head.name));
        analysis.model()[id].is_overridable && nearest == Some(Definition::Function(id))
    });
    let keyword = |id: FunctionId| match (has_keyword, analysis.model()[id].is_async) {
        (true, _) => "",
        (false, true) => "async fn ",
        (false, false) => "fn ",
    };
    free.map(|(entity, id)| CompletionItem {
        insert_text: Some(format!("{}{}", keyword(id), analysis.function_signature(id).code())),
        ..item(&analysis, entity)
    })
    .collect()
}

/// A long list is narrowed to the names that have the typed letters in order, as the editor would do.
fn names(cursor: &Cursor, receiver: Option<&str>, keep: impl Fn(&Model, &Entity) -> bool) -> Offer {
    let Some((analysis, answer)) = cursor.ask(receiver) else { return Offer::default() };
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
        documentation: description.doc.map(|doc| markdown(doc).into()),
        ..word(entity.name(analysis.model()), analysis.kind(entity))
    }
}

fn keywords(list: &str) -> Vec<CompletionItem> {
    list.split(' ').map(|keyword| word(keyword, CompletionItemKind::Keyword)).collect()
}

fn word(label: &str, kind: CompletionItemKind) -> CompletionItem {
    CompletionItem { label: label.into(), kind: Some(kind), ..CompletionItem::default() }
}
