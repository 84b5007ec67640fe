//! What the user can do to the simulation.

use std::time::Duration;

use esker_physics::blocks::Blocks;
use esker_physics::prelude::*;

use super::explorer::{Explorer, Steering};
use super::overlays::{Overlay, Overlays};
use super::ride::Ride;
use crate::scene::showpiece::{Craft, Showpiece, Staged, Start};
use crate::scene::{explode, extent, level};

/// How far the pointer reaches, in metres.
const REACH: f32 = 300.0;
const THROW_SPEED: f32 = 18.0;
/// From higher than this, a flier who starts to walk is put on the ground.
const SHORT_DROP: f32 = 8.0;
/// A walker who falls this far below the map is flown home.
const LONGEST_FALL: f64 = 48.0;

/// What one click or key asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Dig,
    Build,
    /// Builds from now on with the material that is pointed at.
    Pick,
    Throw,
    Blast,
    WalkOrFly,
    /// Takes the controls of the scene's craft, or lets go of them.
    BoardOrAlight,
    NextShowpiece,
    GoHome,
    Reload,
    Unload,
    Pause,
    /// Pauses, and runs one tick.
    Step,
    /// Multiplies the radius of the islands.
    ScaleIslands(f32),
    Toggle(Overlay),
}

/// The last thing that the user should be told.
#[derive(Resource, Default)]
struct Notice(String);

pub struct Sandbox {
    pub sim: Simulation,
    pub explorer: Explorer,
    pub overlays: Overlays,
    pub material: Voxel,
    pub paused: bool,
    /// How far the frame is through the last tick.
    pub fraction: f32,
    /// Loads the map again after an unload.
    map: LoadPrimaryMap,
    thrown: usize,
    showing: Option<(Showpiece, Start)>,
    /// The showpiece that the user has asked for in place of this world.
    wanted: Option<Showpiece>,
}

impl Sandbox {
    pub fn new(mut sim: Simulation, map: LoadPrimaryMap) -> Self {
        sim.add_systems(Stage::BeforePhysics, keep_previous_poses);
        let overlays = Overlays::new(&mut sim);
        let world = sim.world_mut();
        let mut settings = world.resource_mut::<VoxelSettings>();
        (settings.meshing, settings.ambient_occlusion) = (true, true);
        world.init_resource::<Notice>();
        world.add_observer(|on: On<MapError>, mut notice: ResMut<Notice>| notice.0 = on.event().to_string());
        world.add_observer(|_: On<PrimaryMapUnloaded>, mut notice: ResMut<Notice>| {
            notice.0 = "Unloaded the map: R loads it again".into()
        });
        world.add_observer(|on: On<PrimaryMapLoaded>, mut notice: ResMut<Notice>| {
            notice.0 = if on.event().reloaded { "Reloaded the map" } else { "Loaded the map" }.into();
        });
        let explorer = Explorer::spawn(world);
        sim.sync();
        Self {
            sim,
            explorer,
            overlays,
            material: Voxel(1),
            paused: false,
            fraction: 1.0,
            map,
            thrown: 0,
            showing: None,
            wanted: None,
        }
    }

    pub fn of(showpiece: Showpiece) -> Self {
        let Staged { sim, map, start } = showpiece.stage();
        let mut sandbox = Self { showing: Some((showpiece, start)), ..Self::new(sim, map) };
        sandbox.explorer.begin(sandbox.sim.world_mut(), start);
        sandbox.advance(Steering::default(), Duration::ZERO);
        sandbox
    }

    pub fn showpiece(&self) -> Option<Showpiece> {
        self.showing.map(|(showpiece, _)| showpiece)
    }

    /// The sandbox that the user has asked for in place of this one.
    pub fn successor(&self) -> Option<Self> {
        self.wanted.map(Self::of)
    }

    /// Moves the explorer, and runs the ticks that a frame's time makes due.
    pub fn advance(&mut self, steering: Steering, elapsed: Duration) {
        self.explorer.steer(self.sim.world_mut(), steering, elapsed.as_secs_f32().min(0.25));
        self.fraction = if self.paused { 1.0 } else { self.sim.advance(elapsed) };
        self.explorer.settle(&mut self.sim, self.fraction, elapsed.as_secs_f32());
        if self.is_falling_for_ever() {
            self.go_home();
        }
    }

    fn go_home(&mut self) {
        let world = self.sim.world_mut();
        match self.showing {
            Some((_, Start::Aboard(craft))) if Ride::right(world, craft).is_none() => self.explorer.go_home(world),
            Some((_, start)) => self.explorer.begin(world, start),
            None => self.explorer.go_home(world),
        }
    }

    fn board_or_alight(&mut self) {
        let craft = self.sim.world().iter_component::<Craft>().next().map(|(craft, _)| craft);
        match craft {
            _ if self.explorer.craft().is_some() => self.explorer.alight(self.sim.world_mut()),
            Some(craft) => self.explorer.board(self.sim.world_mut(), craft),
            None => self.tell("There is nothing to drive or fly here: G goes to another scene"),
        }
    }

    /// Carries out an action, with the pointer along `aim`.
    pub fn perform(&mut self, action: Action, aim: Vec3) {
        let (hit, walking) = (self.hit(aim), self.explorer.is_walking(self.sim.world()));
        let (target, volume) = (hit.and_then(|hit| hit.voxel.or(hit.cell)), hit.filter(|hit| hit.cell.is_some()));
        self.tell("");
        match (action, target) {
            (Action::Dig, Some(hit)) if let Some(volume) = volume => {
                self.set_in(volume.entity, hit.position, Voxel::AIR)
            }
            (Action::Build, Some(hit)) if let Some(volume) = volume => {
                self.set_in(volume.entity, hit.adjacent(), self.material)
            }
            (Action::Blast, _) if let Some(hit) = hit => {
                explode(self.sim.world_mut(), hit.point).unwrap_or_else(|error| self.tell(&error.to_string()));
            }
            (Action::Dig, Some(hit)) => self.sim.edit(VoxelEdit::set(hit.position, Voxel::AIR)),
            (Action::Build, Some(hit)) => self.build(hit.adjacent()),
            (Action::Pick, Some(hit)) => self.material = hit.material,
            (Action::Dig | Action::Build | Action::Pick, None) | (Action::Blast, _) => {
                self.tell("No voxel with a collider is under the pointer")
            }
            (Action::Throw, _) => self.throw(aim),
            (Action::WalkOrFly, _) if walking || self.explorer.craft().is_some() => {
                self.explorer.set_walking(self.sim.world_mut(), false);
            }
            (Action::WalkOrFly, _) => self.land(hit),
            (Action::BoardOrAlight, _) => self.board_or_alight(),
            (Action::NextShowpiece, _) => {
                self.wanted = Some(self.showpiece().map_or(Showpiece::ALL[0], Showpiece::next))
            }
            (Action::GoHome, _) => self.go_home(),
            (Action::Reload, _) if self.showing.is_some() => self.wanted = self.showpiece(),
            (Action::Reload | Action::Unload, _) if level(self.sim.world()).is_some() => {
                self.tell("A map that is a volume is not reloaded or unloaded");
            }
            (Action::Reload, _) => self.reload(),
            (Action::Unload, _) => {
                self.explorer.set_walking(self.sim.world_mut(), false);
                self.sim.world_mut().trigger(UnloadPrimaryMap);
            }
            (Action::Pause, _) => self.paused = !self.paused,
            (Action::Step, _) => {
                self.paused = true;
                self.sim.tick();
            }
            (Action::ScaleIslands(factor), _) => {
                let mut island = self.sim.world_mut().resource_mut::<PhysicsIsland>();
                let radius = island.radius() * factor;
                if let Err(error) = island.set_radius(radius) {
                    self.tell(&error.to_string());
                }
            }
            (Action::Toggle(overlay), _) => self.overlays.toggle(overlay),
        }
    }

    pub fn eye(&self) -> WorldPos {
        self.explorer.eye(self.sim.world(), self.fraction)
    }

    /// The terrain or the volume along `aim`. Other bodies do not hide it, so that the ground under one can be dug.
    pub fn hit(&self, aim: Vec3) -> Option<Hit> {
        let (world, own) = (self.sim.world(), self.explorer.craft());
        let has_voxels = |entity| {
            Some(entity) != own && world.get::<PhysicsBody>(entity).is_none_or(|it| it.shape == PhysicsShape::Voxels)
        };
        self.sim.physics().search(HitFilter::default()).matching(&has_voxels).cast_ray(self.eye(), aim, REACH)
    }

    /// The voxel of the terrain along `aim`.
    pub fn target(&self, aim: Vec3) -> Option<VoxelHit> {
        self.hit(aim)?.voxel
    }

    /// The fluid that the eye is under.
    pub fn fluid_at_eye(&self) -> Option<Voxel> {
        let ray =
            self.sim.physics().cast_ray(self.eye(), Vec3::Y, 0.01, HitFilter::default().with_fluids().without_bodies());
        let material = ray?.voxel?.material;
        self.sim.world().resource::<Blocks>().get(material).as_fluid().map(|_| material)
    }

    fn set_in(&mut self, volume: Entity, cell: VoxelPos, material: Voxel) {
        self.sim.world_mut().resource_mut::<VoxelEdits>().push_to(volume, VoxelEdit::set(cell, material));
    }

    pub fn notice(&self) -> &str {
        let notice = &self.sim.world().resource::<Notice>().0;
        self.showpiece().filter(|_| notice.is_empty()).map_or(notice, |it| super::hud::hint(it))
    }

    fn tell(&mut self, text: &str) {
        text.clone_into(&mut self.sim.world_mut().resource_mut::<Notice>().0);
    }

    /// Walks from where the explorer is if the ground is near, and else from the top of the target.
    fn land(&mut self, target: Option<Hit>) {
        let below = self.sim.physics().cast_ray(self.eye(), Vec3::NEG_Y, SHORT_DROP, HitFilter::default());
        // Round a planet, every fall ends on the ground.
        if self.showpiece() != Some(Showpiece::Planet) && below.is_none_or(|hit| hit.distance < ACTOR_HEIGHT) {
            let up = |cell: &VoxelPos| cell.checked_offset(IVec3::Y);
            let start = |hit: Hit| hit.voxel.map(|voxel| voxel.position).or_else(|| up(&hit.point.voxel()?));
            let is_air = |cell| !self.sim.voxel(cell).is_solid();
            let mut column = std::iter::successors(target.and_then(start), up);
            let Some(feet) = column.find(|cell| is_air(*cell) && up(cell).is_some_and(is_air)) else {
                return self.tell("Point at the ground that you want to walk on");
            };
            let middle = feet.center().offset_by(DVec3::Y * 0.45);
            self.sim.world_mut().entity_mut(self.explorer.entity).insert(middle);
        }
        self.explorer.set_walking(self.sim.world_mut(), true);
    }

    /// Other bodies may be buried, to show what becomes of them.
    fn build(&mut self, cell: VoxelPos) {
        let cube = PhysicsShape::Cuboid { half_extents: Vec3::splat(0.49) };
        let inside =
            self.sim.physics().overlaps(&cube, cell.center(), Quat::IDENTITY, HitFilter::default().without_terrain());
        if inside.contains(&self.explorer.entity) {
            self.tell("You are standing there");
        } else {
            self.sim.edit(VoxelEdit::set(cell, self.material));
        }
    }

    fn throw(&mut self, aim: Vec3) {
        let shape = match self.thrown % 3 {
            0 => PhysicsShape::Cuboid { half_extents: Vec3::splat(0.4) },
            1 => PhysicsShape::Sphere { radius: 0.4 },
            _ => PhysicsShape::Capsule { half_height: 0.3, radius: 0.3 },
        };
        let (eye, aim) = (self.eye(), aim.normalize());
        // Far enough from the eye to be clear of a walker's own body.
        let start = eye.offset_by((aim * 1.5).as_dvec3());
        let filter = HitFilter::default().excluding(self.explorer.entity);
        if self.sim.physics().cast_shape(&shape, eye, Quat::IDENTITY, aim, 1.5, filter.without_bodies()).is_some() {
            return self.tell("There is no room to throw");
        }
        self.thrown += 1;
        let velocity = Velocity { linear: aim * THROW_SPEED, angular: Vec3::new(2.0, 1.0, 0.5) };
        self.sim.world_mut().spawn((
            start,
            PhysicsBody::dynamic(shape),
            velocity,
            Damping { linear: 0.2, angular: 2.0 },
        ));
    }

    fn reload(&mut self) {
        let world = self.sim.world_mut();
        if *world.resource::<MapStatus>() == MapStatus::Empty {
            world.trigger(self.map.clone());
        } else {
            world.trigger(ReloadPrimaryMap);
        }
    }

    fn is_falling_for_ever(&self) -> bool {
        let world = self.sim.world();
        let falling = world.get::<CharacterState>(self.explorer.entity).is_some_and(|state| state.velocity.y < -10.0);
        let floor = || extent(world).map(|(min, _)| min);
        falling && floor().and_then(|floor| floor.offset_from(self.eye())).is_some_and(|up| up.y > LONGEST_FALL)
    }
}

type Posed = (Entity, &'static WorldPos, Option<&'static Rotation>, Has<PreviousPose>);

fn keep_previous_poses(mut commands: Commands, new: Query<Posed, Added<PhysicsBody>>) {
    for (entity, &position, rotation, kept) in &new {
        if !kept {
            commands
                .entity(entity)
                .insert(PreviousPose { position, rotation: rotation.copied().unwrap_or_default().0 });
        }
    }
}
