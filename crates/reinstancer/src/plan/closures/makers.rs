//! The closures of one program, and the functions that make them.

use std::cell::RefCell;
use std::sync::Arc;

use bpvm_bytecode::{
    CaptureOutline, ClosureOrigin, ClosureOutline, ClosureSite, Function, MakerOutline, Name, Outline, Program, Symbol,
};
use hashbrown::HashMap;

use crate::plan::names::Member;

#[derive(Debug)]
pub(crate) struct Makers {
    program: Arc<Program>,
    closures: HashMap<Name, Arc<Function>>,
    /// The makers that are no closures themselves, by their class or struct and their name.
    outermost: HashMap<(Option<Name>, Member), Arc<Function>>,
    /// The same, by each earlier name in a `@was`.
    by_mark: HashMap<(Option<Name>, Member), Arc<Function>>,
    outlines: RefCell<HashMap<Symbol, Arc<MakerOutline>>>,
}

impl Makers {
    pub fn of(program: &Arc<Program>) -> Self {
        let (closures, outermost, by_mark, outlines) = Default::default();
        let mut makers = Self { program: program.clone(), closures, outermost, by_mark, outlines };
        for function in &program.functions {
            if function.closure.is_some() {
                makers.closures.insert(function.name().clone(), function.clone());
            } else {
                makers.add(function, &function.annotations.was, &[]);
            }
        }
        for global in &program.globals {
            if let Some(initializer) = global.initializer.code() {
                makers.add(initializer, &global.annotations.was, &[]);
            }
        }
        for def in &program.structs {
            for method in &def.methods {
                makers.add(method, &method.annotations.was, &def.annotations.was);
            }
        }
        for def in &program.classes {
            let initialized = def.properties.iter().filter_map(|it| Some((it.initializer.as_ref()?, &it.annotations)));
            let initialized: HashMap<_, _> = initialized.collect();
            for method in &def.methods {
                let annotations = initialized.get(method.name()).copied().unwrap_or(&method.annotations);
                makers.add(method, &annotations.was, &def.annotations.was);
            }
        }
        if !program.constant_makers.is_empty() {
            let marks = marks_of_owners(program);
            for maker in &program.constant_makers {
                let owner_marks = maker.symbol.owner.as_ref().and_then(|owner| marks.get(&owner.name));
                makers.add(maker, &maker.annotations.was, owner_marks.copied().unwrap_or_default());
            }
        }
        makers
    }

    fn add(&mut self, function: &Arc<Function>, marks: &[Name], owner_marks: &[Name]) {
        if sites(function).is_empty() {
            return;
        }
        let (owner, member) = key(&function.symbol);
        for owner in owner_marks.iter().cloned().map(Some).chain([owner.clone()]) {
            for name in marks.iter().chain([&member.name]) {
                let member = Member { name: name.clone(), ..member };
                self.by_mark.entry((owner.clone(), member)).or_insert_with(|| function.clone());
            }
        }
        self.outermost.insert((owner, member), function.clone());
    }

    /// The function of the closure that has this name.
    pub fn closure(&self, name: &str) -> Option<&Arc<Function>> {
        self.closures.get(name)
    }

    /// The function of the closure at a position among those of a maker.
    pub fn made_by(&self, maker: &Function, position: usize) -> &Arc<Function> {
        &self.closures[&sites(maker)[position].function.identifier]
    }

    /// The maker that has a symbol's names.
    pub fn named(&self, symbol: &Symbol) -> Option<&Arc<Function>> {
        let closure = symbol.owner.is_none().then(|| self.closures.get(&symbol.identifier));
        closure.flatten().or_else(|| self.outermost.get(&key(symbol)))
    }

    /// The maker that had a symbol's names, as a `@was` says.
    pub fn once_named(&self, symbol: &Symbol) -> Option<&Arc<Function>> {
        self.by_mark.get(&key(symbol))
    }

    /// The inputs of the REPL that make closures, in order.
    pub fn inputs(&self) -> impl Iterator<Item = &Arc<Function>> {
        let is_input = |function: &&Arc<Function>| function.symbol.is_repl_item() && function.closure.is_none();
        self.program.functions.iter().filter(is_input).filter(|input| !sites(input).is_empty())
    }

    /// The function that a closure is in, and that is no closure itself.
    pub fn outermost<'f>(&'f self, mut function: &'f Arc<Function>) -> &'f Arc<Function> {
        while let Some(maker) = function.closure.as_ref().and_then(|closure| self.named(&closure.maker)) {
            function = maker;
        }
        function
    }

    /// Whether a closure with this text is in a maker, at any depth.
    pub fn has_closure(&self, maker: &Function, text: &str) -> bool {
        !sites(maker).is_empty()
            && self.outline(maker).closures.iter().enumerate().any(|(position, closure)| {
                closure.text == text || self.has_closure(self.made_by(maker, position), text)
            })
    }

    /// Where a closure of this program stands.
    pub fn origin<'f>(&'f self, mut function: &'f Function) -> ClosureOrigin {
        let mut path = Vec::new();
        while let Some(closure) = &function.closure {
            let maker = self.named(&closure.maker).expect("a program has the maker of each of its closures");
            let position = sites(maker).iter().position(|site| site.function == function.symbol);
            path.push((self.outline(maker), position.expect("a maker lists its closures")));
            function = maker;
        }
        path.reverse();
        ClosureOrigin { function: function.symbol.clone(), path, was_removed: false }
    }

    pub fn outline(&self, maker: &Function) -> Arc<MakerOutline> {
        let mut outlines = self.outlines.borrow_mut();
        outlines.entry(maker.symbol.clone()).or_insert_with(|| Arc::new(self.describe(maker))).clone()
    }

    fn describe(&self, maker: &Function) -> MakerOutline {
        let mut body = Outline::of(maker, &self.program.sources);
        // What the maker has captured itself is declared further out, and is paired there.
        body.parameters.retain(|name| maker.captures().iter().all(|capture| capture.name != *name));
        let closure = |(position, site): (usize, &ClosureSite)| {
            let (function, text) = (self.made_by(maker, position), self.program.sources.text(maker.span(site.span)));
            let captures = function.captures().iter().map(|capture| CaptureOutline {
                name: capture.name.clone(),
                is_cell: capture.is_cell,
                statement: capture.statement.map(|statement| statement as usize),
            });
            ClosureOutline {
                statement: site.statement as usize,
                key: site.key.clone(),
                row: site.row.clone(),
                text: text.split_whitespace().collect::<Vec<_>>().join(" "),
                signature: function.signature().to_string(),
                uses_self: function.closure.as_ref().is_some_and(|closure| closure.uses_self),
                captures: captures.collect(),
            }
        };
        MakerOutline { body, closures: sites(maker).iter().enumerate().map(closure).collect() }
    }
}

/// The closures that a function makes itself.
pub(crate) fn sites(function: &Function) -> &[ClosureSite] {
    function.code.as_ref().map_or(&[], |code| &code.closures)
}

/// The `@was` of each declaration that a constant expression can be inside, by its name.
fn marks_of_owners(program: &Program) -> HashMap<&Name, &[Name]> {
    let owners = (program.classes.iter().map(|def| (&def.symbol, &def.annotations)))
        .chain(program.structs.iter().map(|def| (&def.symbol, &def.annotations)))
        .chain(program.enums.iter().map(|def| (&def.symbol, &def.annotations)))
        .chain(program.functions.iter().map(|def| (&def.symbol, &def.annotations)));
    owners.map(|(symbol, annotations)| (&symbol.name, &annotations.was[..])).collect()
}

fn key(symbol: &Symbol) -> (Option<Name>, Member) {
    (symbol.owner.as_ref().map(|owner| owner.name.clone()), Member::of(&symbol.identifier))
}
