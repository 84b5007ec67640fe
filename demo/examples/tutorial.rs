//! The game that `docs/tutorial.md` builds. A test checks that this file is the code of that page, in order.

use std::error::Error;
use std::path::Path;
use std::sync::mpsc::{Receiver, TryRecvError, channel};
use std::time::{Duration, Instant};

use esker_net::socket::{Socket, Udp};
use esker_net::*;
use esker_physics::blocks::{Block, Blocks};
use esker_physics::prelude::*;
use esker_physics::registry::Uses;
use esker_physics::volumes::{Collapse, Explosion, Explosions};
use serde::{Deserialize, Serialize};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const ROCK: Voxel = Voxel(1);
const GOLD: Voxel = Voxel(2);

/// Rock below y = 0, with gold in one cell of every seven.
struct Ground;

impl ChunkSource for Ground {
    fn load(&self, chunk: ChunkCoord) -> Result<ChunkVoxelData, SourceError> {
        let material = |at: VoxelPos| if (at.x + 2 * at.y + 3 * at.z).rem_euclid(7) == 3 { GOLD } else { ROCK };
        Ok(ChunkVoxelData::from_fn(|cell| material(chunk.voxel(cell))))
    }

    fn is_air(&self, chunk: ChunkCoord) -> bool {
        chunk.y >= 0
    }

    /// A save refuses to open on ground with another name.
    fn identity(&self) -> String {
        "deep dig ground 1".into()
    }
}

fn lay_ground(sim: &mut Simulation) {
    let mut streaming = sim.world_mut().resource_mut::<Streaming>();
    streaming.set_source(Ground);
    // Each tick waits for its chunks, so every run is the same. With a slow source, leave this off.
    streaming.set_in_step(true);
}

#[test]
fn ground_loads_round_an_anchor() {
    let mut sim = Simulation::new();
    lay_ground(&mut sim);
    sim.world_mut().spawn((WorldPos::ZERO, Anchor, StreamingRange(16.0)));
    sim.tick();
    assert_eq!([0, -1, -2].map(|y| sim.voxel(VoxelPos::new(0, y, 0))), [Voxel::AIR, ROCK, GOLD]);
}

#[derive(Component, Clone, Serialize, Deserialize)]
struct Miner {
    name: String,
}

#[derive(Component, Clone, Serialize, Deserialize)]
struct Bag {
    gold: u32,
}

fn spawn_miner(world: &mut World, name: &str) -> Entity {
    let place = world.iter_component::<Miner>().count() as f64;
    // A body's position is its middle. This capsule is 1.8 m tall.
    let start = WorldPos::from_meters(0.5 + 2.0 * place, 1.0, 0.5);
    let body = (PhysicsBody::kinematic(PhysicsShape::capsule(0.55, 0.35)), CharacterController::default());
    world.spawn((start, body, Anchor, StreamingRange(16.0), Miner { name: name.into() }, Bag { gold: 0 })).id()
}

#[test]
fn a_miner_walks_on_the_ground() {
    let mut sim = Simulation::new();
    lay_ground(&mut sim);
    let ada = spawn_miner(sim.world_mut(), "ada");
    sim.world_mut().get_mut::<CharacterController>(ada).unwrap().walk = Vec3::X * 4.0;
    (0..60).for_each(|_| sim.tick());
    assert!(sim.world().get::<CharacterState>(ada).unwrap().grounded);
    assert!(sim.world().get::<WorldPos>(ada).unwrap().to_meters().x > 4.0);
}

fn fill_bags(mut changed: MessageReader<VoxelChangedEvent>, mut bags: Query<&mut Bag>) {
    for event in changed.read() {
        if let Some(mut bag) = event.cause.and_then(|miner| bags.get_mut(Entity::from_bits(miner)).ok()) {
            bag.gold += event.changes().filter(|(_, old, _)| *old == GOLD).count() as u32;
        }
    }
}

#[test]
fn whoever_digs_gold_first_gets_it() {
    let mut sim = Simulation::new();
    lay_ground(&mut sim);
    sim.add_systems(Stage::AfterPhysics, fill_bags);
    let miners = ["ada", "bob"].map(|name| spawn_miner(sim.world_mut(), name));
    for miner in miners {
        sim.block_edit(VoxelEdit::set(VoxelPos::new(0, -2, 0), Voxel::AIR).caused_by(miner.to_bits()));
    }
    sim.tick();
    assert_eq!(miners.map(|miner| sim.world().get::<Bag>(miner).unwrap().gold), [1, 0]);
}

/// The ticks that are left.
#[derive(Component, Clone, Serialize, Deserialize)]
struct Fuse(u32);

fn dynamite(at: WorldPos) -> impl Bundle {
    (at, PhysicsBody::dynamic(PhysicsShape::cuboid(0.1, 0.1, 0.2)), Fuse(120))
}

fn burn_fuses(
    mut fuses: Query<(Entity, &WorldPos, &mut Fuse)>,
    mut blasts: ResMut<Explosions>,
    mut commands: Commands,
) {
    for (stick, at, mut fuse) in &mut fuses {
        fuse.0 -= 1;
        if fuse.0 == 0 {
            blasts.push(Explosion::new(*at, 3.0)).expect("the radius is in range");
            commands.entity(stick).despawn();
        }
    }
}

/// All that only the server has.
fn open_mine(sim: &mut Simulation) -> Outcome {
    lay_ground(sim);
    sim.world_mut().resource_mut::<Blocks>().set(GOLD, Block::cube().with_hardness(100.0))?;
    sim.world_mut().insert_resource(Collapse::default());
    sim.add_systems(Stage::BeforePhysics, burn_fuses).add_systems(Stage::AfterPhysics, fill_bags);
    Ok(())
}

#[test]
fn a_blast_leaves_a_crater_with_loose_gold() -> Outcome {
    let mut sim = Simulation::new();
    open_mine(&mut sim)?;
    spawn_miner(sim.world_mut(), "ada");
    sim.world_mut().spawn(dynamite(WorldPos::from_meters(7.5, 1.0, 0.5)));
    (0..130).for_each(|_| sim.tick());
    assert_eq!(sim.voxel(VoxelPos::new(7, -1, 0)), Voxel::AIR);
    let mut loose = sim.world().iter_component::<esker_physics::volumes::VoxelVolume>();
    assert!(loose.any(|(_, nugget)| nugget.solids().all(|(_, material)| material == GOLD)));
    Ok(())
}

/// The default must mean that nothing is pressed.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Input {
    walk: Vec3,
    jump: bool,
    /// The direction in which to swing the pick.
    dig: Option<Vec3>,
}

#[derive(Clone, Serialize, Deserialize)]
struct BuyDynamite;

fn act(input: &Input, control: &mut Control) {
    control.controller.walk = input.walk.with_y(0.0).normalize_or_zero() * 4.0;
    control.controller.jump = if input.jump { 6.0 } else { 0.0 };

    let (miner, others) = (control.player(), HitFilter::default().excluding(control.player()));
    let aim = input.dig.and_then(Vec3::try_normalize);
    let hit = aim.and_then(|aim| control.physics().cast_ray(control.position(), aim, 2.0, others));
    if let Some(voxel) = hit.and_then(|hit| hit.voxel) {
        control.edit(VoxelEdit::set(voxel.position, Voxel::AIR).caused_by(miner.to_bits()));
    }
}

/// What the server and each client start from.
fn shared() -> Outcome<(Simulation, Protocol<Input>)> {
    let mut sim = Simulation::new();
    // A game that draws in 3D leaves this on in its clients, and gets a `ChunkMesh` for each chunk.
    sim.world_mut().resource_mut::<VoxelSettings>().meshing = false;
    sim.register_component::<Miner>("miner", Uses::REPLICATED | Uses::SAVED)?;
    sim.register_component::<Bag>("bag", Uses::REPLICATED | Uses::SAVED)?;
    sim.register_component::<Fuse>("fuse", Uses::SAVED)?;
    Ok((sim, Protocol::new("deep dig 1", act).client_message::<BuyDynamite>("buy dynamite").owner_only::<Bag>()))
}

fn login(world: &mut World, login: &Login) -> Result<Entity, String> {
    let name = login.credentials();
    if !(1..=12).contains(&name.len()) || !name.chars().all(|letter| letter.is_ascii_alphabetic()) {
        return Err("a name has 1 to 12 letters".into());
    }
    let known = world.iter_component::<Miner>().find(|(_, miner)| miner.name == name).map(|(entity, _)| entity);
    Ok(known.unwrap_or_else(|| spawn_miner(world, name)))
}

fn sell_dynamite(
    mut orders: MessageReader<FromClient<BuyDynamite>>,
    mut miners: Query<(&WorldPos, &mut Bag)>,
    mut commands: Commands,
) {
    for order in orders.read() {
        if let Some((at, mut bag)) = miners.get_mut(order.player).ok().filter(|(_, bag)| bag.gold > 0) {
            bag.gold -= 1;
            commands.spawn(dynamite(at.offset_by(DVec3::Y * 1.2)));
        }
    }
}

fn host(socket: impl Socket) -> Outcome<(Simulation, Server<Input>)> {
    let (mut sim, protocol) = shared()?;
    open_mine(&mut sim)?;
    sim.add_systems(Stage::BeforePhysics, sell_dynamite);
    let server = Server::new(&mut sim, &protocol, socket, &Identity::generate(), ServerSettings::default(), login)?;
    Ok((sim, server))
}

fn join(socket: impl Socket, invitation: Invitation, name: &str, now: Instant) -> Outcome<(Simulation, Client<Input>)> {
    let (mut sim, protocol) = shared()?;
    let invitation = invitation.with_credentials(name);
    let client = Client::new(&mut sim, &protocol, socket, &invitation, ClientSettings::default(), now)?;
    Ok((sim, client))
}

const TICK: Duration = Duration::from_nanos(1_000_000_000 / 60);

#[test]
fn bob_sees_what_ada_does_but_not_her_bag() -> Outcome {
    let (network, mut now) = (socket::Network::default(), Instant::now());
    let bad = socket::Conditions::default().with_latency(Duration::from_millis(50)).with_loss(0.05);
    let (mut mine, mut server) = host(network.socket())?;
    let (mut adas, mut ada) = join(network.socket(), server.invitation(), "ada", now)?;
    let (mut bobs, mut bob) = join(bad.impair(network.socket()), server.invitation(), "bob", now)?;

    for tick in 0..600 {
        now += TICK;
        server.tick(&mut mine, now);
        ada.update(&mut adas, now, |_| Input {
            dig: (60..140).contains(&tick).then_some(Vec3::NEG_Y),
            ..Input::default()
        });
        bob.update(&mut bobs, now, |_| Input::default());
        if tick == 200 {
            assert!(adas.world().get::<Bag>(ada.player().unwrap()).unwrap().gold > 0);
            adas.world_mut().write_message(ToServer(BuyDynamite));
        }
    }
    assert_eq!(bobs.voxel(VoxelPos::new(0, -2, 0)), Voxel::AIR);
    assert_eq!([bobs.world().iter_component::<Miner>().count(), bobs.world().iter_component::<Bag>().count()], [2, 1]);
    let ground = |sim: &Simulation| Vec::from_iter((-20..0).map(|y| sim.voxel(VoxelPos::new(1, y, 0))));
    assert!(ground(&bobs).contains(&Voxel::AIR), "the blast widened the shaft");
    assert_eq!(ground(&bobs), ground(&mine));
    Ok(())
}

fn host_saved(socket: impl Socket, folder: &Path) -> Outcome<(Simulation, Server<Input>)> {
    let (mut sim, server) = host(socket)?;
    sim.open_save(SaveConfig::new(folder))?;
    Ok((sim, server))
}

#[test]
fn the_mine_and_the_gold_outlast_the_server() -> Outcome {
    let (folder, network, mut now) = (tempfile::tempdir()?, socket::Network::default(), Instant::now());
    for dig in [Some(Vec3::NEG_Y), None] {
        let (mut mine, mut server) = host_saved(network.socket(), folder.path())?;
        let (mut adas, mut ada) = join(network.socket(), server.invitation(), "ada", now)?;
        for _ in 0..120 {
            now += TICK;
            server.tick(&mut mine, now);
            ada.update(&mut adas, now, |_| Input { dig, ..Input::default() });
        }
        // The second time, she has dug nothing.
        assert_eq!(adas.voxel(VoxelPos::new(0, -1, 0)), Voxel::AIR);
        assert!(adas.world().get::<Bag>(ada.player().unwrap()).unwrap().gold > 0);
        mine.close_save()?;
    }
    Ok(())
}

fn draw(sim: &Simulation, player: Entity) -> Option<String> {
    let world = sim.world();
    let middle = world.get::<WorldPos>(player)?.voxel()?;
    let letter = |cell: VoxelPos| {
        let mut bodies = world.iter_component::<PhysicsBody>().map(|(entity, _)| entity);
        match (
            bodies.find(|body| world.get::<WorldPos>(*body).and_then(|at| at.voxel()) == Some(cell)),
            sim.voxel(cell),
        ) {
            (Some(body), _) => world.get::<Miner>(body).and_then(|miner| miner.name.chars().next()).unwrap_or('*'),
            _ if world.resource::<Streaming>().is_pending(cell.chunk()) => '?',
            (_, Voxel::AIR) => ' ',
            (_, GOLD) => '$',
            _ => '#',
        }
    };
    let row = |y: i32| (-15..=15).map(move |x| letter(middle + IVec3::new(x, y, 0))).chain(['\n']);
    Some(format!("{}gold: {}", String::from_iter((-5..=5).rev().flat_map(row)), world.get::<Bag>(player)?.gold))
}

/// Each key lasts a quarter of a second. `tick` counts the ticks since it was pressed.
fn input(key: char, tick: u32) -> Input {
    let way = match key {
        'a' => Vec3::NEG_X,
        'd' => Vec3::X,
        's' => Vec3::NEG_Y,
        _ => Vec3::ZERO,
    };
    // Sideways, the pick swings at the height of the feet and then of the head.
    let dig = [way - Vec3::Y * 0.4, way + Vec3::Y * 0.4].get(tick as usize).copied().filter(|_| way != Vec3::ZERO);
    Input { walk: way, jump: key == 'w', dig: dig.filter(|_| key != 's' || tick == 0) }
}

/// Runs until the keys end. A host ticks its server in the same loop.
fn play(
    mut host: Option<(Simulation, Server<Input>)>,
    invitation: Invitation,
    name: &str,
    keys: Receiver<char>,
) -> Outcome {
    let (mut sim, mut client) = join(Udp::towards(invitation.address())?, invitation, name, Instant::now())?;
    let (mut pressed, mut due) = (Some((' ', 0)), Instant::now());
    loop {
        due += TICK;
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        host.iter_mut().for_each(|(mine, server)| server.tick(mine, Instant::now()));
        // The closure is called once for each tick that is due, which may be none or several.
        client.update(&mut sim, Instant::now(), |_| {
            let Some((key, ticks)) = &mut pressed else { return Input::default() };
            *ticks += 1;
            input(*key, *ticks - 1)
        });
        if let Status::Disconnected(why) = client.status() {
            return Err(why.to_string().into());
        }
        let Some(player) = client.player() else { continue };
        if pressed.take_if(|(_, ticks)| *ticks >= 15).is_some() {
            println!("{}", draw(&sim, player).unwrap_or_default());
        }
        match pressed.is_none().then(|| keys.try_recv()) {
            Some(Ok('q') | Err(TryRecvError::Disconnected)) => break,
            Some(Ok('b')) => sim.world_mut().write_message(ToServer(BuyDynamite)),
            Some(Ok(key)) => pressed = Some((key, 0)),
            _ => {}
        }
    }
    client.disconnect(Instant::now());
    if let Some((mut mine, server)) = host {
        server.close(Instant::now());
        mine.close_save()?;
    }
    Ok(())
}

fn main() -> Outcome {
    let (sender, keys) = channel();
    std::thread::spawn(move || {
        let lines = std::io::stdin().lines().map_while(Result::ok);
        lines.for_each(|line| line.chars().chain([' ']).for_each(|key| _ = sender.send(key)));
    });
    println!("Type keys, then Enter. a, d: walk and dig; s: dig down; w: jump; b: buy dynamite; q: quit");
    match &Vec::from_iter(std::env::args().skip(1))[..] {
        [name, invitation] => play(None, invitation.parse()?, name, keys),
        [] => {
            let (mine, server) = host_saved(Udp::bind("127.0.0.1:0".parse()?)?, Path::new("deep-dig-save"))?;
            let invitation = server.invitation();
            println!("Others join with the arguments: NAME \"{invitation}\"");
            play(Some((mine, server)), invitation, "host", keys)
        }
        _ => Err("give no arguments to host, or a name and an invitation to join".into()),
    }
}

#[test]
fn the_game_is_played_over_real_sockets() -> Outcome {
    let (folder, (sender, keys)) = (tempfile::tempdir()?, channel());
    "ssss ".chars().try_for_each(move |key| sender.send(key))?;
    let (mine, server) = host_saved(Udp::bind("127.0.0.1:0".parse()?)?, folder.path())?;
    let invitation = server.invitation();
    play(Some((mine, server)), invitation, "ada", keys)?;

    let (mut mine, _) = host_saved(socket::Network::default().socket(), folder.path())?;
    mine.tick();
    assert_eq!(mine.voxel(VoxelPos::new(0, -1, 0)), Voxel::AIR);
    Ok(())
}
