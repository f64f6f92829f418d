//! Ten times the rows of a table, or the extensions of a constant, should take about ten times as long to load and to reload.

use std::time::Instant;

use bpvm::Vm;

use crate::error::Error;
use crate::measure::median;
use crate::table::Table;
use crate::{Settings, Suite};

pub const SUITE: Suite = Suite {
    title: "Growth of tables: time at the larger size, and ratio to a tenth of that size",
    benchmarks: |_| Ok(CASES.iter().map(|case| case.name.into()).collect()),
    run,
};

const SIZE: usize = 50_000;

/// `VERSION` is what an edit to a body changes.
const SCRIPT: &str = r#"enum Rarity { Common, Rare }
struct Item { var title: string; var price = 1; var weight = 1.0; var rarity: Rarity; var at: Vec2; var act: fn(); }
const ITEMS: [string: Item] = import "items.csv";
fn swing() { }
fn price(key: string) -> int { return ITEMS[key].price; }
fn version() -> int { return VERSION; }
"#;

/// What is repeated, with `#` for its number and `^` for the one before. Each repeat adds the key `item#`, at the price `#`.
struct Case {
    name: &'static str,
    row: &'static str,
    extension: &'static str,
}

const CASES: &[Case] = &[
    Case { name: "plain_rows", row: "item#,\"Item, number #\",#,0.5,rare,,\n", extension: "" },
    Case { name: "rows_with_source", row: "item#,,#,,,\"Vec2(#, 1)\",swing\n", extension: "" },
    Case {
        name: "extensions",
        row: "",
        extension: "extend const ITEMS = [\"item#\": Item(price: ITEMS[\"item^\"].price + 1)];\n",
    },
];

fn run(settings: &Settings, names: &[String]) -> Result<Table, Error> {
    let mut rows = Vec::new();
    for case in CASES.iter().filter(|case| names.iter().any(|name| name == case.name)) {
        let medians = |size| -> bpvm::Result<[f64; 3]> {
            let runs: Vec<_> = (0..settings.runs.get()).map(|_| seconds(case, size)).collect::<bpvm::Result<_>>()?;
            Ok([0, 1, 2].map(|step| median(&Vec::from_iter(runs.iter().map(|run| run[step])))))
        };
        let mut row = vec![case.name.to_owned(), SIZE.to_string()];
        for (small, large) in medians(SIZE / 10)?.into_iter().zip(medians(SIZE)?) {
            row.extend([format!("{:.1} ms", large * 1e3), format!("{:.1}", large / small)]);
        }
        rows.push(row);
    }
    let header = ["Case", "Size", "Load", "Ratio", "Edit a cell", "Ratio", "Edit a body", "Ratio"];
    Ok(Table { header: header.map(String::from).into(), rows })
}

/// The seconds of a first load, of an edit to a cell and of one to a body, each with calls that read the result.
fn seconds(case: &Case, size: usize) -> bpvm::Result<[f64; 3]> {
    let repeat = |text: &str| -> String {
        (1..=size).map(|n| text.replace('#', &n.to_string()).replace('^', &(n - 1).to_string())).collect()
    };
    let table = |title| format!("id,title,price,weight,rarity,at,act\nitem0,{title},0,,,,\n{}", repeat(case.row));
    let script = |version| SCRIPT.replace("VERSION", version) + "import \"mod.bps\";";
    let extensions = repeat(case.extension);
    let mut vm = Vm::builder().loader(move |_: &str| Ok(extensions.clone())).build()?;
    vm.load_source("items.csv", &table("Old"))?;

    let mut time = |name: &str, text: &str, version: i64| -> bpvm::Result<f64> {
        let start = Instant::now();
        std::hint::black_box(vm.load_source(name, text)?.to_string());
        let price: i64 = vm.call_function("price", (format!("item{size}"),))?;
        assert_eq!(price, size as i64, "the price in {}", case.name);
        assert_eq!(vm.call_function::<i64>("version", ())?, version);
        Ok(start.elapsed().as_secs_f64())
    };
    Ok([time("game.bps", &script("0"), 0)?, time("items.csv", &table("New"), 0)?, time("game.bps", &script("1"), 1)?])
}

#[test]
fn every_case_gives_the_right_price() {
    for case in CASES {
        seconds(case, 12).unwrap_or_else(|error| panic!("{}: {}", case.name, error.render(false)));
    }
}
