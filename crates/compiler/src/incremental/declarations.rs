//! A model, with the files that it describes, and the bodies and code that have been checked and generated against it.

use bpvm_bytecode::{HostApi, Span, Symbol};
use hashbrown::HashMap;

use super::Purpose;
use super::bodies::CheckedBody;
use super::generated::{GeneratedCode, Shifts, Syntax, Trees, moved, shifts_between};
use crate::check::{Charges, Findings};
use crate::codegen::Needs;
use crate::declare::{Declared, EnteredGlobals, WrittenBody, declare};
use crate::index::{Answer, Entity, Index};
use crate::model::{ClassId, Definition, FunctionId, Holder, Model, PlacementId};
use crate::prelude::Selection;
use crate::prompt::{Prompt, Remembered, as_global};
use crate::tree::Arena;
use crate::{Diagnostic, Files, Report};

pub(super) struct Declarations {
    pub model: Model,
    pub files: Files,
    pub prelude: Selection,
    remembered: Vec<Remembered>,
    /// It has no mistakes, and does not depend on the text of a REPL input.
    is_reusable: bool,
    /// If it is not reusable: the report before and after it was built. It then serves only for the very same files.
    reports: Option<(Report, Report)>,
    /// Those of its initializers, which hold for as long as it is kept.
    pub warnings: Vec<Diagnostic>,
    /// Whether the compiler's last program was made from this model.
    pub is_assembled: bool,
    /// What the declarations have used of the budgets for constants.
    pub charges: Charges,
    /// In the order in which they are checked.
    pub written: Vec<WrittenBody>,
    /// By the id of the function.
    pub checked: Vec<Option<CheckedBody>>,
    /// The bodies that are generic or in the prelude, which have code only for the instances that are needed.
    pub on_demand: HashMap<FunctionId, WrittenBody>,
    /// That code, by the symbol of the instance.
    pub instances: HashMap<Symbol, CheckedBody>,
    /// The placements in each generic class, at any depth.
    pub generic_placements: HashMap<ClassId, Vec<PlacementId>>,
    /// The instances that the declarations themselves need.
    pub needs: Needs<Definition>,
    pub generated: GeneratedCode,
    pub entered: EnteredGlobals,
    /// For an editor: the names that the declarations use.
    pub mentions: Vec<(Span, Entity)>,
    pub answer: Option<Answer>,
}

impl Declarations {
    pub fn new(
        files: &Files,
        prelude: Selection,
        prompt: Option<Prompt<'_>>,
        api: &HostApi,
        purpose: Purpose,
        report: &mut Report,
    ) -> Self {
        let (before, mut declared) = (report.clone(), None);
        let mut findings =
            if purpose == Purpose::Editing { Findings::with_index(Index::default()) } else { Findings::default() };
        let trees = Trees::new(Syntax { files: files.clone(), arena: Arena::default() }, |Syntax { files, arena }| {
            let Declared { model, bodies, generated, makers, entered } =
                declare(arena, files, prelude, prompt, api, report, &mut findings);
            declared = Some((model, bodies, entered));
            (generated, makers)
        });
        let (model, mut bodies, entered) = declared.expect("the trees have been made");
        let has_input_globals = declares_globals(files, prompt);
        let is_sound = report.mistakes() == before.mistakes()
            && !(has_input_globals && report.has_errors())
            && files.with_declarations().all(|file| files.parsed(file).has_sound_declarations());
        let (generated, needs) = if is_sound && purpose == Purpose::Running {
            (GeneratedCode::new(&model, trees, findings.initializers), Needs::of_declarations(&model))
        } else {
            Default::default()
        };
        let is_on_demand = |body: &&WrittenBody| model.is_on_demand(Definition::Function(body.function));
        let on_demand = bodies.iter().filter(is_on_demand).map(|&body| (body.function, body)).collect();
        // A test has checked the prelude, so a program need not.
        bodies.retain(|body| !body.file.is_prelude());
        let Index { mentions, answer } = findings.index.unwrap_or_default();
        Self {
            files: files.clone(),
            prelude,
            remembered: remembered(prompt).to_vec(),
            is_reusable: is_sound && !has_input_globals,
            warnings: report.warnings()[before.warnings().len()..].to_vec(),
            reports: (!is_sound && prompt.is_none()).then(|| (before, report.clone())),
            is_assembled: false,
            charges: findings.meter.charges,
            written: bodies,
            checked: model.functions.iter().map(|_| None).collect(),
            on_demand,
            instances: HashMap::new(),
            generic_placements: generic_placements(&model),
            needs,
            generated,
            entered,
            mentions: mentions.into_iter().filter(|(span, _)| !span.file.is_prelude()).collect(),
            answer,
            model,
        }
    }

    /// Reports its mistakes again, if nothing at all has changed. An editor asks several things of one text.
    pub fn repeat_mistakes(&self, files: &Files, report: &mut Report) -> bool {
        let Some((before, after)) = &self.reports else { return false };
        let is_same = before == report && self.files.is_same(files);
        if is_same {
            report.clone_from(after);
        }
        is_same
    }

    /// Moves on to a later version of the files, if they declare just the same. If not, it changes nothing.
    pub fn follow_body_edits(&mut self, files: &Files, prompt: Option<Prompt<'_>>) -> bool {
        let has_same_items = self.files.declarations == files.declarations
            && self.files.tables == files.tables
            && self.remembered == remembered(prompt);
        if !self.is_reusable || !has_same_items || declares_globals(files, prompt) {
            return false;
        }
        let Some(shifts) = shifts_between(&self.files, files) else { return false };
        if !shifts.is_empty() {
            self.move_spans(&shifts);
        }
        self.files = files.clone();
        true
    }

    fn move_spans(&mut self, shifts: &Shifts) {
        for span in self.model.spans_mut() {
            *span = moved(*span, shifts);
        }
        for (span, entity) in &mut self.mentions {
            *span = moved(*span, shifts);
            if let Entity::Local { span, .. } | Entity::TypeParameter(_, span) = entity {
                *span = moved(*span, shifts);
            }
        }
        for span in self.warnings.iter_mut().flat_map(Diagnostic::spans_mut) {
            *span = moved(*span, shifts);
        }
        self.generated.move_spans(shifts);
    }
}

fn generic_placements(model: &Model) -> HashMap<ClassId, Vec<PlacementId>> {
    let mut by_class = HashMap::<_, Vec<_>>::new();
    for id in model.placement_ids() {
        let class = model.root_class(Holder::Placement(id));
        if model.is_on_demand(Definition::Class(class)) {
            by_class.entry(class).or_default().push(id);
        }
    }
    by_class
}

fn remembered(prompt: Option<Prompt<'_>>) -> &[Remembered] {
    prompt.map_or(&[], |prompt| prompt.globals)
}

fn declares_globals(files: &Files, prompt: Option<Prompt<'_>>) -> bool {
    prompt.is_some_and(|prompt| files.parsed(prompt.file).items().any(|(_, item)| as_global(item).is_some()))
}
