//! Tables as people and spreadsheets save them. Each gives the value of a clean file, or a message that names the cause.

use bpvm_bytecode::limits::{SOURCE_BYTES, TABLE_ROWS};
use bpvm_compiler::{Compilation, Loaded, Loader, compile};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::host::{api, compile_text, rendered};

pub const ITEMS: &str = r#"const TABLE: [string: Item] = import "t.csv";
struct Item { var title: string; var price = 1; var weight = 1.0; var rarity: Rarity; var two_handed = false; }
enum Rarity { Common, @was("Epic") VeryRare }"#;

const CLEAN: &str = "id,title,price,weight,rarity,two_handed\naxe,Great axe,1500,2.5,VeryRare,true\nrope,Rope,-3,,,\n";
const VALUE: &str = "[\"axe\": Item(title: \"Great axe\", price: 1500, weight: 2.5, rarity: Rarity.VeryRare, two_handed: true), \
                     \"rope\": Item(title: \"Rope\", price: -3, weight: 1.0, rarity: Rarity.Common, two_handed: false)]";

/// The root is the script, and any import is the table.
struct Pair<'a>(&'a str, &'a str);

impl Loader for Pair<'_> {
    fn load(&mut self, importer: Option<&str>, path: &str) -> Result<Loaded, String> {
        Ok(Loaded { key: path.into(), path: path.into(), text: importer.map_or(self.0, |_| self.1).into() })
    }
}

pub fn compile_with_table(script: &str, table: &str) -> Compilation {
    compile(&["main.bps"], &mut Pair(script, table), &api())
}

/// The first constant of a program that has no errors, and its warnings.
#[track_caller]
fn read(script: &str, table: &str) -> (String, Vec<String>) {
    let compilation = compile_with_table(script, table);
    assert!(!compilation.has_errors(), "{table}\n{}", rendered(&compilation));
    (
        compilation.program.constants[0].value.to_string(),
        compilation.diagnostics.into_iter().map(|it| it.message).collect(),
    )
}

/// A program whose table is an array of a struct with these fields.
fn rows_of(fields: &str) -> String {
    format!("const TABLE: [Row] = import \"t.csv\";\nstruct Row {{ {fields} }}")
}

fn each_line(table: &str, change: impl Fn(&str) -> String) -> String {
    table.lines().map(|line| change(line) + "\n").collect()
}

#[test]
fn every_way_of_saving_gives_the_same_value() {
    let semicolons = CLEAN.replace(',', ";").replace("2.5", "2,5");
    for table in [
        CLEAN.into(),
        CLEAN.trim_end().into(),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\r\r\n"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', ";"),
        format!("sep=;\r\n{semicolons}"),
        format!("\"sep=,\"\n{CLEAN}"),
        format!("Prices, in gold; 2031\n\"Best\" items\n\n{semicolons}"),
        format!("Title\nPrice,,,,,\n{CLEAN}"),
        each_line(CLEAN, |line| format!("\n,,,,,\n{line}")),
        each_line(CLEAN, |line| format!(",{},,", line.replacen(',', ",,", 1))),
        each_line(CLEAN, |line| format!("\"{}\"", line.replace(',', "\",\""))),
        each_line(CLEAN, |line| format!(" {} ", line.replace(',', "\u{a0}, "))),
        CLEAN.replace(",,,\n", "\n"),
        CLEAN.replace("id,title,price,weight,rarity,two_handed", "KEY,Title,PRICE,weight,Rarity,Two-Handed"),
        CLEAN.replace("id,", "name,"),
        CLEAN.replace("id,", ","),
        CLEAN.replace("VeryRare,true", "very rare,YES"),
        CLEAN.replace("VeryRare,true", "epic,1"),
        CLEAN.replace("VeryRare", "Rarity.VeryRare"),
        CLEAN.replace("1500", "\"1,500\"").replace("-3", "\u{2212}3.0"),
        CLEAN.replace("1500", "1.5E+03").replace("2.5", "+25e-1"),
        semicolons.replace("1500", "1\u{202f}500"),
        semicolons.replace("1500", "1.500,00"),
        "two handed,rarity,weight,price,title,id\ntrue,VeryRare,2.5,1500,Great axe,axe\n,,,-3,Rope,rope".into(),
    ] {
        assert_eq!(read(ITEMS, &table), (VALUE.into(), Vec::new()), "{table:?}");
    }
}

#[test]
fn what_is_left_out_gets_a_warning() {
    let with_column =
        |name: &str| CLEAN.replace("handed\n", &format!("handed,{name}\n")).replace("true\n", "true,sharp\n");
    for (table, warning) in [
        (with_column("notes"), "row 1, column 7: `Item` has no field `notes`, so this column is ignored"),
        (with_column("prices"), "row 1, column 7: `Item` has no field `prices`, so this column is ignored"),
        (with_column(""), "row 2, column 7: this column has no name in the header, so it is ignored"),
        (
            CLEAN.replace("rope,", "id,title,price,weight,rarity,two_handed\nrope,"),
            "row 3, column `id`: this row repeats the header, and is left out",
        ),
    ] {
        assert_eq!(read(ITEMS, &table), (VALUE.into(), vec![warning.into()]));
    }
}

#[test]
fn rows_that_were_probably_not_meant_get_a_warning() {
    let script = rows_of("var name: string; var n: int;");
    for (table, warning) in [
        ("name,n\na,1\nb,2\nTotal:,4", "row 4 looks like the totals"),
        ("name,n\n#N/A,1", "`#N/A` is what a formula gives"),
        ("name,n\n\"a,1\nnail 5\",2", "this cell has whole rows in it"),
    ] {
        let (_, warnings) = read(&script, table);
        assert!(matches!(&warnings[..], [only] if only.contains(warning)), "{table}: {warnings:?}");
    }
    assert_eq!(read(&script, "name,n\na,1\nb,2\nc,3").1, [""; 0]);
}

#[test]
fn rows_that_would_be_misread_are_refused() {
    let script = rows_of("var name: string; var n: float; var more: float; var list: [float];");
    for (table, cause) in [
        ("name,n\na,1\n```\n", "row 3, column `name`: expected cells with `,` between them"),
        ("name,n\nb;2\na,1", "row 2, column `name`: expected cells with `,` between them"),
        ("name,n\na,1\n,\nExported 2031-01-01,", "row 4, column `name`: expected data, found what looks like a note"),
        ("name,n\n# weapons,\na,1", "row 2, column `name`: expected data, found what looks like a note"),
        ("name,n\na,1\nb,2\n,3", "row 4: expected data, found the totals"),
        ("name,n\na,1\nb,2\nSumme,3", "row 4: expected data, found the totals"),
        ("name,n\na,1\nb,2\nSubtotal,3\nc,4", "row 4: expected data, found the totals"),
        ("name,n\na,1.33\nb,1.33\nTotal cost:,2.67", "row 4: expected data, found the totals"),
        ("name,n,more\na,1,500,\nb,2,", "row 2, column `n`: this row has more cells than the header"),
        ("n,name,notes\n1,a,\n2,Axe, great,", "row 3, column `name`: this row has more cells than the header"),
        ("name;list\na;[1,5, 2,5]", "row 2, column `list`: `1,5` is ambiguous"),
        ("name,list\na,\"[1,000]\"", "row 2, column `list`: `1,000` is ambiguous"),
        ("name,list\na,\"[20, 1,500]\"", "row 2, column `list`: `1,500` is ambiguous"),
    ] {
        let compilation = compile_with_table(&script, table);
        let report = rendered(&compilation);
        assert!(report.contains(&format!("error: {cause}")), "{table}\n{report}");
    }
    // Each of these is close to one of those, and means what it says.
    for table in [
        "name,n\na,1\n\nring of fire,",
        "name,n\nGreat axe,1\nSword of the old king,",
        "name,n,more\na,1,500,\nb,2,,",
        "name,n,more\na,1,10\nb,2,20\nc,3,30",
        "name,n\n,1\n,2\n,3",
        "name;list\na;[1,5,2,500]",
    ] {
        assert_eq!(read(&script, table).1, [""; 0], "{table}");
    }
}

#[test]
fn a_row_of_data_is_not_taken_for_the_header() {
    let script = "const TABLE: [string: Row] = import \"t.csv\"; struct Row { var n = 7; }";
    assert_eq!(
        read(script, "item,n\naxe,1\nkey,\nrope,2").0,
        r#"["axe": Row(n: 1), "key": Row(n: 7), "rope": Row(n: 2)]"#
    );
    assert_eq!(read(&rows_of("var n: int;"), "n, sorted by size\nn\n1").0, "[Row(n: 1)]");
}

#[test]
fn a_slip_in_a_nested_variant_is_matched_with_the_variants() {
    let script = rows_of("var bonus: [Stat: int];") + "enum Stat { Power, Wit }";
    let report = rendered(&compile_with_table(&script, "bonus\n[Powr: 4]"));
    assert!(
        report.contains("expected a variant of `Stat` (Power, Wit)") && report.contains("mean `Power`?"),
        "{report}"
    );
}

#[test]
fn a_variant_says_nothing_of_its_neighbours_in_a_column_of_any() {
    let script = rows_of("var held: any;") + "enum Stat { Power }";
    assert_eq!(read(&script, "held\n\"[Stat.Power, Vec2(1, 2)]\"").0, "[Row(held: [Stat.Power, (1.0, 2.0)])]");
}

#[test]
fn small_and_odd_tables_are_read() {
    for (fields, table, value) in [
        ("var n: int;", "n", "[]"),
        ("var n: float;", "Sizes\nn\n1\n\n0.125\n", "[Row(n: 1.0), Row(n: 0.125)]"),
        ("var n: float;", "n;\n0,5;", "[Row(n: 0.5)]"),
        ("var n: float; var m: float;", "n;m\n1,125;0,5", "[Row(n: 1.125, m: 0.5)]"),
        (
            "var line: string;",
            "line\na; b\n\"c, d\"\n007\n{x}",
            r#"[Row(line: "a; b"), Row(line: "c, d"), Row(line: "007"), Row(line: "{x}")]"#,
        ),
        ("var line: string;", "line\r\n\"a\r\nb\"\r\n", r#"[Row(line: "a\nb")]"#),
        ("var line: string?;", "line\nnone", r#"[Row(line: "none")]"#),
        ("var a: string; var b: string;", "a,b,notes\nb,a,a", r#"[Row(a: "b", b: "a")]"#),
        ("var n: int;", "n,author,notes\n1,me,fine", "[Row(n: 1)]"),
        ("var a_b: int; var ab: int;", "ab,a_b\n1,2", "[Row(a_b: 2, ab: 1)]"),
        ("@was(\"range\") var reach: int; @was(\"spread\") var range: int;", "range\n1", "[Row(reach: 0, range: 1)]"),
        ("var at: Vec2;", "at.y,at\n5,\"Vec2(1, 2)\"", "[Row(at: (1.0, 5.0))]"),
        ("var held: any;", "held\n1\n\"\"\"a\"\"\"", r#"[Row(held: 1), Row(held: "a")]"#),
    ] {
        assert_eq!(read(&rows_of(fields), table).0, value);
    }
}

#[test]
fn mistakes_name_the_row_the_column_and_the_cause() {
    let source = "var tags: [string]; var at: Vec2; var act: fn(); private var secret: int;";
    for (name, script, table) in [
        ("header", ITEMS.into(), "id,Titel,price,PRICE,ID\naxe,Axe,1,2,axe"),
        ("nested_header", rows_of("var offset: Vec2; var a_b: int; var ab: int;"), "offset x,ofset.y,AB\n1,2,3"),
        ("no_header", ITEMS.into(), "axe,Axe,40\nrope,Rope,2"),
        ("empty", ITEMS.into(), ""),
        ("utf_16", ITEMS.into(), "i\0d\0\n\0"),
        ("keys", ITEMS.into(), "Items\n\nid,title\naxe,Axe\n,Rope\naxe,Again"),
        ("shape", ITEMS.into(), "id,title\raxe,Axe, great\rgem, \"Gem, red\"\rrope,\"Rope\rnet,\"Net\"\r"),
        ("words", ITEMS.into(), "id,rarity,two handed\naxe,comon,y\nrope,#REF!,"),
        ("ints", rows_of("var n: int;"), "n\n2.5\n50%\n$5\n9223372036854775808\n1.23457E+15\n\"0,5\"\nTotal"),
        ("floats", rows_of("var a: float; var b: float;"), "a;b\n1.500;NaN\n1,500;0.5\n1e999;inf"),
        (
            "source",
            rows_of(source),
            "tags;at;act\n[\u{201c}a\u{201d}];(1, 2);|| {}\n[\"é\", 2];Vec2(sqrt(2.0), 0);missing",
        ),
        ("totals", ITEMS.into(), "id,price\naxe,\"1,500\"\nrope,2\nTotal,1502"),
        ("private", rows_of(source), "secret\n1"),
    ] {
        let report = rendered(&compile_with_table(&script, table));
        insta::assert_snapshot!(name, format!("{}\n\n{report}", table.replace('\r', "\n").replace('\0', "\\0")));
    }
}

#[test]
fn mistakes_in_imports_and_extensions_say_what_to_write() {
    let source = "import \"items.csv\";
struct Row { var n: int; }
const A: [Row] = import \"items.xlsx\";
const B: [Row] = import \"absent.csv\";
const C = 1;
var d = [1];
const E = [1];
const F = [|| F.len()];
extend const C = 2;
extend const d = [2];
extend const E = [E[5]];
extend const E = [\"two\"];
@was(\"G\") extend const E = d;
@meta(act: main) fn main() { }
fn late() { extend const E = [3]; }";
    insta::assert_snapshot!("declarations", format!("{source}\n\n{}", rendered(&compile_text(source))));
    let compilation = compile_with_table("const A: [int] = import \"t.csv\";", "n");
    assert_eq!(compilation.diagnostics[0].message, "expected `[int]`, but a table is an array or a map of structs");
}

#[test]
fn a_table_past_a_limit_is_refused() {
    let wide = format!("struct Wide {{ {} }}", String::from_iter((0..1000).map(|n| format!("var f{n}: int;"))));
    for (script, table, limit) in [
        (rows_of("var n: int;"), "1\n".repeat(TABLE_ROWS + 1), "the limit of 1000000 rows"),
        (rows_of("var n: int;"), " ".repeat(SOURCE_BYTES), "the limit of 16 MiB"),
        (rows_of("var n: int; var wide: Wide;") + &wide, "1\n".repeat(10_000), "the limit of 64 MiB"),
    ] {
        let compilation = compile_with_table(&script, &format!("n\n{table}"));
        assert!(matches!(&compilation.diagnostics[..], [only] if only.message.contains(limit)), "{limit}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1500, ..ProptestConfig::default() })]

    /// Rendering a message cuts the table's text at its spans, so a wrong one would panic.
    #[test]
    fn any_text_gives_a_value_or_a_message(rows in r#"([,;\t"\n\r é\[\]().1e-]|none|Vec2|\u{feff}){0,24}"#) {
        let script = rows_of("var n: float; var held: any; var text: string;");
        let compilation = compile_with_table(&script, &format!("held,n,text\n{rows}"));
        prop_assert_eq!(compilation.has_errors(), compilation.program.constants.is_empty());
        prop_assert_eq!(rendered(&compilation).is_empty(), compilation.diagnostics.is_empty());
    }
}
