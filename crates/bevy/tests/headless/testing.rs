use bevy_bpvm::run_tests;

use crate::exposed::exposing;
use crate::game::{folder_with, new_app};

const PASSING: &str = "
    fn main() { assert(false); }
    class Riser extends Behavior { override fn tick(dt: float) { transform.translation.y += dt; } }
    @test fn starts_empty() { assert_eq(Health.entities().len(), 0); Entity.spawn().health = Health(); }
    @test async fn rises() {
        assert_eq(Health.entities().len(), 0);
        let riser = new Riser();
        await delay(0.5);
        assert(riser.entity.transform.translation.y > 0.4);
    }";

fn outcome(source: &str) -> bpvm::Result<Vec<String>> {
    let folder = folder_with(&[("main.bps", source)]);
    run_tests(|| new_app(folder.path(), exposing()))
}

#[test]
fn each_test_runs_in_an_app_of_its_own() {
    assert_eq!(outcome(PASSING).unwrap(), ["starts_empty", "rises"]);
}

#[test]
fn every_failure_is_reported() {
    let source = "@test fn now() { assert(false); } @test async fn later() { await delay(0.1); assert_eq(1, 2); }";
    let report = outcome(source).unwrap_err().to_string();
    assert!(report.contains("the test `now` failed") && report.contains("the test `later` failed"), "{report}");
    assert!(outcome("@test fn broken() { absent(); }").unwrap_err().to_string().contains("absent"));
}
