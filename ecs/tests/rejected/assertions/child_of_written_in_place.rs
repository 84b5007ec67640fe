//! A write that would bypass the parent's list of children.

use esker_ecs::prelude::*;

fn main() {
    World::new().get_mut::<ChildOf>(Entity::PLACEHOLDER);
}
