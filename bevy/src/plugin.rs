//! The plugin, which says what runs when.

use bevy_app::{App, FixedUpdate, Plugin, PostUpdate, RunFixedMainLoop, RunFixedMainLoopSystems};
use bevy_asset::{AssetApp, AssetEventSystems, AssetServer, Assets};
use bevy_ecs::prelude::*;
use bevy_ecs::system::ScheduleSystem;
use bevy_mesh::Mesh;
use bevy_transform::TransformSystems;

use crate::{Collision, Esker, Links, Origin, OriginShifted, Split, VoxAsset, VoxLoader, VoxelStyle};
use crate::{links, meshes, messages, origin, poses, simulation, vox};

/// Runs the [`Esker`] simulation and mirrors it. Add it after `DefaultPlugins`.
///
/// Without a window it needs Bevy's `TaskPoolPlugin`, `TimePlugin` and `AssetPlugin`.
#[derive(Clone, Copy, Debug, Default)]
pub struct EskerPlugin;

/// The plugin's systems, to order yours against.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EskerSystems {
    /// One tick, in `FixedUpdate`. Give it a run condition to pause the simulation.
    Tick,
    /// Brings Bevy's world up to date: after each tick, before `Update`, and in `PostUpdate` before transforms propagate.
    Mirror,
}

/// The part of [`EskerSystems::Mirror`] that sends messages.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Readers;

impl Plugin for EskerPlugin {
    fn build(&self, app: &mut App) {
        assert!(app.world().contains_resource::<AssetServer>(), "add EskerPlugin after DefaultPlugins or AssetPlugin");
        if !app.world().contains_resource::<Assets<Mesh>>() {
            app.init_asset::<Mesh>();
        }
        app.init_resource::<Esker>()
            .init_resource::<Links>()
            .init_resource::<Origin>()
            .init_resource::<VoxelStyle>()
            .init_resource::<links::Requests>()
            .init_resource::<meshes::Meshes>()
            .init_resource::<messages::Translator>()
            .init_resource::<poses::Poses>()
            .add_message::<Collision>()
            .add_message::<Split>()
            .add_message::<OriginShifted>()
            .init_asset::<VoxAsset>()
            .init_asset_loader::<VoxLoader>()
            .add_observer(vox::note_new);

        let read = || (links::reconcile, (poses::collect, messages::translate).in_set(Readers)).chain();
        let before_tick = (poses::start_step, links::reconcile).before(EskerSystems::Tick);
        let before_update = (read(), poses::write::<true>).chain();
        let before_drawing =
            (vox::note_reloaded, vox::build, read(), origin::follow, poses::write::<false>, meshes::update).chain();
        app.configure_sets(FixedUpdate, (EskerSystems::Tick, EskerSystems::Mirror).chain())
            .add_systems(FixedUpdate, (before_tick, simulation::tick.in_set(EskerSystems::Tick)))
            .add_systems(FixedUpdate, read().in_set(EskerSystems::Mirror))
            .add_systems(
                RunFixedMainLoop,
                simulation::match_timestep.in_set(RunFixedMainLoopSystems::BeforeFixedMainLoop),
            )
            .configure_sets(RunFixedMainLoop, EskerSystems::Mirror.in_set(RunFixedMainLoopSystems::AfterFixedMainLoop))
            .add_systems(RunFixedMainLoop, before_update.in_set(EskerSystems::Mirror))
            .configure_sets(
                PostUpdate,
                EskerSystems::Mirror.before(TransformSystems::Propagate).before(AssetEventSystems),
            )
            .add_systems(PostUpdate, before_drawing.in_set(EskerSystems::Mirror));

        #[cfg(feature = "render")]
        crate::render::build(app);
    }
}

/// Runs `system` after each tick and before `Update`, once the links are up to date.
pub(crate) fn add_reader<M>(app: &mut App, system: impl IntoScheduleConfigs<ScheduleSystem, M> + Copy) {
    app.add_systems(FixedUpdate, system.in_set(EskerSystems::Mirror).after(Readers));
    app.add_systems(RunFixedMainLoop, system.in_set(EskerSystems::Mirror).after(Readers));
}
