//! The code that is made from declarations: initializers, and methods such as `update_pins`.
//!
//! It has no origin, since one `update_pins` may have lines from several files. So its spans count from the start of the first
//! file, and are moved when an edit to a body moves the text.

use std::sync::Arc;

use bpvm_bytecode::{Bytecode, ConstDef, Constant, FileId, RelativeSpan, Span, Symbol, SymbolKind};
use hashbrown::HashMap;
use self_cell::self_cell;

use crate::Files;
use crate::codegen::{self, BodyCode, Need, Unit};
use crate::declare::Generated;
use crate::model::{Bindings, Definition, Model};
use crate::syntax::Shift;
use crate::tree::{Arena, ConstantMaker};
use crate::types::{Ty, TyKind};

pub(super) type Shifts = HashMap<FileId, Shift>;

/// What the trees borrow from.
pub(super) struct Syntax {
    pub files: Files,
    pub arena: Arena,
}

type TreeList<'a> = (Vec<Generated<'a>>, Vec<ConstantMaker<'a>>);

self_cell!(
    pub(super) struct Trees {
        owner: Syntax,
        #[covariant]
        dependent: TreeList,
    }
);

#[derive(Default)]
pub(super) struct GeneratedCode {
    /// By the symbol of the function or the global.
    code: HashMap<Symbol, (BodyCode, Vec<Need>)>,
    /// What is always in the program, in order, each with what it is the code of.
    pub fixed: Vec<(Symbol, Definition)>,
    /// Those that are declared in its closures, and the instances that they need.
    pub constants: Vec<ConstDef>,
    pub constant_needs: Vec<Need>,
    /// The functions in the declarations' constant expressions. What they need is among the `constant_needs`.
    pub of_constants: BodyCode,
    /// They are kept only if some are of generic classes, whose instances a later edit to a body may ask for.
    trees: Option<(Trees, HashMap<Span, Constant>)>,
    /// The positions of those, by their root class.
    on_demand: HashMap<Definition, Vec<usize>>,
}

impl GeneratedCode {
    pub fn new(model: &Model, trees: Trees, initializers: HashMap<Span, Constant>) -> Self {
        let (bindings, (generated, makers)) = (Bindings::default(), trees.borrow_dependent());
        let (of_constants, mut needs) =
            Unit::new(model, &bindings, Span::default(), &initializers).compile_makers(makers);
        let constants = codegen::local_constants(model, &trees.borrow_owner().arena, &mut needs);
        let mut all =
            Self { constants, of_constants, constant_needs: needs.0.into_keys().collect(), ..Self::default() };
        for (position, tree) in generated.iter().enumerate() {
            let class = tree.holder.map(|holder| model.root_class(holder));
            if let Some(class) = class.map(Definition::Class).filter(|&class| model.is_on_demand(class)) {
                all.on_demand.entry(class).or_default().push(position);
                continue;
            }
            let root = class.map_or(Ty::VOID, |class| model.intern(TyKind::Object(class)));
            let symbol = symbol(model, tree, root);
            all.code.insert(symbol.clone(), compile(model, tree, &symbol, root, &initializers));
            all.fixed.push((symbol, tree.of));
        }
        all.trees = (!all.on_demand.is_empty()).then_some((trees, initializers));
        all
    }

    pub fn get(&self, symbol: &Symbol) -> Option<&BodyCode> {
        self.code.get(symbol).map(|(code, _)| code)
    }

    pub fn needs(&self, symbol: &Symbol) -> &[Need] {
        self.code.get(symbol).map_or(&[], |(_, needs)| needs)
    }

    /// Makes the code of an instance of a class and of its components, and gives the symbols of that. `files` are the present ones.
    pub fn instantiate(&mut self, model: &Model, class: Definition, ty: Ty, files: &Files) -> Vec<Symbol> {
        let (Some((trees, initializers)), Some(positions)) = (&self.trees, self.on_demand.get(&class)) else {
            return Vec::new();
        };
        let mut symbols = Vec::new();
        for tree in positions.iter().map(|&position| &trees.borrow_dependent().0[position]) {
            let symbol = symbol(model, tree, ty);
            if !self.code.contains_key(&symbol) {
                let (mut code, needs) = compile(model, tree, &symbol, ty, initializers);
                move_code(&mut code, &shifts_between(&trees.borrow_owner().files, files).unwrap_or_default());
                self.code.insert(symbol.clone(), (code, needs));
            }
            symbols.push(symbol);
        }
        symbols
    }

    /// Forgets code whose instance has been refused.
    pub fn forget(&mut self, symbols: &[Symbol]) {
        for symbol in symbols {
            self.code.remove(symbol);
        }
    }

    pub fn move_spans(&mut self, shifts: &Shifts) {
        for (code, _) in self.code.values_mut() {
            move_code(code, shifts);
        }
        move_code(&mut self.of_constants, shifts);
        for span in self.constants.iter_mut().filter_map(|constant| constant.annotations.span.as_mut()) {
            *span = moved(*span, shifts);
        }
    }
}

/// How the text has moved in each file that has changed, if they differ only inside bodies.
pub(super) fn shifts_between(old: &Files, new: &Files) -> Option<Shifts> {
    let changed = new.with_declarations().filter(|&file| !Arc::ptr_eq(old.parsed(file), new.parsed(file)));
    changed.map(|file| Some((file, old.parsed(file).shift_to(new.parsed(file))?))).collect()
}

pub(super) fn moved(span: Span, shifts: &Shifts) -> Span {
    match shifts.get(&span.file) {
        Some(shift) => Span { start: shift.apply(span.start), end: shift.apply(span.end), ..span },
        None => span,
    }
}

fn symbol(model: &Model, tree: &Generated<'_>, root: Ty) -> Symbol {
    let head = model.head(tree.of);
    match tree.holder {
        Some(holder) => model.holder_symbol(root, holder).child(SymbolKind::Declared, head.member_name()),
        None => head.symbol(),
    }
}

fn compile(
    model: &Model,
    tree: &Generated<'_>,
    symbol: &Symbol,
    root: Ty,
    initializers: &HashMap<Span, Constant>,
) -> (BodyCode, Vec<Need>) {
    let function = match tree.of {
        Definition::Function(id) => &model[id],
        Definition::Variable(id) => &model[id].initializing_function(),
        _ => unreachable!("only functions and globals have code"),
    };
    let bindings =
        tree.holder.map_or_else(Bindings::default, |holder| model.bindings_of(model.holder_type(root, holder)));
    let (code, needs) = Unit::new(model, &bindings, Span::default(), initializers).compile(symbol, function, tree.body);
    (code, needs.0.into_keys().collect())
}

fn move_code(code: &mut BodyCode, shifts: &Shifts) {
    move_bytecode(&mut code.bytecode, shifts);
    for function in code.functions.iter_mut().chain(&mut code.constant_makers) {
        function.annotations.span = function.annotations.span.map(|span| moved(span, shifts));
        if let Some(bytecode) = &mut function.code {
            move_bytecode(bytecode, shifts);
        }
    }
}

/// Code that has not moved stays the very same, so that a reload passes over it.
fn move_bytecode(code: &mut Arc<Bytecode>, shifts: &Shifts) {
    let moved = |span: RelativeSpan| moved(span.at(Span::default()), shifts).relative_to(Span::default());
    if code.sites.iter().any(|site| moved(site.span) != site.span || moved(site.subject) != site.subject) {
        for span in Arc::make_mut(code).spans_mut() {
            *span = moved(*span);
        }
    }
}
