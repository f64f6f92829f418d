//! A model, with the files that it describes, and the bodies and code that have been checked and generated against it.

use std::sync::Arc;

use bpvm_bytecode::{Bytecode, FileId, HostApi, RelativeSpan, Span};
use hashbrown::HashMap;

use super::Purpose;
use super::bodies::CheckedBody;
use crate::check::{Charges, Findings};
use crate::declare::{Declared, EnteredGlobals, WrittenBody, declare};
use crate::index::{Answer, Entity, Index};
use crate::model::{Definition, Model};
use crate::prompt::{Prompt, Remembered, as_global};
use crate::syntax::Shift;
use crate::tree::Arena;
use crate::{Files, Report, codegen};

pub(super) struct Declarations {
    pub model: Model,
    pub files: Files,
    remembered: Vec<Remembered>,
    /// It has no mistakes, and does not depend on the text of a REPL input.
    is_reusable: bool,
    /// If it is not reusable: the report before and after it was built. It then serves only for the very same files.
    reports: Option<(Report, Report)>,
    /// Whether the compiler's last program was made from this model.
    pub is_assembled: bool,
    /// What the declarations have used of the budgets for constants.
    pub charges: Charges,
    /// In the order in which they are checked.
    pub written: Vec<WrittenBody>,
    /// By the id of the function.
    pub checked: Vec<Option<CheckedBody>>,
    /// The code that is made from declarations. One `update_pins` may have lines from several files, so this code has
    /// no origin: its spans count from the start of the first file.
    pub generated: HashMap<Definition, Arc<Bytecode>>,
    pub entered: EnteredGlobals,
    /// For an editor: the names that the declarations use.
    pub mentions: Vec<(Span, Entity)>,
    pub answer: Option<Answer>,
}

impl Declarations {
    pub fn new(
        files: &Files,
        prompt: Option<Prompt<'_>>,
        api: &HostApi,
        purpose: Purpose,
        report: &mut Report,
    ) -> Self {
        let (arena, before) = (Arena::default(), report.clone());
        let mut findings =
            Findings { index: (purpose == Purpose::Editing).then(Index::default), ..Findings::default() };
        let Declared { model, bodies, generated, entered, .. } =
            declare(&arena, files, prompt, api, report, &mut findings);
        let has_input_globals = declares_globals(files, prompt);
        let is_sound = report.mistakes() == before.mistakes()
            && !(has_input_globals && report.has_errors())
            && files.with_declarations().all(|file| files.parsed(file).has_sound_declarations());
        let generated = generated.into_iter().filter(|_| is_sound && purpose == Purpose::Running);
        let generated = generated.map(|(of, body)| (of, codegen::declared_code(&model, of, body))).collect();
        let Index { mentions, answer } = findings.index.unwrap_or_default();
        Self {
            files: files.clone(),
            remembered: remembered(prompt).to_vec(),
            is_reusable: is_sound && !has_input_globals,
            reports: (!is_sound && prompt.is_none()).then(|| (before, report.clone())),
            is_assembled: false,
            charges: findings.meter.charges,
            written: bodies,
            checked: model.functions.iter().map(|_| None).collect(),
            generated,
            entered,
            mentions: mentions.into_iter().collect(),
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
        let has_same_items = self.files.declarations == files.declarations && self.remembered == remembered(prompt);
        if !self.is_reusable || !has_same_items || declares_globals(files, prompt) {
            return false;
        }
        let mut shifts = HashMap::new();
        for file in files.with_declarations() {
            let (old, new) = (self.files.parsed(file), files.parsed(file));
            if !Arc::ptr_eq(old, new) {
                let Some(shift) = old.shift_to(new) else { return false };
                shifts.insert(file, shift);
            }
        }
        if !shifts.is_empty() {
            self.move_spans(&shifts);
        }
        self.files = files.clone();
        true
    }

    fn move_spans(&mut self, shifts: &HashMap<FileId, Shift>) {
        let moved = |span: Span| match shifts.get(&span.file) {
            Some(shift) => Span { start: shift.apply(span.start), end: shift.apply(span.end), ..span },
            None => span,
        };
        for span in self.model.spans_mut() {
            *span = moved(*span);
        }
        for (span, entity) in &mut self.mentions {
            *span = moved(*span);
            if let Entity::Local { span, .. } = entity {
                *span = moved(*span);
            }
        }
        let moved = |span: RelativeSpan| moved(span.at(Span::default())).relative_to(Span::default());
        for code in self.generated.values_mut() {
            if code.sites.iter().any(|site| moved(site.span) != site.span || moved(site.subject) != site.subject) {
                for site in &mut Arc::make_mut(code).sites {
                    (site.span, site.subject) = (moved(site.span), moved(site.subject));
                }
            }
        }
    }
}

fn remembered(prompt: Option<Prompt<'_>>) -> &[Remembered] {
    prompt.map_or(&[], |prompt| prompt.globals)
}

fn declares_globals(files: &Files, prompt: Option<Prompt<'_>>) -> bool {
    prompt.is_some_and(|prompt| files.parsed(prompt.file).items().any(|(_, item)| as_global(item).is_some()))
}
