//! The mirror on a network client, over a network in memory.

use std::time::{Duration, Instant};

use bevy_app::PreUpdate;
use bevy_ecs::prelude::*;
use bevy_esker::esker::Vec3;
use bevy_esker::prelude::*;
use esker_net::socket::{Conditions, Network};
use esker_net::{Client, ClientSettings, Control, Identity, Login, Protocol, Server, ServerSettings};

use crate::game::{Game, STONE, enclosed};

#[derive(Resource)]
struct Now(Instant);

#[derive(Resource)]
struct Wish(Vec3);

fn play(mut esker: ResMut<Esker>, mut client: NonSendMut<Client<Vec3>>, now: Res<Now>, wish: Res<Wish>) {
    esker.drive(|sim| client.update(sim, now.0, |_| wish.0));
}

struct Session {
    game: Game,
    server: Server<Vec3>,
    world: Simulation,
}

impl Session {
    fn new() -> Self {
        let protocol = Protocol::new("walk", |wish: &Vec3, control: &mut Control| control.controller.walk = *wish);
        let login = |world: &mut esker::World, _: &Login| {
            let body = (PhysicsBody::kinematic(PhysicsShape::capsule(0.5, 0.4)), CharacterController::default());
            Ok(world.spawn((WorldPos::from_meters(2.0, 1.0, 2.0), body)).id())
        };
        let (network, now, mut world, mut view) =
            (Network::default(), Instant::now(), Simulation::new(), Simulation::new());
        world.edit(VoxelEdit::fill(VoxelPos::new(0, -2, 0), VoxelPos::new(31, -1, 7), STONE));
        let (identity, settings) = (Identity::generate(), ServerSettings::default());
        let server = Server::new(&mut world, &protocol, network.socket(), &identity, settings, login).unwrap();
        let socket = Conditions::default().with_latency(Duration::from_millis(40)).impair(network.socket());
        let client =
            Client::new(&mut view, &protocol, socket, &server.invitation(), ClientSettings::default(), now).unwrap();

        let mut game = Game::new();
        game.0.insert_resource(Esker::client(view)).insert_resource(Now(now)).insert_resource(Wish(Vec3::ZERO));
        game.0.insert_non_send(client).add_systems(PreUpdate, play);
        Self { game, server, world }
    }

    /// One tick of the server, and three frames of the client.
    fn tick(&mut self, mut after_frame: impl FnMut(&Game)) {
        self.server.tick(&mut self.world, self.game.ours().resource::<Now>().0);
        for _ in 0..3 {
            self.game.ours().resource_mut::<Now>().0 += Duration::from_secs(1) / 180;
            self.game.frame(1.0 / 3.0);
            after_frame(&self.game);
        }
    }

    fn ticks(&mut self, count: usize) {
        (0..count).for_each(|_| self.tick(|_| ()));
    }
}

#[test]
fn a_client_draws_the_servers_terrain_and_bodies_and_its_player_smoothly() {
    let mut session = Session::new();
    let body =
        (PhysicsBody::dynamic(PhysicsShape::sphere(0.5)), esker::GravityScale(0.0), Velocity::linear(Vec3::X * 3.0));
    let served = session.world.world_mut().spawn((WorldPos::from_meters(0.0, 9.0, 0.0), body)).id();
    session.ticks(90);
    session.game.ours().insert_resource(Wish(Vec3::X * 3.0));
    session.ticks(20);

    let player = session.game.ours().non_send::<Client<Vec3>>().player().unwrap();
    let ball = session.game.theirs().iter_component::<PhysicsBody>().find(|(it, _)| *it != player).unwrap().0;
    let mut last = [player, ball].map(|it| session.game.drawn_at(it).x);
    for _ in 0..20 {
        session.tick(|game| {
            let now = [player, ball].map(|it| game.drawn_at(it).x);
            assert!((0..2).all(|n| (now[n] - last[n] - 3.0 / 180.0).abs() < 0.004), "from {last:?} to {now:?}");
            last = now;
        });
    }

    // A replica is the server's to despawn.
    let first = session.game.link(ball);
    session.game.ours().despawn(first);
    session.ticks(1);
    let second = session.game.link(ball);
    session.world.world_mut().despawn(served);
    session.world.edit(VoxelEdit::set(VoxelPos::new(20, -1, 4), Voxel::AIR));
    session.ticks(40);
    let floor = session.game.chunk(0, -1, 0);
    assert!(!session.game.exists(second));
    assert_eq!(enclosed(&session.game.meshes(floor)).round(), 511.0);
}

#[test]
#[should_panic = "Esker::client"]
fn a_simulation_that_the_plugin_ticks_cannot_be_driven_too() {
    Esker::default().drive(|_| 0.0);
}
