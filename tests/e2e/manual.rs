//! Keeps the manual true where running its examples cannot: the instruction table, and the links.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use bpvm_bytecode::Instr;

use crate::sandbox::repository;
use crate::suites::pages;

const TABLE_HEAD: &str = "| Instruction | Operands | Meaning |\n|---|---|---|\n";

/// `INSTA_UPDATE=always` writes the table again.
#[test]
fn the_bytecode_reference_lists_every_instruction() {
    let path = repository().join("docs/bytecode.md");
    let page = fs::read_to_string(&path).unwrap();
    let mut expected = format!("{}{TABLE_HEAD}", page.split(TABLE_HEAD).next().unwrap());
    for info in Instr::REFERENCE {
        let operands: Vec<&str> = info.operands.iter().copied().filter(|&operand| operand != "op").collect();
        let (names, operands) = ((info.mnemonics)().join("`, `"), operands.join(", "));
        writeln!(expected, "| `{names}` | {operands} | {} |", info.meaning.trim().replace('|', "\\|")).unwrap();
    }
    if env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        fs::write(path, expected).unwrap();
    } else {
        assert_eq!(page, expected);
    }
}

#[test]
fn every_link_leads_somewhere() {
    let mut broken = Vec::new();
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        // What lies between backticks is code.
        let prose: String = text.split('`').step_by(2).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !target.exists() || !heading.is_empty() && !has_heading(&target, heading) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    let to_anchor = |title: &str| title.trim().to_lowercase().replace(['`', ',', ':', '@'], "").replace(' ', "-");
    let text = fs::read_to_string(page).unwrap();
    text.lines().filter(|line| line.starts_with('#')).any(|line| to_anchor(line.trim_start_matches('#')) == anchor)
}
