//! bevy_replicon in the scene that the `net` benchmark shares with it, with no transport and so no headers.
//!
//! It prints the median of the server's ticks in milliseconds, and the bytes that each client is sent in one.

#[path = "../../../src/crowd.rs"]
mod crowd;

use std::time::Instant;

use bevy::ecs::component::Mutable;
use bevy::ecs::schedule::SingleThreadedExecutor;
use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy_replicon::prelude::*;
use bevy_replicon::test_app::ServerTestAppExt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

trait Pose: Component<Mutability = Mutable> + PartialEq + Serialize + DeserializeOwned {
    fn new(pose: ([f32; 3], [f32; 4])) -> Self;
}

/// What most games send.
#[derive(Component, PartialEq, Serialize, Deserialize)]
struct Floats([f32; 3], [f32; 4]);

impl Pose for Floats {
    fn new((position, rotation): ([f32; 3], [f32; 4])) -> Self {
        Self(position, rotation)
    }
}

/// Millimetres as varints, and the rotation's three smallest parts in ten bits each.
#[derive(Component, PartialEq, Serialize, Deserialize)]
struct Packed([i32; 3], [u8; 4]);

impl Pose for Packed {
    fn new((position, rotation): ([f32; 3], [f32; 4])) -> Self {
        let largest = Vec4::from(rotation).abs().max_position();
        let smallest = (0..4).filter(|part| *part != largest).map(|part| rotation[part] * rotation[largest].signum());
        let bits = smallest.fold(largest as u32, |bits, part| bits << 10 | (part * 723.0 + 512.0) as u32);
        Self(position.map(|metres| (metres * 1000.0) as i32), bits.to_le_bytes())
    }
}

#[derive(Component)]
struct Moving(usize);

fn app<P: Pose>() -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, StatesPlugin, RepliconPlugins.set(ServerPlugin::new(PostUpdate))));
    app.replicate::<P>().finish();
    for (_, schedule) in app.world_mut().resource_mut::<Schedules>().iter_mut() {
        schedule.set_executor(SingleThreadedExecutor::new());
    }
    app
}

fn run<P: Pose>() -> [f64; 2] {
    const WARM_UP: usize = 20;
    let (mut server, mut clients) = (app::<P>(), Vec::from_iter((0..crowd::CLIENTS).map(|_| app::<P>())));
    clients.iter_mut().for_each(|client| server.connect_client(client));
    for number in 0..crowd::ENTITIES {
        let mut entity = server.world_mut().spawn((Replicated, P::new(crowd::pose(number, 0))));
        if crowd::moves(number) {
            entity.insert(Moving(number));
        }
    }
    server.add_systems(Update, |mut all: Query<(&Moving, &mut P)>, mut tick: Local<u64>| {
        *tick += 1;
        all.iter_mut().for_each(|(moving, mut pose)| *pose = P::new(crowd::pose(moving.0, *tick)));
    });
    let (mut times, mut bytes) = (Vec::new(), 0);
    for tick in 0..WARM_UP + crowd::TICKS {
        let start = Instant::now();
        server.update();
        if tick >= WARM_UP {
            times.push(start.elapsed());
            bytes +=
                server.world().resource::<ServerMessages>().iter_sent().map(|(.., sent)| sent.len()).sum::<usize>();
        }
        for client in &mut clients {
            server.exchange_with_client(client);
            client.update();
            // The acknowledgements, in time for the next tick.
            server.exchange_with_client(client);
        }
    }
    let (world, last) = (clients[0].world_mut(), P::new(crowd::pose(0, (WARM_UP + crowd::TICKS) as u64)));
    let mut poses = world.query::<&P>();
    assert!(poses.iter(world).len() == crowd::ENTITIES && poses.iter(world).any(|pose| *pose == last));
    times.sort();
    [times[crowd::TICKS / 2].as_secs_f64() * 1e3, bytes as f64 / (crowd::CLIENTS * crowd::TICKS) as f64]
}

fn main() {
    let packed = std::env::args().nth(1).is_some_and(|pose| pose == "packed");
    println!("{:?}", if packed { run::<Packed>() } else { run::<Floats>() });
}
