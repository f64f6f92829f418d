//! Works out which classes are generated for components, and what each unfolds. It needs names and no types, and comes
//! before any expression is checked, since an `override component` changes the type of one.
//!
//! A class's settings are a flat list of lines, each with its whole path. A line that leads into a component gives that
//! component a placement which extends the inherited one. An override has to extend another class instead, so it takes
//! every earlier line over again. Lines that lead nowhere are passed over here, and reported by `settings`.

use std::sync::Arc;

use bpvm_bytecode::limits::{COMPONENT_NESTING, COMPONENTS};
use bpvm_bytecode::{Annotations, FoldRule, Name, Origin, SymbolKind};
use hashbrown::DefaultHashBuilder;
use indexmap::IndexMap;

use super::settings::{Line, LineKind};
use super::{Declarer, error, spell_cycle};
use crate::model::{ClassId, Definition, Head, Holder, Placement, PlacementId, Settings, VariableId};
use crate::{Code, with_stack};

/// The most earlier names that a placement gets from the `@was` of its component and of all that hold it.
const MOST_OLD_NAMES: usize = 256;

#[derive(Default)]
pub(super) struct Composer<'a> {
    pub lines: Vec<Line<'a>>,
    /// Each holder after its parent and its components, with the lines that apply to it.
    pub composed: Vec<(Holder, Vec<Applied>)>,
    /// For each placement: all the lines that lead into it, those of the placements that it replaces first.
    histories: Vec<Vec<Applied>>,
    /// The classes that are being composed, each with the line of the component that it waits for.
    waiting: Vec<(ClassId, Option<usize>)>,
}

/// A line, as seen from a holder that is `depth` names along its path.
#[derive(Clone, Copy)]
pub(super) struct Applied {
    pub line: usize,
    pub depth: usize,
}

impl<'a> Declarer<'a, '_> {
    pub(super) fn compose_classes(&mut self) {
        for class in self.model.class_order.clone() {
            self.compose(class);
        }
    }

    /// The rest of a line's path.
    pub(super) fn path_of(&self, applied: Applied) -> &'a [bpvm_grammar::ast::Name<'a>] {
        &self.composer.lines[applied.line].path[applied.depth..]
    }

    pub(super) fn property_named(&self, holder: Holder, name: &str) -> Option<VariableId> {
        match self.model.member(Definition::Class(self.model.class_of(holder)), name)? {
            Definition::Variable(id) if self.model[id].static_owner.is_none() => Some(id),
            _ => None,
        }
    }

    /// Composes a class after its parent and the classes of its components.
    fn compose(&mut self, class: ClassId) {
        let holder = Holder::Class(class);
        if self.model.contents.contains_key(&holder) {
            return;
        }
        if let Some(start) = self.composer.waiting.iter().position(|&(other, _)| other == class) {
            return self.refuse_containment(start);
        }
        let lines = self.read_lines(class);
        let parent = self.model[class].parent.map(|parent| (parent, None));
        let placed = lines.clone().filter_map(|line| match self.composer.lines[line].kind {
            LineKind::Component { class, .. } => Some((class?.0, Some(line))),
            _ => None,
        });
        for (needed, line) in parent.into_iter().chain(placed).collect::<Vec<_>>() {
            self.composer.waiting.push((class, line));
            with_stack(|| self.compose(needed));
            self.composer.waiting.pop();
        }
        // A parent that is still waiting for a component of this class has been reported.
        let inherited = self.model[class].parent.map(|parent| self.model.contents.get(&Holder::Class(parent)));
        self.model[class].is_incomplete |= matches!(inherited, Some(None));
        self.apply(holder, lines.map(|line| Applied { line, depth: 0 }).collect());
        self.check_component_limits(class);
    }

    fn apply(&mut self, holder: Holder, lines: Vec<Applied>) {
        let inherited = self.model.parent_of(holder).and_then(|parent| self.model.contents.get(&parent));
        let mut contents = inherited.cloned().unwrap_or_default();
        let mut inner: IndexMap<VariableId, Vec<Applied>, DefaultHashBuilder> = IndexMap::default();
        let mut unfolded: IndexMap<VariableId, FoldRule, DefaultHashBuilder> = IndexMap::default();
        for &applied in &lines {
            let Some(name) = self.path_of(applied).first() else { continue };
            let Some(property) = self.property_named(holder, name.text) else { continue };
            let flags = self.model[property].flags;
            let rule = match self.composer.lines[applied.line].kind {
                _ if flags.component => {
                    inner.entry(property).or_default().push(Applied { depth: applied.depth + 1, ..applied });
                    continue;
                }
                LineKind::Dynamic(_) if flags.fold => FoldRule::Dynamic,
                LineKind::Connect(_) if flags.fold && flags.pin => FoldRule::ConnectedPin,
                _ => continue,
            };
            if contents.unfolded.get(&property).is_none_or(|&old| old != rule && old != FoldRule::Dynamic) {
                Arc::make_mut(&mut contents).unfolded.insert(property, rule);
                unfolded.insert(property, rule);
            }
        }
        // Declarations decide the order of components, and a line may name one before it is declared.
        inner.sort_unstable_by_key(|property, _| property.0);
        let mut components = Vec::new();
        for (property, lines) in inner {
            let Some(placed) = with_stack(|| self.place(holder, property, contents.components.get(&property), lines))
            else {
                continue;
            };
            let size = |placed| self.model.contents[&Holder::Placement(placed)].count.saturating_add(1);
            let own = Arc::make_mut(&mut contents);
            let replaced = own.components.insert(property, placed).map_or(0, size);
            own.count = own.count.saturating_sub(replaced).saturating_add(size(placed));
            own.levels = own.levels.max(self.model.contents[&Holder::Placement(placed)].levels + 1);
            components.push((property, placed));
        }
        *self.model.settings_mut(holder) =
            Settings { unfolded: unfolded.into_iter().collect(), components, ..Settings::default() };
        self.model.contents.insert(holder, contents);
        self.composer.composed.push((holder, lines));
    }

    /// Generates the class of a component that these lines declare or change.
    fn place(
        &mut self,
        holder: Holder,
        property: VariableId,
        inherited: Option<&PlacementId>,
        lines: Vec<Applied>,
    ) -> Option<PlacementId> {
        let former = inherited.map(|&placed| self.model[placed].class);
        let named = lines.iter().rev().find_map(|&applied| match self.composer.lines[applied.line].kind {
            LineKind::Component { class, .. } if self.path_of(applied).is_empty() => class.filter(|&(class, _)| {
                self.model.contents.contains_key(&Holder::Class(class))
                    && former.is_none_or(|former| class != former && self.model.descends(class, former))
            }),
            _ => None,
        });
        let earlier = inherited.map_or(&[][..], |placed| &self.composer.histories[placed.0 as usize]);
        let history = [earlier, &lines].concat();
        let ((class, ty), parent, applied) = match named {
            Some(named) => (named, Holder::Class(named.0), history.clone()),
            None => ((former?, self.model[*inherited?].ty), Holder::Placement(*inherited?), lines),
        };
        let (id, head) = (PlacementId(self.model.placements.len() as u32), self.placement_head(holder, property));
        self.model.placements.push(Placement {
            head,
            class,
            ty,
            outer: holder,
            property,
            parent,
            settings: Settings::default(),
        });
        self.composer.histories.push(history);
        self.apply(Holder::Placement(id), applied);
        Some(id)
    }

    /// `Hero.walk`, which is renamed whenever `Hero` or `walk` is.
    fn placement_head(&self, holder: Holder, property: VariableId) -> Head {
        let (outer, own) = (self.model.holder_head(holder), &self.model[property].head);
        let names = |head: &Head| [std::slice::from_ref(&head.name), &head.annotations.was].concat();
        let (outer_names, own_names) = (names(outer), names(own));
        let paths =
            outer_names.iter().flat_map(|outer| own_names.iter().map(move |own| Name::from(format!("{outer}.{own}"))));
        let symbol = outer.symbol().child(SymbolKind::Placement, own.name.clone());
        let annotations = Annotations { was: paths.skip(1).take(MOST_OLD_NAMES).collect(), ..own.annotations.clone() };
        Head::new(symbol.name.clone(), Origin::Script, annotations).with_symbol(symbol)
    }

    fn refuse_containment(&mut self, start: usize) {
        let cycle = &self.composer.waiting[start..];
        let Some(line) = cycle.iter().rev().find_map(|&(_, line)| line) else { return };
        let names: Vec<&str> = cycle.iter().map(|&(class, _)| &*self.model[class].head.name).collect();
        let message = format!("`{}` contains itself as a component, in the cycle {}", names[0], spell_cycle(&names));
        let refusal = error(Code::Cycle, self.composer.lines[line].span(), message);
        self.report.add(refusal.help("a component is created with its owner: use a `var` for one that may be `none`"));
    }

    /// Reports only the first class that passes a limit, and not those that hold or extend it.
    fn check_component_limits(&mut self, class: ClassId) {
        let passed = |holder: Holder| {
            let contents = self.model.contents.get(&holder)?;
            let count = (contents.count > COMPONENTS).then(|| format!("{COMPONENTS} components in one object"));
            count.or_else(|| {
                (contents.levels > COMPONENT_NESTING).then(|| format!("{COMPONENT_NESTING} nested components"))
            })
        };
        let (holder, head) = (Holder::Class(class), &self.model[class].head);
        let Some(limit) = passed(holder) else { return };
        let held = self.model.placements_in(holder).map(|(_, placed)| Holder::Class(self.model[placed].class));
        if held.chain(self.model.parent_of(holder)).all(|other| passed(other).is_none()) {
            let message = format!("`{}` is past the limit of {limit}", head.name);
            self.report.add(error(Code::Limit, head.span().unwrap_or_default(), message));
        }
    }
}
