//! The physics contest: its scenes, its entrants, and the measurements that only Esker takes.

mod by_hand;
mod esker;
pub mod heap;
pub mod report;
pub mod rules;
pub mod streaming;
mod timing;
mod usual;

use self::by_hand::ByHand;
pub use self::esker::{Esker, headless};
use self::rules::scene::{Scene, Trial};
use self::rules::serve::{Entrant, Entry};
pub use self::timing::{bench_scene, is_measuring};

/// Sets a scene up in one of the entrants that need no Bevy app.
///
/// # Errors
/// If the entrant is a Bevy plugin, or the scene's sleepers do not fall asleep.
pub fn set_up(entry: Entry) -> Result<Box<dyn Trial>, String> {
    match entry.entrant {
        Entrant::Esker => entry.scene.with_pieces::<Esker>(Scene::set_up::<Esker>),
        Entrant::Rapier => entry.scene.with_pieces::<ByHand>(Scene::set_up::<ByHand>),
        Entrant::Usual => entry.scene.set_up::<usual::Usual>(),
        Entrant::BevyRapier | Entrant::Avian => Err("the Bevy plugins run from the `engines` crate".to_owned()),
    }
}
