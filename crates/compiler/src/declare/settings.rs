//! The `default`, `dynamic`, `connect` and `component` lines of a class. Each is checked once, in the class where it
//! is written, and its result then goes to every holder that `placements` applied it to.

use std::ops::Range;

use bpvm_bytecode::{Constant, DefaultOverride, FileId, Name, Span};
use bpvm_grammar::ast::{self, MemberKind, ModifierKind};
use hashbrown::HashMap;

use super::connections::Connections;
use super::{Declarer, error};
use crate::check::BodyChecker;
use crate::model::{ClassId, Definition, Holder, VariableId};
use crate::report::locate;
use crate::types::{Ty, TyKind};
use crate::{Code, with_stack};

/// A line in a class or in the settings of a component.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub class: ClassId,
    pub file: FileId,
    /// From the class: the components whose settings it stands in, then what is written.
    pub path: &'a [ast::Name<'a>],
    /// Where in the path the written part begins.
    written: usize,
    pub kind: LineKind<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum LineKind<'a> {
    Default(&'a ast::Expr<'a>),
    Dynamic(Option<&'a ast::Expr<'a>>),
    Connect(&'a ast::Expr<'a>),
    /// It has no class if that was refused.
    Component {
        class: Option<ClassId>,
        name: ast::Name<'a>,
        is_override: bool,
    },
}

/// Where a line's path leads: past all the components in it, to a property and perhaps on to its fields.
struct Target<'a> {
    holder: Holder,
    property: VariableId,
    fields: &'a [ast::Name<'a>],
}

impl Line<'_> {
    pub fn span(&self) -> Span {
        locate(self.file, self.path[self.written].span.to(self.path[self.path.len() - 1].span))
    }

    fn spelled(&self) -> String {
        self.path.iter().map(|name| name.text).collect::<Vec<_>>().join(".")
    }
}

impl<'a> Declarer<'a, '_> {
    /// Adds a class's lines to the list, and gives their positions.
    pub(super) fn read_lines(&mut self, class: ClassId) -> Range<usize> {
        let first = self.composer.lines.len();
        if let Some(&(file, written)) = self.pending.classes.get(&class) {
            self.file = file;
            written.members.iter().for_each(|member| self.read_line(class, &[], member));
        }
        first..self.composer.lines.len()
    }

    pub(super) fn check_settings(&mut self) {
        let (mut values, mut seen, mut connections) = (HashMap::new(), HashMap::new(), Connections::default());
        for (position, line) in self.composer.lines.clone().into_iter().enumerate() {
            self.file = line.file;
            let target = self.follow(line);
            if target.is_some() {
                self.check_once(line, &mut seen);
            }
            match line.kind {
                LineKind::Default(value) => {
                    values.extend(self.check_default(line, target, value).map(|it| (position, it)))
                }
                LineKind::Dynamic(value) => {
                    let target = target.filter(|target| self.check_unfolded(line, target));
                    values.extend(
                        value.and_then(|value| self.check_default(line, target, value)).map(|it| (position, it)),
                    );
                }
                LineKind::Connect(value) => {
                    let pin = target.filter(|target| self.check_connected(line, target)).map(|target| target.property);
                    self.check_connection(&mut connections, position, pin, value);
                }
                LineKind::Component { class: Some(class), name, is_override: true } => {
                    if let Some(target) = target {
                        self.check_component_override(line, &target, class, name);
                    }
                }
                LineKind::Component { .. } => {}
            }
        }
        for (holder, lines) in std::mem::take(&mut self.composer.composed) {
            for &applied in &lines {
                let path = self.path_of(applied);
                let property = path.first().and_then(|name| self.property_named(holder, name.text));
                if let Some(value) = values.get(&applied.line).cloned()
                    && property.is_some_and(|property| !self.model[property].flags.component)
                {
                    let path = path.iter().map(|name| Name::from(name.text)).collect();
                    self.model.settings_mut(holder).defaults.push(DefaultOverride { path, value });
                }
            }
            self.generate_update_pins(&mut connections, holder, &lines);
        }
    }

    /// A checker for the names and expressions in a line.
    fn checker_of(&mut self, line: Line<'a>) -> BodyChecker<'a, '_> {
        self.checker_in(Some(Definition::Class(line.class)))
    }

    fn read_line(&mut self, class: ClassId, outer: &[ast::Name<'a>], member: &ast::Member<'a>) {
        let is_override = member.header.modifier(ModifierKind::Override).is_some();
        let (written, kind, keyword) = match member.kind {
            MemberKind::Default { path, value } => (path, LineKind::Default(value), "`default`"),
            MemberKind::Dynamic { path, value } => (path, LineKind::Dynamic(value), "`dynamic`"),
            MemberKind::Connect { path, value } => (path, LineKind::Connect(value), "`connect`"),
            MemberKind::Component { name, class: placed, .. } if is_override || outer.is_empty() => {
                let ast::TypeKind::Named(placed, []) = placed.kind else {
                    self.checker().not_built(placed.span);
                    return;
                };
                let placed_class =
                    if is_override { self.checker().named_class(placed) } else { self.declared_class(placed) };
                let kind = LineKind::Component { class: placed_class, name: placed, is_override };
                (std::slice::from_ref(name), kind, "`override component`")
            }
            _ if outer.is_empty() => return,
            _ => {
                let message =
                    "a component's settings are `default`, `dynamic`, `connect` and `override component` lines";
                let refusal = error(Code::Component, self.span(member.span), message);
                return self.report.add(refusal.help("declare new members in a class that extends the component's"));
            }
        };
        if !matches!(kind, LineKind::Component { .. }) {
            self.refuse_header(&member.header, keyword);
        } else if is_override {
            let others = member.header.modifiers.iter().filter(|modifier| modifier.kind != ModifierKind::Override);
            let modifiers = self.arena.alloc_slice_copy(&others.copied().collect::<Vec<_>>());
            self.refuse_header(&ast::Header { modifiers, ..member.header }, keyword);
        }
        let path = self.arena.alloc_slice_copy(&[outer, written].concat());
        self.composer.lines.push(Line { class, file: self.file, path, written: outer.len(), kind });
        if let MemberKind::Component { settings: Some(settings), .. } = member.kind {
            settings.iter().for_each(|setting| with_stack(|| self.read_line(class, path, setting)));
        }
    }

    /// The class of a new component. A name that is not a class was reported with the component's property.
    fn declared_class(&mut self, name: ast::Name<'a>) -> Option<ClassId> {
        let &Definition::Class(class) = self.model.names.get(name.text)? else { return None };
        if self.model.component_root.is_some_and(|root| self.model.descends(class, root)) {
            return Some(class);
        }
        if !self.model[class].is_incomplete {
            let message = format!("`{}` cannot be a component, because it does not extend `Component`", name.text);
            let refusal = error(Code::Component, self.span(name.span), message);
            self.report.add(refusal.help("a `var` can refer to an object of any class"));
        }
        None
    }

    fn follow(&mut self, line: Line<'a>) -> Option<Target<'a>> {
        let mut holder = Holder::Class(line.class);
        for (position, name) in line.path.iter().enumerate() {
            let (span, fields) = (self.span(name.span), &line.path[position + 1..]);
            let class = Definition::Class(self.model.class_of(holder));
            let is_declaration = matches!(line.kind, LineKind::Component { is_override: false, .. });
            let property = if position < line.written || is_declaration {
                self.property_named(holder, name.text).filter(|&id| self.model[id].flags.component)?
            } else if let Definition::Variable(id) = self.checker_of(line).find_member(class, name.text, span)? {
                id
            } else {
                let message = format!("`{}` is a method, not a property", name.text);
                self.report.add(error(Code::Default, span, message));
                return None;
            };
            if self.checker().refuses_event(property, span) {
                return None;
            }
            if fields.is_empty() || !self.model[property].flags.component {
                return Some(Target { holder, property, fields });
            }
            holder = Holder::Placement(self.model.placement_in(holder, property)?);
        }
        None
    }

    /// Refuses a second line that does the same to the same path.
    fn check_once(&mut self, line: Line<'a>, seen: &mut HashMap<(ClassId, String), Span>) {
        let path = line.spelled();
        let (default, dynamic) =
            (format!("the default of `{path}` is changed"), format!("`{path}` is marked `dynamic`"));
        let deeds = match line.kind {
            LineKind::Default(_) => vec![default],
            LineKind::Dynamic(value) => [dynamic].into_iter().chain(value.map(|_| default)).collect(),
            LineKind::Connect(_) => vec![format!("`{path}` is connected")],
            LineKind::Component { is_override: true, .. } => vec![format!("`{path}` is overridden")],
            LineKind::Component { .. } => return,
        };
        for deed in deeds {
            if let Some(first) = seen.insert((line.class, deed.clone()), line.span()) {
                let twice = error(Code::Default, line.span(), format!("{deed} twice"));
                return self.report.add(twice.also(first, "first changed here"));
            }
        }
    }

    fn check_default(
        &mut self,
        line: Line<'a>,
        target: Option<Target<'a>>,
        value: &'a ast::Expr<'a>,
    ) -> Option<Constant> {
        let ty = target.and_then(|target| self.default_type(line, &target)).unwrap_or(Ty::ERROR);
        let mut checker = self.checker_of(line);
        let value = checker.check(value, ty);
        checker.constant(value)
    }

    /// The type of what a `default` line's path leads to.
    fn default_type(&mut self, line: Line<'a>, target: &Target<'a>) -> Option<Ty> {
        let (property, span) = (&self.model[target.property], line.span());
        let name = &property.head.name;
        if property.flags.component {
            let refusal = error(Code::Default, span, format!("`{name}` is a component, so it has no default"));
            self.report.add(refusal.help(format!("name one of its properties after `{name}.`")));
            return None;
        }
        if self.is_own(target) {
            let own =
                error(Code::Default, span, format!("`default` is for inherited properties, and `{name}` is not one"));
            self.report.add(own.also_declared(property.head.span(), "give it its default here"));
        }
        let mut ty = property.ty;
        for step in target.fields {
            let span = self.span(step.span);
            if !matches!(self.model.types[ty], TyKind::Struct(_) | TyKind::Vec2 | TyKind::Vec3 | TyKind::Error) {
                let message =
                    format!("`default` reaches only into components, structs and vectors, not into {}", self.show(ty));
                self.report.add(error(Code::Default, span, message));
                return None;
            }
            ty = self.checker_of(line).field(ty, step.text, span)?.1;
        }
        Some(ty)
    }

    fn check_unfolded(&mut self, line: Line<'a>, target: &Target<'a>) -> bool {
        let property = &self.model[target.property];
        let name = &property.head.name;
        let (message, note) = if !property.flags.fold {
            (format!("`dynamic` is for `@fold` properties, and `{name}` is not one"), "declared here")
        } else if self.is_own(target) {
            (format!("`dynamic` is for inherited properties, and `{name}` is not one"), "remove `@fold` here instead")
        } else if !target.fields.is_empty() {
            (format!("`dynamic` applies to the whole of `{name}`, not to a field"), "declared here")
        } else {
            return true;
        };
        self.report.add(error(Code::Component, line.span(), message).also_declared(property.head.span(), note));
        false
    }

    fn check_connected(&mut self, line: Line<'a>, target: &Target<'a>) -> bool {
        let property = &self.model[target.property];
        let name = &property.head.name;
        let (message, help) = if !property.flags.pin {
            (format!("`{name}` is not a pin, so it cannot be connected"), "only a `@pin` property can be")
        } else if target.holder == Holder::Class(line.class) {
            (
                format!("`connect` is for the pins of components, and `{name}` is this class's own"),
                "its owner connects it",
            )
        } else if !target.fields.is_empty() {
            (format!("`connect` applies to the whole of the pin `{name}`, not to a field"), "build the whole value")
        } else if property.flags.read_only {
            (format!("`{name}` is read-only"), "only its host can set it")
        } else {
            return true;
        };
        let refusal = error(Code::Component, line.span(), message).also_declared(property.head.span(), "declared here");
        self.report.add(refusal.help(help));
        false
    }

    fn check_component_override(
        &mut self,
        line: Line<'a>,
        target: &Target<'a>,
        class: ClassId,
        written: ast::Name<'a>,
    ) {
        let property = &self.model[target.property];
        let name = &property.head.name;
        let inherited =
            self.model.parent_of(target.holder).and_then(|parent| self.model.placement_in(parent, target.property));
        let (span, message) = match inherited.map(|placed| self.model[placed].class) {
            _ if !property.flags.component => {
                (line.span(), format!("`{name}` is not a component, so it cannot be overridden"))
            }
            _ if self.is_own(target) => {
                (line.span(), format!("`override` is for inherited components, and `{name}` is not one"))
            }
            Some(former) if !self.model.descends(class, former) && !self.model[class].is_incomplete => {
                let former = &self.model[former].head.name;
                let message = format!(
                    "an override of `{name}` must be `{former}` or a descendant, and `{}` is not",
                    written.text
                );
                (self.span(written.span), message)
            }
            _ => return,
        };
        self.report.add(error(Code::Override, span, message).also_declared(property.head.span(), "declared here"));
    }

    /// Whether the class that a line stands in declares its property.
    fn is_own(&self, target: &Target<'a>) -> bool {
        let declarer = self.model.declarer(Definition::Variable(target.property));
        matches!(target.holder, Holder::Class(class) if declarer == Some(Definition::Class(class)))
    }
}
