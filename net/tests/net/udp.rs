//! Real sockets on loopback, in real time.

use esker_net::socket::Udp;

use crate::rig::*;

#[test]
fn a_host_and_a_guest_in_one_process_see_each_other_dig() {
    let mut sim = simulation();
    sim.world_mut().insert_resource(Start(at(0.5, 0.9, 0.5), 20.0));
    sim.edit(VoxelEdit::fill(cell(-16, -2, -16), cell(15, -1, 15), ROCK));
    let socket = Udp::bind(([127, 0, 0, 1], 0).into()).unwrap();
    let mut server =
        Server::new(&mut sim, &protocol(), socket, &Identity::generate(), ServerSettings::default(), login).unwrap();
    let invitation: Invitation = server.invitation().with_credentials(PASSWORD).to_string().parse().unwrap();
    let holes = [cell(5, -1, 5), cell(-5, -1, -5)];
    let mut players = holes.map(|hole| {
        let (mut sim, socket) = (simulation(), Udp::towards(invitation.address()).unwrap());
        let client = Client::new(&mut sim, &protocol(), socket, &invitation, ClientSettings::default(), Instant::now());
        (sim, client.unwrap(), hole)
    });
    let has_all = |sim: &Simulation| {
        let is_dug = |hole: &VoxelPos| sim.voxel(*hole) == Voxel::AIR && sim.voxel(VoxelPos { y: -2, ..*hole }) == ROCK;
        holes.iter().all(is_dug) && sim.world().iter_component::<Health>().count() == 2
    };
    let (start, mut ticks) = (Instant::now(), 0);
    while !players.iter().all(|(sim, ..)| has_all(sim)) {
        assert!(start.elapsed() < Duration::from_secs(60), "{:?}", players.map(|(_, client, _)| client.status()));
        while start + TICK * ticks < Instant::now() {
            server.tick(&mut sim, Instant::now());
            ticks += 1;
        }
        for (sim, client, hole) in &mut players {
            client.update(sim, Instant::now(), |_| Input { dig: Some(*hole), ..Input::default() });
        }
        std::thread::sleep(TICK / 4);
    }
    assert!(has_all(&sim));
}
