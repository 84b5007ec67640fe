//! Runs the code in the README and in the manual as doctests.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme: "README.md",
    architecture: "docs/architecture.md",
    blocks: "docs/blocks.md",
    change_detection: "docs/change-detection.md",
    cluster: "docs/cluster.md",
    collision: "docs/collision.md",
    coming_from_bevy: "docs/coming-from-bevy.md",
    large_worlds: "docs/large-worlds.md",
    maps: "docs/maps.md",
    movement: "docs/movement.md",
    multiplayer: "docs/multiplayer.md",
    paging: "docs/paging.md",
    performance: "docs/performance.md",
    physics: "docs/physics.md",
    saves: "docs/saves.md",
    viewer: "docs/viewer.md",
    volumes: "docs/volumes.md",
}
