//! Plays random operations over bad links. Whenever it is quiet, each client must have what the server has.
//!
//! The oracle knows nothing of the crate's own records: it compares worlds, by the rules in the manual.
//! `ESKER_OPERATIONS` sets how many operations are played, five hundred for each seed.

use esker_physics::blocks::{Block, Blocks};
use esker_physics::volumes::{Collapse, Debris, DebrisLimits, Explosion, Explosions, VoxelVolume};
use fastrand::Rng;

use crate::rig::*;

const PER_SEED: usize = 500;
const RANGE: f64 = 24.0;
/// Where things happen: at zero, just out of its range, and far away.
const SITES: [i64; 4] = [0, 0, 150, 1_000_000_000_000];

struct Game {
    rig: Rig,
    dice: Rng,
    entities: Vec<Entity>,
    snapshot: Option<Snapshot>,
}

impl Game {
    fn pick<T: Copy>(&mut self, list: &[T]) -> Option<T> {
        self.dice.choice(list).copied()
    }

    fn cell(&mut self) -> VoxelPos {
        cell(SITES[self.dice.usize(..SITES.len())] + self.dice.i64(-6..6), self.dice.i64(-1..4), self.dice.i64(-6..6))
    }

    fn vector(&mut self, size: f32) -> Vec3 {
        (Vec3::new(self.dice.f32(), self.dice.f32(), self.dice.f32()) * 2.0 - 1.0) * size
    }

    fn players(&self) -> Vec<Entity> {
        self.rig.server.players().collect()
    }

    fn operate(&mut self) {
        match self.dice.u32(..12) {
            10 | 11 => self.shape(),
            0 | 1 => self.edit(),
            2 | 3 => self.spawn(),
            4..=7 => self.change(),
            8 => self.play(),
            _ => self.upset(),
        }
    }

    fn edit(&mut self) {
        let (at, material) = (self.cell(), Voxel(self.dice.u16(..4)));
        match self.dice.u32(..8) {
            0 => self.rig.sim.edit(VoxelEdit::sphere(at, self.dice.f32() * 3.0, material)),
            1 => self.rig.sim.edit(VoxelEdit::fill(VoxelPos { y: 40, ..at }, cell(at.x + 30, 60, at.z + 30), material)),
            2 => self.rig.world().resource_mut::<VoxelEdits>().unload_chunk(VoxelPos { y: 40, ..at }.chunk()),
            3 => {
                let slab = Block::boxes([(Vec3::ZERO, Vec3::ONE.with_y(self.dice.u8(1..=4) as f32 / 4.0))]);
                self.rig.world().resource_mut::<Blocks>().set(Voxel(3), slab).unwrap();
            }
            _ => self.rig.sim.edit(VoxelEdit::set(at, material)),
        }
    }

    fn spawn(&mut self) {
        let (at, velocity, health) =
            (self.cell().center(), Velocity::linear(self.vector(4.0)), Health(self.dice.u32(..)));
        let world = self.rig.sim.world_mut();
        let entity = match self.dice.u32(..6) {
            0 => world.spawn(health),
            1 => world.spawn((at, health)),
            2 => world.spawn((at.offset_by(DVec3::Y * 30.0), PhysicsBody::fixed(PhysicsShape::cuboid(30.0, 1.0, 1.0)))),
            _ => world.spawn((at, PhysicsBody::dynamic(cube(0.3)), velocity, Damping { linear: 1.0, angular: 2.0 })),
        };
        self.entities.push(entity.id());
    }

    /// Makes, edits, cuts and replaces volumes, and cuts terrain loose.
    fn shape(&mut self) {
        let volumes = Vec::from_iter(self.rig.sim.world().iter_component::<VoxelVolume>().map(|(entity, _)| entity));
        let (at, target, choice) = (self.cell(), self.pick(&volumes), self.dice.u32(..12));
        let (size, x) = ([0.1, 0.1, 0.05][self.dice.usize(..3)], self.dice.i64(0..40));
        let across = UVec3::new(self.dice.u32(4..70), self.dice.u32(2..9), if choice == 0 { 70 } else { 5 });
        let fresh = VoxelVolume::from_fn(size, across, |_| Voxel(self.dice.u16(1..3)));
        let (material, world) = (Voxel(self.dice.u16(..3)), self.rig.sim.world_mut());
        let mut edit = |target, edit: VoxelEdit| world.resource_mut::<VoxelEdits>().push_to(target, edit);
        match (choice, target) {
            (3 | 4, Some(target)) => edit(target, VoxelEdit::fill(cell(x, -9, -9), cell(x, 99, 99), Voxel::AIR)),
            (5, Some(target)) => edit(target, VoxelEdit::sphere(cell(x, 0, 0), 3.0, material)),
            (6, Some(target)) => _ = world.entity_mut(target).insert(fresh),
            (7, Some(target)) => _ = world.entity_mut(target).remove::<VoxelVolume>(),
            (8, _) => world.resource_mut::<Explosions>().push(Explosion::new(at.center(), 1.5)).unwrap(),
            (9, _) => {
                self.rig.sim.edit(VoxelEdit::fill(VoxelPos { y: -1, ..at }, VoxelPos { y: 3, ..at }, ROCK));
                self.rig.run(self.dice.usize(1..20));
                self.rig.sim.edit(VoxelEdit::set(VoxelPos { y: 0, ..at }, Voxel::AIR));
            }
            (10, _) => self.entities.extend(target),
            _ => {
                let kind = if choice < 2 { PhysicsBodyType::Static } else { PhysicsBodyType::Dynamic };
                let body = (PhysicsBody::new(kind, PhysicsShape::Voxels), Damping { linear: 1.0, angular: 2.0 });
                self.entities.push(world.spawn((VoxelPos { y: 8, ..at }.center(), body, fresh)).id());
            }
        }
    }

    fn change(&mut self) {
        self.entities.retain(|entity| self.rig.sim.world().contains(*entity));
        let (entities, players) = (self.entities.clone(), self.players());
        let (Some(entity), Some(other), Some(player)) =
            (self.pick(&entities), self.pick(&entities), self.pick(&players))
        else {
            return;
        };
        let (at, number, turn) = (self.cell().center(), self.dice.u32(..), Quat::from_scaled_axis(self.vector(3.0)));
        let mut entity = self.rig.sim.world_mut().entity_mut(entity);
        if self.dice.u32(..8) == 0 {
            return entity.despawn();
        }
        match self.dice.u32(2..15) {
            2 => entity.insert(Health(number)),
            3 => entity.remove::<(Health, Target)>(),
            4 => entity.insert(Target(other)),
            5 => entity.insert(Pocket(number.to_string())),
            6 => entity.insert(Owner(player)),
            7 => entity.remove::<(Owner, Visibility)>(),
            8 => entity.insert(Visibility::nearby().only([player])),
            9 => entity.insert(if number % 2 == 0 { Visibility::everywhere() } else { Visibility::hidden() }),
            10 => entity.remove::<PhysicsBody>(),
            11 => entity.remove::<WorldPos>(),
            12 => entity.insert(Rotation(turn)),
            _ => entity.insert(at),
        };
    }

    fn play(&mut self) {
        let (peer, walk, dig) =
            (self.dice.usize(..self.rig.peers.len()), self.vector(1.0).with_y(0.0), Some(self.cell()));
        let volumes = self.rig.peers[peer].sim.world().iter_component::<VoxelVolume>().map(|(entity, _)| entity);
        let carve = self.pick(&Vec::from_iter(volumes)).map(|entity| (entity, cell(self.dice.i64(0..4), 0, 0)));
        self.rig.peers[peer].input = Input { walk, jump: self.dice.bool(), dig, carve, shoot: None };
    }

    fn upset(&mut self) {
        let (peer, players, at) = (self.dice.usize(..self.rig.peers.len()), self.players(), self.cell());
        match self.dice.u32(..12) {
            0 if self.rig.peers.len() < 4 => {
                self.rig.connect(bad_link(self.dice.u64(..)).with_jitter(Duration::from_millis(40)).with_loss(0.1));
            }
            1 => {
                let Peer { sim, client, .. } = &mut self.rig.peers[peer];
                client.reconnect(sim, self.rig.now);
            }
            2 => self.rig.peers[peer].cut(self.dice.bool()),
            3 => self.snapshot = Some(self.rig.sim.snapshot()),
            4 => self.snapshot.iter().for_each(|snapshot| self.rig.sim.restore(snapshot).unwrap()),
            5 => self.rig.world().insert_resource(Score(self.dice.u32(..))),
            6 => _ = self.rig.world().remove_resource::<Score>(),
            7 => self.rig.world().insert_resource(Protected),
            8 => _ = self.rig.world().remove_resource::<Protected>(),
            _ => {
                let player =
                    self.pick(&players).and_then(|player| self.rig.sim.world_mut().get_entity_mut(player).ok());
                player.into_iter().for_each(|mut player| _ = player.insert(VoxelPos { y: 7, ..at }.center()));
            }
        }
    }

    /// A body that is wedged can tremble for ever, and then it would never be quiet.
    fn remove_the_restless(&mut self) {
        let world = self.rig.sim.world_mut();
        let is_restless = |body: &EntityRef| {
            body.get::<PhysicsBody>().is_some_and(|body| body.body_type == PhysicsBodyType::Dynamic)
                && body.contains::<RigidBodyHandle>()
                && !(body.contains::<Sleeping>() || body.contains::<Held>() || body.contains::<Buried>())
        };
        let restless = Vec::from_iter(world.iter_entities().filter(is_restless).map(|body| body.id()));
        restless.into_iter().for_each(|body| _ = world.despawn(body));
    }

    /// Waits until the clients agree with the server. They must then go on agreeing.
    fn settle(&mut self, seed: u64) {
        for peer in &mut self.rig.peers {
            peer.cut(false);
            peer.input = Input::default();
        }
        let (mut agreed, mut last) = (0, Ok(()));
        for round in 0..120 {
            if round == 60 {
                self.remove_the_restless();
            }
            self.rig.run(30);
            for Peer { sim, client, .. } in &mut self.rig.peers {
                if let Status::Disconnected(why) = client.status() {
                    // A client that was cut off when it was dropped learns only that the server does not know it.
                    let forgotten = why.detail == "reset by peer";
                    assert!(matches!(why.cause, Cause::Kicked | Cause::TimedOut) || forgotten, "seed {seed}: {why}");
                    client.reconnect(sim, self.rig.now);
                }
            }
            last = (0..self.rig.peers.len()).try_for_each(|peer| compare(&self.rig, peer));
            agreed = if last.is_ok() { agreed + 1 } else { 0 };
            if agreed == 3 {
                return;
            }
        }
        panic!("seed {seed}: {last:?}");
    }
}

macro_rules! same {
    ($client:expr, $server:expr, $($what:tt)*) => {
        match ($client, $server) {
            (client, server) if client != server => {
                return Err(format!("{}: the client has {client:?}, and not {server:?}", format!($($what)*)));
            }
            _ => {}
        }
    };
}

fn compare(rig: &Rig, peer: usize) -> Result<(), String> {
    let (server, client) = (rig.sim.world(), rig.peers[peer].sim.world());
    let player = rig.peers[peer].client.player().and_then(|own| rig.original(peer, own)).ok_or("it has no player")?;
    let center = position(&rig.sim, player);
    same!(client.get_resource::<Score>(), server.get_resource::<Score>(), "the score");
    same!(client.resource::<Blocks>().get(Voxel(3)), server.resource::<Blocks>().get(Voxel(3)), "the slab");
    same!(rig.peers[peer].sim.audit().is_clean(), true, "a clean audit");

    let hash = |world, coord| chunk_at(world, coord).cloned().unwrap_or_default().content_hash();
    for (coord, _) in client.resource::<ChunkIndex>().iter() {
        same!(hash(client, coord), hash(server, coord), "chunk {coord}");
        same!(
            gap(coord.voxel(UVec3::splat(16)).corner(), center) < RANGE + 48.0 + 28.0,
            true,
            "chunk {coord} in range"
        );
    }
    for step in (0..27).map(|n| IVec3::new(n % 3, n / 3 % 3, n / 9) - 1) {
        let coord = center.offset_by(step.as_dvec3().normalize_or_zero() * RANGE).chunk().unwrap();
        same!(client.resource::<Streaming>().is_pending(coord), false, "chunk {coord} pending");
    }
    let strays = client.iter_component::<StableId>().filter(|(_, id)| server.entity_with_id(**id).is_none());
    same!(strays.count(), 0, "entities that the server lacks");
    server.iter_entities().try_for_each(|entity| compare_entity(rig, peer, player, entity))
}

fn compare_entity(rig: &Rig, peer: usize, player: Entity, original: EntityRef) -> Result<(), String> {
    let (entity, rule) = (original.id(), original.get::<Visibility>());
    let has_value = original.contains::<Health>() || original.contains::<Target>() || original.contains::<Pocket>();
    let volume = original.get::<VoxelVolume>();
    let replicated = has_value || rule.is_some() || original.contains::<PhysicsBody>() || volume.is_some();
    let everywhere = rule == Some(&Visibility::everywhere());
    let admitted = everywhere
        || rule.is_none_or(|rule| [Visibility::nearby(), Visibility::nearby().only([player])].contains(rule));
    let is_beam = |body: &PhysicsBody| body.shape == PhysicsShape::cuboid(30.0, 1.0, 1.0);
    let reach = if original.get().is_some_and(is_beam) { 30.0 } else { 0.0 };
    let distance = original
        .get::<WorldPos>()
        .filter(|_| !everywhere)
        .map_or(0.0, |at| gap(*at, position(&rig.sim, player)) - reach);
    let Some(replica) = rig.replica(peer, entity).map(|replica| rig.peers[peer].sim.world().entity(replica)) else {
        same!(false, replicated && admitted && distance < RANGE - 2.0, "{entity} present");
        return Ok(());
    };
    same!(true, replicated && admitted && distance < RANGE + 48.0 + 58.0, "{entity} present");
    // The client's own character is kept in the frame of what it stands on, and may round the other way.
    let rounded = |(ours, theirs): (&WorldPos, &WorldPos)| entity == player && gap(*ours, *theirs) < 0.002;
    if !replica.get().zip(original.get()).is_some_and(rounded) {
        same!(replica.get::<WorldPos>(), original.get::<WorldPos>(), "{entity}");
    }
    let turn = |entity: EntityRef| entity.get::<Rotation>().copied().unwrap_or_default().0;
    let alike = turn(replica).abs_diff_eq(turn(original), 1e-5) || turn(replica).abs_diff_eq(-turn(original), 1e-5);
    same!(alike || !original.contains::<WorldPos>(), true, "{entity} turned alike");
    same!(
        replica.get::<PhysicsBody>().map(|it| &it.shape),
        original.get::<PhysicsBody>().map(|it| &it.shape),
        "{entity}"
    );
    same!(replica.get::<VoxelVolume>(), volume, "{entity}");
    same!((replica.get::<Debris>(), replica.get()), (original.get::<Debris>(), None::<&PendingParts>), "{entity}");
    same!(replica.get::<Health>(), original.get::<Health>(), "{entity}");
    let owns = original.get::<Owner>().map_or(entity, |owner| owner.0) == player;
    same!(replica.get::<Pocket>(), original.get::<Pocket>().filter(|_| owns), "{entity}");
    let target =
        replica.get::<Target>().map(|it| Some(it.0).filter(|named| rig.peers[peer].sim.world().contains(*named)));
    same!(target, original.get::<Target>().map(|it| rig.replica(peer, it.0)), "the target of {entity}");
    Ok(())
}

/// Rock below zero.
struct Plain;

impl ChunkSource for Plain {
    fn load(&self, _: ChunkCoord) -> Result<ChunkVoxelData, SourceError> {
        Ok(ChunkVoxelData::uniform(ROCK))
    }

    fn is_air(&self, coord: ChunkCoord) -> bool {
        coord.y >= 0
    }

    fn identity(&self) -> String {
        "plain".into()
    }
}

#[test]
fn once_it_is_quiet_every_client_has_what_the_server_has() {
    let operations = std::env::var("ESKER_OPERATIONS").map_or(4 * PER_SEED, |number| number.parse().unwrap());
    for seed in 0..operations.div_ceil(PER_SEED) as u64 {
        let settings = ServerSettings::default().with_send_every([3, 1, 3, 6][seed as usize % 4]);
        let mut rig =
            Rig::empty(settings.with_bandwidth([512_000, 512_000, 64_000][seed as usize % 3]), &Identity::generate());
        rig.world().resource_mut::<Start>().1 = RANGE as f32;
        rig.world().resource_mut::<Streaming>().set_source(Plain);
        rig.world().resource_mut::<Streaming>().set_in_step(true);
        rig.world().insert_resource(Collapse::default().with_max_voxels(2000));
        rig.world().insert_resource(DebrisLimits::default().with_min_voxels(2).with_max_pieces(20));
        (0..2).for_each(|peer| _ = rig.join(bad_link(seed * 2 + peer)));
        let mut game = Game { rig, dice: Rng::with_seed(seed), entities: Vec::new(), snapshot: None };
        for operation in 1..=PER_SEED {
            game.operate();
            game.rig.run(game.dice.usize(..3));
            if operation % 125 == 0 {
                game.settle(seed);
            }
        }
    }
}
