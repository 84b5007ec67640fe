//! The `check` command.

use crate::command::Folder;

#[test]
fn it_tells_a_whole_save_from_a_damaged_one_and_from_none() {
    let folder = Folder::new();
    let outcome = folder.run("check world");
    assert!(outcome.status == 1 && outcome.stderr.contains("no save"), "{}", outcome.stderr);
    assert_eq!(folder.run("run --bodies 3 --ticks 5 --save world").status, 0);
    let outcome = folder.run("check world");
    assert!(outcome.status == 0 && outcome.stdout.contains("whole, at tick 5"), "{}", outcome.stdout);

    let file = folder.path("world/world.redb");
    let mut bytes = std::fs::read(&file).unwrap();
    let fields = Vec::from_iter((0..bytes.len()).filter(|at| bytes[*at..].starts_with(b"friction")));
    fields.into_iter().for_each(|at| bytes[at] ^= 1);
    std::fs::write(file, bytes).unwrap();
    let outcome = folder.run("check world");
    assert!(outcome.status == 1 && outcome.stderr.contains("esker.PhysicsBody"), "{}", outcome.stderr);
}
