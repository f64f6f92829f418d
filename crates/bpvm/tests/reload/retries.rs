//! What did not fit an edit may come to fit through what scripts do. A later edit finds that out, whatever it is about.

use crate::live::Live;

#[test]
fn a_stalled_task_goes_on_once_a_script_has_made_its_value_fit() {
    let source = |ty: &str| {
        format!(
            "class A {{ }} class B {{ }} let list: [any] = [1, \"two\"]; let object = new A();
            async fn job(value: {ty}) {{ await next_frame(); print(value); }}"
        )
    };
    for (before, after, argument, mend, printed) in
        [("[any]", "[int]", "list", "list.pop();", "[1]"), ("A", "B", "object", "object.destroy();", "none")]
    {
        let mut live = Live::new(&source(before));
        live.run(&format!("async job({argument});"));
        assert!(live.edit(&source(after)).contains("1 task stalled"));
        live.run(mend);
        live.run("step(1.0);");
        assert_eq!(live.take_printed(), [printed]);
    }
}

#[test]
fn a_parked_value_returns_at_an_edit_to_another_class() {
    let source = |ty: &str, other: &str| {
        format!(
            "class A {{ }} class B {{ }} let list: [any] = [1, \"two\"]; let object = new A();
            class Holder {{ var value: {ty}; }} let holder = new Holder(); class Other {{ {other} }}"
        )
    };
    for (before, after, value, mend) in
        [("[any]", "[int]", "list", "list.pop();"), ("A", "B", "object", "object.destroy();")]
    {
        let mut live = Live::new(&source(before, ""));
        live.run(&format!("holder.value = {value};"));
        assert!(live.edit(&source(after, "")).contains("1 value parked"));
        live.run(mend);
        let report = live.edit(&source(after, "var added = 1;"));
        assert!(report.contains("1 value restored"), "{report}");
    }
}

#[test]
fn a_task_that_starts_on_a_parked_component_stalls_at_the_next_edit() {
    let source = |members: &str| {
        format!(
            "class Lamp extends Component {{ async fn glow() {{ await next_frame(); print(\"lit\"); }} }}
            class Room {{ {members} }} let room = new Room(); var lamp: Lamp;"
        )
    };
    let mut live = Live::new(&source("component light: Lamp;"));
    live.run("lamp = room.light;");
    live.edit(&source(""));
    live.run("async lamp.glow();");
    live.run("step(1.0);");
    assert_eq!(live.take_printed(), [""; 0]);
    live.edit(&source("component light: Lamp;"));
    live.run("step(1.0);");
    assert_eq!(live.take_printed(), ["lit"]);
}
