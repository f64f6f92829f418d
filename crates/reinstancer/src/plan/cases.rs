//! Takes the variants that the arms of an old outline match to their new names.

use bpvm_bytecode::{Case, Name, Outline};

use super::Plan;

impl Plan {
    /// An old outline whose arms match the same variants under their new names, if any has one. Its text stays as it was.
    pub(crate) fn with_renamed_cases(&self, old: &Outline) -> Option<Outline> {
        let mut renamed: Option<Outline> = None;
        for (arm, statement) in old.statements.iter().enumerate() {
            for (position, case) in statement.cases.iter().enumerate() {
                if let Some(now) = self.case_now(case).filter(|now| now != case) {
                    renamed.get_or_insert_with(|| old.clone()).statements[arm].cases[position] = now;
                }
            }
        }
        renamed
    }

    fn case_now(&self, old: &Case) -> Option<Case> {
        let Case::Variant { enumeration, name } = old else { return None };
        let enumeration = self.new_name(None, enumeration).unwrap_or(enumeration);
        let name = self.new_name(Some(enumeration), name).unwrap_or(name);
        // The variant or the enum may have gone in an earlier edit, and have come back with a `@was`.
        let enums = || self.new.enums.iter();
        let def = enums().find(|def| def.symbol.name == *enumeration);
        let def = def.or_else(|| enums().find(|def| def.annotations.was.contains(enumeration)))?;
        let variant = def.variants.iter().find(|variant| variant.name == *name);
        let variant = variant.or_else(|| def.variants.iter().find(|variant| variant.annotations.was.contains(name)));
        let name: &Name = variant.map_or(name, |variant| &variant.name);
        Some(Case::Variant { enumeration: def.symbol.name.clone(), name: name.clone() })
    }
}
