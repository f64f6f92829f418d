//! Finds everywhere that a name is written with one meaning, in all the programs that share its declaration.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::mem::{Discriminant, discriminant};
use std::rc::Rc;

use bpvm_bytecode::{FileId, Name, Span};
use bpvm_compiler::index::Entity;
use bpvm_compiler::model::Definition;
use bpvm_compiler::tree::LocalKind;
use bpvm_compiler::{BodyVersion, Diagnostic};
use bpvm_grammar::lexer::is_name;
use gen_lsp_types::Location;

use crate::analysis::{Analysis, Overlay, Parsed, Use};
use crate::document::Document;
use crate::pruning::{Libraries, ROOT, ends_word};
use crate::workspace::{Key, Target, Workspace};

/// Where a name starts. Unlike a span, it means the same in every program that holds the file.
pub type Site = (Key, u32);

#[derive(Default)]
pub struct Occurrences {
    pub name: String,
    /// Declarations included.
    pub all: BTreeMap<Site, Rc<Document>>,
    pub declarations: BTreeSet<Site>,
    /// The roots of the programs that were searched, and the errors of those.
    pub roots: BTreeSet<Key>,
    pub errors: Vec<Diagnostic>,
    /// The host or the library declares it, or a method that it overrides.
    pub is_built_in: bool,
    /// No other file can name it, as it is a type parameter or a local other than a function's parameter.
    pub is_local: bool,
}

/// What a name means, in terms that are the same in every program.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Meaning {
    Script(Site),
    /// A module has no one declaration, and all those of a name are one.
    Module,
    /// A declaration of the host or the prelude, with the name of the type that has it, if any.
    Provided(Option<Name>),
    /// Two methods of the library may share a name, and their documentation tells them apart.
    BuiltIn(Discriminant<Entity>, Option<Name>),
}

struct Search<'s> {
    workspace: &'s Workspace,
    overlay: &'s Overlay,
    start: Site,
    found: Occurrences,
    /// Each place that has the name, whatever it means there.
    mentions: Vec<(Site, Rc<Document>, Meaning)>,
    /// The pairs of methods of which one overrides or implements the other.
    links: HashSet<(Meaning, Meaning)>,
    /// The meanings at the start, and all that must keep the same name.
    family: HashSet<Meaning>,
    /// A body that several programs have in common is searched once. Two files may have the same function, which is
    /// then one version, so the file counts too.
    searched: HashSet<(BodyVersion, *const Document)>,
    libraries: Libraries,
    /// The `module` lines that have the name.
    module_heads: BTreeSet<Site>,
    /// An error in a file that several programs have counts once.
    errors: HashSet<(Option<Site>, String)>,
}

impl Occurrences {
    /// Those of the name that a request is about.
    pub fn at(target: &Target) -> Result<Self, String> {
        // Tokens would not do, since an unclosed string above the cursor swallows them.
        let (text, offset) = (&target.document.text, target.offset as usize);
        let start = text[..offset].trim_end_matches(|character| !ends_word(character)).len();
        let name = text[start..].split(ends_word).next().unwrap_or_default();
        if !is_name(name) {
            return Ok(Self::default());
        }
        Self::find(target.workspace, name, (target.key.clone(), start as u32), &Overlay::new(), Vec::new())
    }

    /// Searches the programs of `roots`, and those that hold `start`. An override that is found in one of them may be
    /// in a file that leads to further programs. It fails if the editor cancels the request.
    pub fn find(
        workspace: &Workspace,
        name: &str,
        start: Site,
        overlay: &Overlay,
        mut roots: Vec<Key>,
    ) -> Result<Self, String> {
        roots.extend(workspace.roots(&start.0).iter().cloned());
        let found = Occurrences { name: name.into(), ..Occurrences::default() };
        let (mentions, links, family, searched, libraries, module_heads, errors) = Default::default();
        let mut search = Search {
            workspace,
            overlay,
            start,
            found,
            mentions,
            links,
            family,
            searched,
            libraries,
            module_heads,
            errors,
        };
        while !roots.is_empty() {
            for root in roots {
                workspace.check_cancellation()?;
                if search.found.roots.insert(root.clone()) {
                    search.add_program(&root);
                }
            }
            search.complete_family();
            roots = search.further_roots();
        }
        Ok(search.finish())
    }

    pub fn location(&self, site: &Site) -> Location {
        self.all[site].location(site.1 as usize..site.1 as usize + self.name.len())
    }
}

impl Search<'_> {
    fn add_program(&mut self, root: &str) {
        let mut parsed = Parsed::load(self.workspace, root, self.overlay);
        let is_pruned = self.libraries.prune(&mut parsed.files);
        let is_searched = |file: FileId| !is_pruned || file == ROOT;
        let mut analysis = Analysis::new(self.workspace, parsed, if is_pruned { Use::Once } else { Use::Spare });
        for error in analysis.check(is_searched).into_iter().filter(Diagnostic::is_error) {
            let span = error.span().filter(|span| !span.file.is_prelude());
            if self.errors.insert((span.map(|span| site(&analysis, span)), error.message.clone())) {
                self.found.errors.push(error);
            }
        }
        let (name, start_file) = (self.found.name.as_str(), analysis.file(&self.start.0));
        let index = analysis.index(|span, version| {
            // A library may use a name that each of its importers declares, so the start is looked at in all of them.
            let has_start = Some(span.file) == start_file && span.range().contains(&(self.start.1 as usize));
            let is_new =
                version.is_none_or(|version| self.searched.insert((version, Rc::as_ptr(analysis.document(span.file)))));
            is_searched(span.file) && (has_start || is_new && analysis.text(span).contains(name))
        });
        for (&span, entity) in index.mentions.iter().filter(|&(&span, _)| analysis.text(span) == name) {
            let (site, meaning) = (site(&analysis, span), meaning(&analysis, entity));
            if site == self.start {
                self.family.insert(meaning.clone());
                self.found.is_local = is_local(entity);
            }
            self.mentions.push((site, analysis.document(span.file).clone(), meaning));
        }

        let model = analysis.model();
        let heads = model.module(name).into_iter().flat_map(|module| &module.heads);
        self.module_heads.extend(heads.map(|&span| site(&analysis, span)));
        let declared = |definition| meaning(&analysis, &Entity::Declared(definition));
        for class in model.class_ids() {
            let Some(own @ Definition::Function(method)) = model.member(Definition::Class(class), name) else {
                continue;
            };
            let interfaces = model.interface_ids().filter(|&id| model.implements(class, id));
            let listed = interfaces.filter_map(|id| model.member(Definition::Interface(id), name));
            for other in listed.chain(analysis.overridden(method)).filter(|&other| other != own) {
                self.links.insert((declared(own), declared(other)));
            }
        }
    }

    fn complete_family(&mut self) {
        let mut size = 0;
        while size < self.family.len() {
            size = self.family.len();
            for (one, other) in &self.links {
                if self.family.contains(one) != self.family.contains(other) {
                    self.family.extend([one.clone(), other.clone()]);
                }
            }
        }
    }

    /// The programs that hold a declaration of the family, and have not been searched.
    fn further_roots(&self) -> Vec<Key> {
        let files = self.family.iter().filter_map(|meaning| match meaning {
            Meaning::Script((file, _)) => Some(file),
            Meaning::Module | Meaning::Provided(_) | Meaning::BuiltIn(..) => None,
        });
        let heads = self.module_heads.iter().filter(|_| self.family.contains(&Meaning::Module));
        let files = files.chain(heads.map(|(file, _)| file));
        let mut roots = BTreeSet::new();
        for file in files.collect::<BTreeSet<_>>() {
            roots.extend(self.workspace.roots(file).iter().filter(|&root| !self.found.roots.contains(root)).cloned());
        }
        roots.into_iter().collect()
    }

    fn finish(mut self) -> Occurrences {
        self.found.is_built_in =
            self.family.iter().any(|meaning| !matches!(meaning, Meaning::Script(_) | Meaning::Module));
        for (site, document, meaning) in self.mentions {
            if self.family.contains(&meaning) {
                if matches!(&meaning, Meaning::Script(declaration) if *declaration == site)
                    || self.module_heads.contains(&site)
                {
                    self.found.declarations.insert(site.clone());
                }
                self.found.all.insert(site, document);
            }
        }
        self.found
    }
}

fn site(analysis: &Analysis, span: Span) -> Site {
    (analysis.key(span.file).clone(), span.start)
}

fn is_local(entity: &Entity) -> bool {
    match entity {
        // A call can name a parameter.
        Entity::Local { kind, .. } => !matches!(kind, LocalKind::Parameter),
        Entity::LocalConst(_) | Entity::TypeParameter(..) => true,
        _ => false,
    }
}

fn meaning(analysis: &Analysis, entity: &Entity) -> Meaning {
    let model = analysis.model();
    match (entity.declaration(model), entity.definition(), entity) {
        (.., Entity::Module(_)) => Meaning::Module,
        (Some(span), ..) => Meaning::Script(site(analysis, span)),
        (None, Some(definition), _) => {
            Meaning::Provided(model.declarer(definition).map(|owner| model.head(owner).name.clone()))
        }
        (None, None, Entity::Library(overloads)) => {
            Meaning::BuiltIn(discriminant(entity), Some(overloads[0].doc.clone()))
        }
        (None, None, _) => Meaning::BuiltIn(discriminant(entity), None),
    }
}
