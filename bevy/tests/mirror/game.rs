//! An app with the plugin, no window, and a clock that the test winds.

use std::time::Duration;

use bevy_app::{App, Last, TaskPoolPlugin};
use bevy_asset::{AssetPlugin, Assets};
use bevy_ecs::prelude::*;
use bevy_esker::esker::{PhysicsSettings, Vec3};
use bevy_esker::prelude::*;
use bevy_mesh::{Mesh, Mesh3d};
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use bevy_transform::prelude::*;

pub const STONE: Voxel = Voxel(1);

pub struct Game(pub App);

#[derive(Resource)]
struct Heard<M: Message>(Vec<M>);

impl Game {
    pub fn new() -> Self {
        Self::on(App::new())
    }

    pub fn on(mut app: App) -> Self {
        app.add_plugins((TaskPoolPlugin::default(), TimePlugin, TransformPlugin, AssetPlugin::default(), EskerPlugin));
        let mut game = Self(app);
        game.frame(0.0);
        game
    }

    /// With a floor of 16 by 16 m whose top is at zero.
    pub fn with_floor() -> Self {
        let mut game = Self::new();
        game.esker().edit(VoxelEdit::fill(VoxelPos::new(0, -1, 0), VoxelPos::new(15, -1, 15), STONE));
        game.frames(1);
        game
    }

    /// Runs one frame that lasts this many ticks.
    pub fn frame(&mut self, ticks: f64) {
        let timestep = self.theirs().resource::<PhysicsSettings>().timestep();
        let elapsed = Duration::from_nanos((timestep.as_nanos() as f64 * ticks).ceil() as u64);
        self.0.insert_resource(TimeUpdateStrategy::ManualDuration(elapsed)).update();
    }

    /// Runs frames of one tick each.
    pub fn frames(&mut self, count: usize) {
        (0..count).for_each(|_| self.frame(1.0));
    }

    pub fn esker(&mut self) -> &mut Esker {
        self.ours().resource_mut::<Esker>().into_inner()
    }

    pub fn theirs(&mut self) -> &mut esker::World {
        self.esker().world_mut()
    }

    pub fn ours(&mut self) -> &mut World {
        self.0.world_mut()
    }

    pub fn link(&self, entity: esker::Entity) -> Entity {
        self.0.world().resource::<Links>().get(entity).expect("it is linked")
    }

    pub fn exists(&self, entity: Entity) -> bool {
        self.0.world().get_entity(entity).is_ok()
    }

    pub fn count<C: Component>(&mut self) -> usize {
        self.ours().query::<&C>().iter(self.0.world()).count()
    }

    pub fn drawn_at(&self, entity: esker::Entity) -> Vec3 {
        self.0.world().get::<GlobalTransform>(self.link(entity)).unwrap().translation()
    }

    /// A ball that keeps its velocity.
    pub fn drifter(&mut self, position: WorldPos, velocity: Vec3) -> esker::Entity {
        let body = PhysicsBody::dynamic(PhysicsShape::sphere(0.5));
        self.theirs().spawn((position, body, Velocity::linear(velocity), esker::GravityScale(0.0))).id()
    }

    pub fn crate_at(&mut self, x: f64, y: f64, z: f64) -> esker::Entity {
        let body = PhysicsBody::dynamic(PhysicsShape::cuboid(0.4, 0.4, 0.4));
        self.theirs().spawn((WorldPos::from_meters(x, y, z), body)).id()
    }

    /// Starts to keep each message of a type.
    pub fn listen<M: Message + Clone>(&mut self) {
        let keep = |mut reader: MessageReader<M>, mut heard: ResMut<Heard<M>>| heard.0.extend(reader.read().cloned());
        self.0.insert_resource(Heard::<M>(Vec::new())).add_systems(Last, keep);
    }

    /// The messages since the last call.
    pub fn heard<M: Message>(&mut self) -> Vec<M> {
        std::mem::take(&mut self.ours().resource_mut::<Heard<M>>().0)
    }

    /// The meshes that are drawn for an entity, in the order of their layers.
    pub fn meshes(&self, entity: esker::Entity) -> Vec<Shown> {
        let world = self.0.world();
        let children = world.get::<Children>(self.link(entity)).map_or(&[][..], |children| children);
        let mut shown = Vec::from_iter(children.iter().filter_map(|child| {
            let (kind, handle) = (*world.get::<VoxelMesh>(*child)?, world.get::<Mesh3d>(*child)?.clone());
            let mesh = world.resource::<Assets<Mesh>>().get(&handle).unwrap().clone();
            Some(Shown { kind, handle, mesh, transform: *world.get(*child)? })
        }));
        shown.sort_by_key(|it| it.kind.layer);
        shown
    }

    pub fn chunk(&mut self, x: i64, y: i64, z: i64) -> esker::Entity {
        self.theirs().resource::<esker::ChunkIndex>().get(ChunkCoord::new(x, y, z)).expect("the chunk is loaded")
    }
}

pub struct Shown {
    pub kind: VoxelMesh,
    pub handle: Mesh3d,
    pub mesh: Mesh,
    pub transform: GlobalTransform,
}

impl Shown {
    /// In Bevy's world.
    pub fn triangles(&self) -> Vec<[Vec3; 3]> {
        let corners = |it: [Vec3; 3]| it.map(|corner| self.transform.transform_point(corner));
        self.mesh.triangles().unwrap().map(|triangle| corners(triangle.vertices)).collect()
    }

    pub fn colors(&self) -> &[[f32; 4]] {
        match self.mesh.attribute(Mesh::ATTRIBUTE_COLOR) {
            Some(bevy_mesh::VertexAttributeValues::Float32x4(colors)) => colors,
            other => panic!("{other:?} are no colours"),
        }
    }
}

/// The cubic metres that closed meshes hold, which is negative if they are inside out.
pub fn enclosed(meshes: &[Shown]) -> f64 {
    let cone = |[a, b, c]: [Vec3; 3]| a.as_dvec3().dot(b.as_dvec3().cross(c.as_dvec3())) / 6.0;
    meshes.iter().flat_map(Shown::triangles).map(cone).sum()
}

/// The lowest and highest corner of the box round meshes.
pub fn bounds(meshes: &[Shown]) -> (Vec3, Vec3) {
    let corners = meshes.iter().flat_map(Shown::triangles).flatten();
    corners.fold((Vec3::MAX, Vec3::MIN), |(min, max), corner| (min.min(corner), max.max(corner)))
}
