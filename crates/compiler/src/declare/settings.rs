//! The `default`, `dynamic`, `connect` and `component` lines of a class. Each is checked once, in the class where it
//! is written, and its result then goes to every holder that `placements` applied it to.

use std::ops::Range;

use bpvm_bytecode::{Constant, DefaultOverride, FileId, Name, Span};
use bpvm_grammar::ast::{self, MemberKind, ModifierKind};
use hashbrown::HashMap;

use super::connections::Connections;
use super::{Declarer, error};
use crate::check::BodyChecker;
use crate::model::{ClassId, Definition, Holder, PlacementId, VariableId};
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
        class: Option<(ClassId, Ty)>,
        /// Where the class is written.
        span: Span,
        is_override: bool,
    },
}

/// Where a line's path leads: past all the components in it, to a property and perhaps on to its fields.
struct Target<'a> {
    holder: Holder,
    /// That of the holder's objects, as the line's class sees it.
    ty: Ty,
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
                    let pin = target.filter(|target| self.check_connected(line, target));
                    let pin = pin.map(|target| (target.property, self.property_type(&target)));
                    self.check_connection(&mut connections, position, pin, value);
                }
                LineKind::Component { class: Some((_, ty)), span, is_override } if let Some(target) = target => {
                    if is_override {
                        self.check_component_override(line, &target, ty, span);
                    }
                    self.check_component_owner(&target, ty, span);
                }
                LineKind::Component { .. } => {}
            }
        }
        for (holder, lines) in std::mem::take(&mut self.composer.composed) {
            for &applied in &lines {
                let path = self.path_of(applied);
                let property = path.first().and_then(|name| self.property_named(holder, name.text));
                if let Some(value) = values.get(&applied.line).cloned()
                    && let Some(property) = property.filter(|&property| !self.model[property].flags.component)
                {
                    let fields = path[1..].iter().map(|name| Name::from(name.text));
                    let path = std::iter::once(self.model[property].head.member_name()).chain(fields).collect();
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
                let span = self.span(placed.span);
                let placed = if is_override {
                    self.overriding_class(class, placed)
                } else {
                    self.declared_class(class, *name, span)
                };
                let kind = LineKind::Component { class: placed, span, is_override };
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
    fn declared_class(&mut self, owner: ClassId, name: ast::Name<'a>, span: Span) -> Option<(ClassId, Ty)> {
        let model = &self.model;
        let properties = &model[owner].properties;
        let position = properties.partition_point(|&id| model[id].head.span() < Some(self.span(name.span)));
        let ty = model[*properties.get(position)?].ty;
        let TyKind::Object(class) = model.types[ty] else { return None };
        if model.component_root.is_some_and(|root| model.descends(class, root)) {
            return Some((class, ty));
        }
        if !model[class].is_incomplete {
            let message = format!("{} cannot be a component, because it does not extend `Component`", self.show(ty));
            let refusal = error(Code::Component, span, message);
            self.report.add(refusal.help("a `var` can refer to an object of any class"));
        }
        None
    }

    /// The line may be applied again in a class that places this one, which knows nothing of its type parameters.
    fn overriding_class(&mut self, owner: ClassId, written: &ast::Type<'a>) -> Option<(ClassId, Ty)> {
        let (class, ty) = self.checker_in(Some(Definition::Class(owner))).written_class(written)?;
        if self.model.types.has_parameters(ty) {
            let message = "the class in an `override component` cannot depend on a type parameter";
            self.report.add(error(Code::Component, self.span(written.span), message));
            return None;
        }
        Some((class, ty))
    }

    fn property_type(&self, target: &Target<'a>) -> Ty {
        self.model.member_type(target.ty, self.model[target.property].ty)
    }

    /// The type of a component that is declared with a type, and that a placement may have given a descendant of it.
    fn placed_type(&self, declared: Ty, placed: PlacementId) -> Ty {
        let placed = &self.model[placed];
        if self.model.types[declared] == TyKind::Object(placed.class) { declared } else { placed.ty }
    }

    /// Refuses a `Component<T>` in a class that is no `T`.
    fn check_component_owner(&mut self, target: &Target<'a>, component: Ty, span: Span) {
        let Some(wanted) = self.model.owner_type_of_component(component) else { return };
        if !self.model.converts(target.ty, wanted) {
            let (component, wanted, found) = (self.show(component), self.show(wanted), self.show(target.ty));
            let message = format!("{component} needs an owner that is a {wanted}, and {found} is not one");
            self.report.add(error(Code::Component, span, message));
        }
    }

    fn follow(&mut self, line: Line<'a>) -> Option<Target<'a>> {
        let (mut holder, mut ty) = (Holder::Class(line.class), self.model.own_type(Definition::Class(line.class))?);
        for (position, name) in line.path.iter().enumerate() {
            let (span, fields) = (self.span(name.span), &line.path[position + 1..]);
            let class = Definition::Class(self.model.class_of(holder));
            let is_declaration = matches!(line.kind, LineKind::Component { is_override: false, .. });
            let property = if position < line.written || is_declaration {
                self.property_named(holder, name.text).filter(|&id| self.model[id].flags.component)?
            } else {
                match self.checker_of(line).find_member(class, name.text, span)? {
                    Definition::Variable(id) if self.model[id].static_owner.is_none() => id,
                    member => {
                        let message = format!("`{}` is {}, not a property", name.text, self.model.describe(member));
                        self.report.add(error(Code::Default, span, message));
                        return None;
                    }
                }
            };
            if self.checker().refuses_unstored(property, span) {
                return None;
            }
            if fields.is_empty() || !self.model[property].flags.component {
                return Some(Target { holder, ty, property, fields });
            }
            let placed = self.model.placement_in(holder, property)?;
            ty = self.placed_type(self.model.member_type(ty, self.model[property].ty), placed);
            holder = Holder::Placement(placed);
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
        let (value, maker) =
            checker.at_site(crate::check::Site::Line(line.class, line.path), |checker| checker.constant(value));
        self.makers.extend(maker);
        value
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
        if property.initializer.is_some() && !target.fields.is_empty() {
            let refusal = error(Code::Default, span, format!("`{name}` is computed, so a field of it has no default"));
            self.report.add(refusal.help(format!("give the whole of `{name}` a default")));
        }
        let mut ty = self.property_type(target);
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

    fn check_component_override(&mut self, line: Line<'a>, target: &Target<'a>, ty: Ty, written: Span) {
        let property = &self.model[target.property];
        let name = &property.head.name;
        let inherited =
            self.model.parent_of(target.holder).and_then(|parent| self.model.placement_in(parent, target.property));
        let (span, message) = match inherited.map(|placed| self.placed_type(self.property_type(target), placed)) {
            _ if !property.flags.component => {
                (line.span(), format!("`{name}` is not a component, so it cannot be overridden"))
            }
            _ if self.is_own(target) => {
                (line.span(), format!("`override` is for inherited components, and `{name}` is not one"))
            }
            Some(former) if !self.model.converts(ty, former) => {
                let (former, found) = (self.show(former), self.show(ty));
                (written, format!("an override of `{name}` must be {former} or a descendant, and {found} is not"))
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
