//! Runs the tests of the tutorial's game, and checks that the page shows that very code.

#[allow(dead_code, reason = "only the example calls its `main`")]
#[path = "../examples/tutorial.rs"]
mod game;

#[test]
fn the_example_is_the_code_of_the_page_in_order() {
    let [page, example] = [include_str!("../../docs/tutorial.md"), include_str!("../examples/tutorial.rs")];
    let (page, example) = (page.replace('\r', ""), example.replace('\r', ""));
    let blocks = Vec::from_iter(page.split("```rust\n").skip(1).map(|rest| rest.split_once("```").unwrap().0));
    let (_heading, code) = example.split_once("\n\n").unwrap();
    assert_eq!(Vec::from_iter(blocks.join("\n").lines()), Vec::from_iter(code.lines()));
}
