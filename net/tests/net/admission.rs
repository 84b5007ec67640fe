//! Who gets in, who is refused and why, and coming back.

use crate::rig::*;

fn try_with(rig: &mut Rig, sim: Simulation, protocol: &Protocol<Input>, invitation: &Invitation) -> Disconnect {
    let peer = rig.dial(sim, protocol, invitation, ClientSettings::default(), slow_link(20));
    let why = rig.until_dropped(peer);
    assert_eq!(rig.peers[peer].sim.world().entity_count(), 0, "a refused client was sent something");
    why
}

#[test]
fn a_refused_login_is_told_why_and_sent_nothing() {
    let mut rig = Rig::flat();
    let invitation = rig.invitation().with_credentials("guess");
    let why = try_with(&mut rig, simulation(), &protocol(), &invitation);
    assert_eq!(why.to_string(), "the login was refused: wrong password");
    assert_eq!((rig.server.players().count(), rig.departures().len()), (0, 0));
}

#[test]
fn another_game_or_registry_is_refused_by_name() {
    #[derive(Component, Clone, Serialize, Deserialize)]
    struct Mana(u8);

    let mut rig = Rig::flat();
    let (invitation, mut richer) = (rig.invitation(), simulation());
    richer.register_component::<Mana>("mana", Uses::REPLICATED).unwrap();
    let idle = |_: &Input, _: &mut Control| {};
    for (sim, protocol, detail) in [
        (richer, protocol(), "the server lacks the component mana"),
        (simulation(), Protocol::new("test 1", idle), "the client lacks the client message note"),
        (Simulation::new(), Protocol::new("test 1", idle), "the client lacks the component health"),
        (simulation(), Protocol::new("test 2", idle), r#"the server plays "test 1", and the client "test 2""#),
    ] {
        let why = try_with(&mut rig, sim, &protocol, &invitation);
        assert_eq!((why.cause, why.detail.as_str()), (Cause::Mismatch, detail));
    }
}

#[test]
fn a_server_with_another_fingerprint_never_hears_the_password() {
    let mut rig = Rig::flat();
    let elsewhere = Rig::flat().invitation().with_address(rig.invitation().address());
    assert_eq!(try_with(&mut rig, simulation(), &protocol(), &elsewhere).cause, Cause::Untrusted);
    assert_eq!(rig.events.read(rig.sim.world()).count(), 0);
}

#[test]
fn a_named_server_needs_an_authority_and_its_own_name() {
    let authority = || {
        let mut params = rcgen::CertificateParams::new([]).unwrap();
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        rcgen::CertifiedIssuer::self_signed(params, rcgen::KeyPair::generate().unwrap()).unwrap()
    };
    let (ours, other, key) = (authority(), authority(), rcgen::KeyPair::generate().unwrap());
    let certificate = rcgen::CertificateParams::new(["game.test".into()]).unwrap().signed_by(&key, &ours).unwrap();
    let identity = Identity::from_pem(&certificate.pem().replace('\n', "\r\n"), &key.serialize_pem()).unwrap();
    let mut rig = Rig::empty(ServerSettings::default(), &identity);
    for (name, trusted, gets_in) in
        [("game.test", &ours, true), ("else.test", &ours, false), ("game.test", &other, false)]
    {
        let invitation = Invitation::named(rig.invitation().address(), name).with_credentials(PASSWORD);
        let settings = ClientSettings::default().with_authorities(trusted.pem());
        let peer = rig.dial(simulation(), &protocol(), &invitation, settings, Conditions::default());
        rig.run(60);
        match gets_in {
            true => assert_eq!(rig.peers[peer].client.status(), Status::Playing),
            false => assert_eq!(rig.peers[peer].why().cause, Cause::Untrusted),
        }
    }
    let stranger = rcgen::KeyPair::generate().unwrap().serialize_pem();
    assert!(matches!(Identity::from_pem(&certificate.pem(), &stranger), Err(SetupError::Certificate(_))));
}

#[test]
fn nothing_can_be_read_on_the_wire() {
    let mut rig = Rig::flat();
    rig.connect(Conditions::default());
    *rig.peers[0].line.tap.lock().unwrap() = Some(Vec::new());
    rig.run(60);
    rig.world().write_message(ToClients::all(Note("a secret".into(), None)));
    let mut notes = rig.peers[0].sim.world_mut().message_cursor::<FromServer<Note>>();
    rig.run(30);
    assert_eq!(notes.read(rig.peers[0].sim.world()).count(), 1);
    let bytes = rig.peers[0].line.tap.lock().unwrap().take().unwrap();
    let heard = |text: &str| bytes.windows(text.len()).any(|window| window == text.as_bytes());
    assert!(bytes.len() > 3000 && ![PASSWORD, "a secret", "test 1"].into_iter().any(heard));
}

#[test]
fn an_invitation_survives_an_editor_and_names_what_is_wrong() {
    let invitation = Rig::flat().invitation();
    assert_eq!(format!("\u{feff}{invitation}\r\n").parse(), Ok(invitation.clone()));
    assert!(!format!("{invitation:?}").contains(PASSWORD));
    for (text, cause) in
        [("", "does not start"), ("esker-invitation here", "IP address"), ("esker-invitation [::1]:1 sha256:ab", "64")]
    {
        assert!(text.parse::<Invitation>().unwrap_err().to_string().contains(cause), "{text}");
    }
}

#[test]
fn a_client_that_drops_comes_back_to_its_player_and_to_what_changed() {
    for outage in [30, 700] {
        let mut rig = Rig::with(ServerSettings::default().with_max_clients(1));
        let player = rig.join(bad_link(1));
        let gone = rig.world().spawn((at(3.0, 1.0, 3.0), Health(1))).id();
        rig.peers[0].input.walk = Vec3::X;
        rig.run(60);
        rig.peers[0].cut(true);
        rig.run(25);
        let stopped_at = position(&rig.sim, player);
        rig.world().despawn(gone);
        rig.sim.edit(VoxelEdit::set(cell(5, 0, 5), ROCK));
        rig.run(outage);
        assert_eq!(position(&rig.sim, player), stopped_at, "a silent player stands still");

        let Peer { sim, client, input, .. } = &mut rig.peers[0];
        assert_eq!(client.status() == Status::Playing, outage < 600);
        *input = Input::default();
        client.reconnect(sim, rig.now);
        assert_eq!((client.status(), sim.world().entity_count()), (Status::Connecting, 0));
        rig.peers[0].cut(false);
        rig.until("it is back", |rig| rig.peers[0].sim.voxel(cell(5, 0, 5)) == ROCK);
        rig.run(60);
        assert_eq!((rig.player(0), rig.peers[0].position()), (player, stopped_at));
        assert_eq!(rig.peers[0].sim.world().iter_component::<Health>().count(), 1);
        let causes = Vec::from_iter(rig.departures().into_iter().map(|(_, why)| why.cause));
        assert_eq!(causes, [if outage < 600 { Cause::Replaced } else { Cause::TimedOut }]);
    }
}

#[test]
fn each_way_of_ending_is_told_to_the_other_side() {
    let mut rig = Rig::with(ServerSettings::default().with_max_clients(4));
    let [leaver, kicked, despawned, _] = [(); 4].map(|()| rig.join(Conditions::default()));
    let fifth = rig.connect(Conditions::default());
    assert_eq!(rig.until_dropped(fifth).cause, Cause::Full);

    rig.peers[0].client.disconnect(rig.now);
    rig.server.kick(kicked, "rude\n\u{1b}[2J", rig.now);
    rig.world().despawn(despawned);
    rig.run(10);
    let mut causes = Vec::from_iter(rig.departures().into_iter().map(|(player, why)| (player, why.cause)));
    causes.sort_by_key(|(player, _)| *player);
    assert_eq!(causes, [(leaver, Cause::Left), (kicked, Cause::Kicked), (despawned, Cause::Kicked)]);
    assert_eq!(rig.peers[1].why().detail, "rude\u{fffd}\u{fffd}[2J");
    assert_eq!(rig.peers[2].why().detail, "its entity was despawned");

    let Peer { sim, client, .. } = &mut rig.peers[1];
    client.reconnect(sim, rig.now);
    rig.run(60);
    assert_ne!(rig.player(1), kicked, "a kick ends the ticket");

    let Rig { server, mut peers, now, .. } = rig;
    server.close(now);
    peers[3].update(now + TICK);
    assert_eq!(peers[3].why().cause, Cause::Stopped);
}

#[test]
fn a_crowd_that_knocks_at_once_all_gets_in() {
    let mut rig = Rig::flat();
    rig.world().resource_mut::<Start>().1 = 0.0;
    (0..40).for_each(|seed| _ = rig.connect(bad_link(seed)));
    rig.until("all play", |rig| rig.peers.iter().all(|peer| peer.client.status() == Status::Playing));
    assert_eq!(rig.server.players().count(), 40);
}

#[test]
fn a_setup_that_cannot_work_names_its_fault() {
    let fault = |mut sim: Simulation, protocol: Protocol<Input>, settings| {
        let made =
            Server::new(&mut sim, &protocol, Network::default().socket(), &Identity::generate(), settings, login);
        made.unwrap_err().to_string()
    };
    let usual = ServerSettings::default;
    assert!(fault(simulation(), protocol(), usual().with_send_every(0)).contains("send_every"));
    assert!(fault(Simulation::new(), protocol(), usual()).contains("Pocket is for its owner only"));
    assert!(fault(simulation(), protocol().client_message::<u8>("note"), usual()).contains("repeats"));
    let mut sim = simulation();
    sim.register_component::<Velocity>("esker.Velocity", Uses::REPLICATED).unwrap();
    assert!(fault(sim, protocol(), usual()).contains("esker.Velocity"));
}
