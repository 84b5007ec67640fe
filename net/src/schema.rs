//! Every type that goes over the wire, in the order that numbers them on both sides.

use std::any::TypeId;

use esker_physics::blocks::Blocks;
use esker_physics::gravity::{AlignWithGravity, GravitySource};
use esker_physics::prelude::*;
use esker_physics::registry::{ComponentType, ResourceType, Uses};
use esker_physics::volumes::Debris;

use crate::error::{Cause, Heard, SetupError};
use crate::messages::MessageType;
use crate::protocol::Protocol;
use crate::wire::frames::Hello;

pub(crate) struct Kind {
    pub of: ComponentType,
    /// Whether an entity is replicated because it has this.
    pub defines: bool,
    pub owner_only: bool,
}

pub(crate) struct ResourceKind {
    pub of: ResourceType,
    /// Whether a simulation cannot run without it.
    pub required: bool,
}

pub(crate) struct Schema {
    pub game: String,
    pub components: Vec<Kind>,
    pub resources: Vec<ResourceKind>,
    pub to_server: Vec<MessageType>,
    pub to_clients: Vec<MessageType>,
}

impl Schema {
    /// The place of `PhysicsBody` among the components.
    pub const BODY: u16 = 0;

    pub fn new<I>(protocol: &Protocol<I>, sim: &mut Simulation) -> Result<Self, SetupError> {
        if sim.registry().resource_of::<PhysicsSettings>().is_none() {
            sim.register_resource::<PhysicsSettings>("net.PhysicsSettings", Uses::REPLICATED)?;
        }
        if sim.registry().resource_of::<Palette>().is_none() {
            sim.register_resource::<Palette>("net.Palette", Uses::REPLICATED)?;
        }
        let registry = sim.registry();
        let own = [
            (registry.component_of::<PhysicsBody>(), true),
            (registry.component_of::<GravitySource>(), true),
            (registry.component_of::<ExtraColliders>(), false),
            (registry.component_of::<CollisionGroups>(), false),
            (registry.component_of::<Sensor>(), false),
            (registry.component_of::<GravityScale>(), false),
            (registry.component_of::<AlignWithGravity>(), false),
            (registry.component_of::<StreamingRange>(), false),
            (registry.component_of::<Player>(), false),
            (registry.component_of::<Npc>(), false),
            (registry.component_of::<Debris>(), false),
        ];
        let own = own.map(|(of, defines)| (of.expect("the registry lists Esker's components"), defines));
        let mut components: Vec<Kind> = Vec::new();
        for (of, defines) in
            own.into_iter().chain(registry.components(Uses::REPLICATED).into_iter().map(|of| (of, true)))
        {
            if of.name().starts_with("esker.") && of.uses().contains(Uses::REPLICATED) {
                return Err(SetupError::Protocol(format!(
                    "{} is Esker's own, and cannot be marked as replicated",
                    of.name()
                )));
            }
            if components.iter().all(|kind| kind.of.type_id() != of.type_id()) {
                let owner_only = protocol.owner_only.iter().any(|(id, _)| *id == of.type_id());
                components.push(Kind { of, defines, owner_only });
            }
        }
        if let Some((_, name)) =
            protocol.owner_only.iter().find(|(id, _)| components.iter().all(|kind| kind.of.type_id() != *id))
        {
            return Err(SetupError::Protocol(format!(
                "{name} is for its owner only, but is not registered as replicated"
            )));
        }

        let own = [
            registry.resource_of::<Blocks>(),
            registry.resource_of::<PhysicsSettings>(),
            registry.resource_of::<Palette>(),
        ];
        let own = own.map(|of| (of.expect("the registry lists Esker's resources"), true));
        let mut resources: Vec<ResourceKind> = Vec::new();
        for (of, required) in
            own.into_iter().chain(registry.resources(Uses::REPLICATED).into_iter().map(|of| (of, false)))
        {
            if resources.iter().all(|kind| kind.of.type_id() != of.type_id()) {
                resources.push(ResourceKind { of, required });
            }
        }
        let (to_server, to_clients) = (by_name(&protocol.to_server)?, by_name(&protocol.to_clients)?);
        Ok(Self { game: protocol.game.clone(), components, resources, to_server, to_clients })
    }

    /// In order.
    pub fn types(&self) -> Vec<String> {
        let components = self.components.iter().map(|kind| ("component", kind.of.name()));
        let resources = self.resources.iter().map(|kind| ("resource", kind.of.name()));
        let to_server = self.to_server.iter().map(|kind| ("client message", &*kind.name));
        let to_clients = self.to_clients.iter().map(|kind| ("server message", &*kind.name));
        let all = components.chain(resources).chain(to_server).chain(to_clients);
        all.map(|(sort, name)| format!("{sort} {name}")).collect()
    }

    /// Names the first thing in which the client differs.
    pub fn check(&self, hello: &Hello) -> Heard {
        let (ours, theirs) = (self.types(), &hello.types);
        let detail = if hello.game != self.game {
            format!("the server plays {:?}, and the client {:?}", self.game, hello.game)
        } else if let Some(name) = ours.iter().find(|name| !theirs.contains(name)) {
            format!("the client lacks the {name}")
        } else if let Some(name) = theirs.iter().find(|name| !ours.contains(name)) {
            format!("the server lacks the {name}")
        } else if ours != *theirs {
            "their types are in another order".into()
        } else {
            return Ok(());
        };
        Err(Cause::Mismatch.because(detail))
    }
}

fn by_name(types: &[(TypeId, MessageType)]) -> Result<Vec<MessageType>, SetupError> {
    for (place, (id, message)) in types.iter().enumerate() {
        if types[..place].iter().any(|(other_id, other)| other_id == id || other.name == message.name) {
            return Err(SetupError::Protocol(format!("the message {:?} repeats a name or a type", message.name)));
        }
    }
    let mut sorted = Vec::from_iter(types.iter().map(|(_, message)| message.clone()));
    sorted.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(sorted)
}
