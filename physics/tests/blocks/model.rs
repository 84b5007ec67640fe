//! Random edits, stamps, ties, redefinitions, bodies, freezes, restores and resumes, judged by a plain map of blocks.

use crate::scene::*;

const SIDE: i64 = 6;
const MATERIALS: u16 = 11;

/// What the world should be: a material for each cell from `-SIDE` to `SIDE`, and each material's block.
#[derive(Clone)]
struct Model {
    cells: std::collections::BTreeMap<[i64; 3], u16>,
    blocks: Vec<Block>,
    /// The material that an entity is tied to, for each cell that has one.
    ties: std::collections::BTreeMap<[i64; 3], u16>,
}

impl Model {
    fn block(&self, cell: [i64; 3]) -> Option<&Block> {
        self.cells.get(&cell).filter(|material| **material != AIR).map(|material| &self.blocks[usize::from(*material)])
    }

    /// The block whose shape holds a point, of those that these groups meet.
    fn at(&self, point: DVec3, groups: CollisionGroups) -> Option<&Block> {
        let ([x, y, z], within) = (point.floor().as_i64vec3().to_array(), (point - point.floor()).as_vec3());
        let block = self.block([x, y, z]).filter(|block| block.groups().1 & groups.memberships != 0)?;
        let above = self.block([x, y + 1, z]).and_then(Block::as_fluid);
        let holds = match block.as_fluid() {
            Some(fluid) => within.y < fluid.fill || above.is_some_and(|above| above.density == fluid.density),
            None => block.shape().iter().any(|(min, max)| within.cmpge(*min).all() && within.cmplt(*max).all()),
        };
        holds.then_some(block)
    }

    fn check_ray(&self, rig: &Rig, dice: &mut Dice) {
        let (from, direction) = (rig.point(dice.vector(7.0).as_dvec3().to_array()), dice.vector(1.0).normalize());
        let (groups, fluids, passable) = (dice.pick(&[CAGED, FREE]), dice.below(2) == 0, dice.below(2) == 0);
        let filter = HitFilter::default().without_bodies().with_groups(groups);
        let filter = if fluids { filter.with_fluids() } else { filter };
        let filter = if passable { filter.with_passable_blocks() } else { filter };
        let counts = |block: &Block| if block.as_fluid().is_some() { fluids } else { passable || !block.is_passable() };
        let is_in = |along: f64| self.at(from.to_meters() + direction.as_dvec3() * along, groups).is_some_and(counts);
        let hit = rig.physics().cast_ray(from, direction, 8.0, filter).map(|hit| f64::from(hit.distance));
        let mut before = (1..(hit.unwrap_or(8.0) * 100.0) as u32).map(|step| f64::from(step) / 100.0);
        assert!(!before.any(is_in), "a ray from {from:?} along {direction} passed a block: {hit:?} {filter:?}");
        assert!(
            hit.is_none_or(|hit| is_in(hit + 1e-4) || is_in(hit + 1e-5)),
            "a ray from {from:?} along {direction} hit air"
        );
    }

    /// Call it after a tick. It forgets the ties whose block has gone.
    fn check_ties(&mut self, rig: &Rig) {
        for (&cell, &material) in &self.ties {
            let tied = rig.world().resource::<BlockEntities>().at(rig.cell(cell)).len();
            assert_eq!(tied, usize::from(self.cells[&cell] == material), "the tie at {cell:?}");
        }
        self.ties.retain(|cell, material| self.cells[cell] == *material);
        assert_eq!(rig.world().iter_component::<BlockEntity>().count(), self.ties.len());
    }

    /// Every body is a ball of 0.3 m.
    fn check_sleeper(&self, rig: &Rig, body: Entity) {
        let (center, groups) = (rig.at(body), rig.of::<CollisionGroups>(body));
        let grid = (0..8000).map(|n| (DVec3::from([n % 20, n / 20 % 20, n / 400].map(f64::from)) - 9.5) * 0.03);
        let inside = Vec::from_iter(grid.filter(|offset| offset.length() < 0.3));
        let densities = Vec::from_iter(
            inside.iter().filter_map(|offset| Some(self.at(center + offset, groups)?.as_fluid()?.density)),
        );
        let shown = rig.world().get::<Submerged>(body).map_or(0.0, |submerged| submerged.fraction);
        assert_near(shown, densities.len() as f64 / inside.len() as f64, 0.06);

        let solid = |offset: &DVec3| self.at(center + offset, groups).is_some_and(|block| !block.is_passable());
        assert!(!solid(&DVec3::ZERO), "{body} sleeps in rock at {center}");
        let others = rig.world().iter_component::<PhysicsBody>().filter(|(other, _)| *other != body);
        let touches = inside.iter().any(|offset| solid(&(offset * 1.3)))
            || others.into_iter().any(|(other, _)| rig.at(other).distance(center) < 0.65);
        let displaced = densities.iter().sum::<f32>() / inside.len() as f32 * 0.1131;
        let mass = rig.of::<PhysicsBody>(body).mass;
        assert!(
            touches || (displaced - mass).abs() < 7.0,
            "{body} of {mass} kg hovers at {center}, displacing {displaced} kg"
        );
    }
}

fn play(seed: u64, operations: u32) -> usize {
    let (mut rig, mut dice) = (Rig::empty(), Dice(seed));
    let shapes = Vec::from_iter(definitions().into_iter().map(|(_, block)| block).chain([Block::cube()]));
    let mut model =
        Model { cells: Default::default(), ties: Default::default(), blocks: vec![Block::cube(); MATERIALS.into()] };
    for (material, block) in definitions() {
        model.blocks[usize::from(material)] = block.clone();
        define(&mut rig, material, block);
    }
    // A box that nothing can leave, of a material that is never redefined.
    rig.fill([-SIDE - 3; 3], [SIDE + 3; 3], STONE);
    rig.fill([-SIDE; 3], [SIDE; 3], AIR);
    let every = |[low, high]: [[i64; 3]; 2]| {
        (low[0]..=high[0])
            .flat_map(move |x| (low[1]..=high[1]).flat_map(move |y| (low[2]..=high[2]).map(move |z| [x, y, z])))
    };
    model.cells.extend(
        every([[-SIDE - 3; 3], [SIDE + 3; 3]]).map(|cell| (cell, u16::from(cell.iter().any(|at| at.abs() > SIDE)))),
    );
    rig.spawn([0.0; 3], Anchor);

    let (mut earlier, mut judged) = (None, 0);
    for _ in 0..operations {
        let bodies = Vec::from_iter(rig.world().iter_component::<PhysicsBody>().map(|(entity, _)| entity));
        match dice.below(19) {
            0..6 => {
                let low = [(); 3].map(|()| dice.below(13) as i64 - SIDE);
                let high = [0, 1, 2].map(|axis| (low[axis] + dice.below([8, 3, 8][axis]) as i64).min(SIDE));
                let (random, spared) = (dice.below(MATERIALS.into()) as u16, dice.below(MATERIALS.into()) as u16);
                let material = dice.pick(&[AIR, AIR, WATER, random, random]);
                let edit = VoxelEdit::fill(rig.cell(low), rig.cell(high), Voxel(material)).sparing([Voxel(spared)]);
                rig.block_edit(edit);
                for cell in every([low, high]) {
                    model.cells.entry(cell).and_modify(|old| *old = if *old == spared { spared } else { material });
                }
            }
            6 => {
                let (material, block) = (2 + dice.below(usize::from(MATERIALS) - 2), dice.pick(&shapes));
                model.blocks[material] = block.clone();
                define(&mut rig, material as u16, block);
            }
            7..10 if bodies.len() < 12 => {
                let body = (weighing(dice.pick(&[1.0, 30.0, 80.0, 300.0]), ball(0.3)), dice.pick(&[CAGED, FREE]));
                rig.spawn(dice.vector(5.5).as_dvec3().to_array(), (body, Damping { linear: 0.0, angular: 5.0 }));
            }
            7..10 => rig.despawn(dice.pick(&bodies)),
            10 => earlier = Some((rig.snapshot(), rig.state_hash(), model.clone())),
            11 if earlier.is_some() => {
                let (snapshot, hash, then) = earlier.as_ref().unwrap();
                rig.restore(snapshot).unwrap();
                assert_eq!(rig.state_hash(), *hash);
                model = then.clone();
            }
            12 => {
                let (anchor, _) = rig.world().iter_component::<Anchor>().next().unwrap();
                rig.teleport(anchor, [9000.0, 0.0, 0.0]);
                rig.run(3);
                rig.teleport(anchor, [0.0; 3]);
            }
            #[cfg(feature = "save")]
            13 if dice.below(4) == 0 => {
                let folder = tempfile::tempdir().unwrap();
                rig.open_save(SaveConfig::new(folder.path())).unwrap();
                rig.close_save().unwrap();
                (rig, earlier) = (Rig::empty(), None);
                rig.open_save(SaveConfig::new(folder.path())).unwrap();
                rig.close_save().unwrap();
            }
            14 => {
                let low = [(); 3].map(|()| dice.below(11) as i64 - SIDE);
                let materials = [(); 3].map(|()| dice.below(MATERIALS.into()) as u16);
                let stamp = Stamp::from_fn(UVec3::splat(3), |cell| Voxel(materials[cell.element_sum() as usize % 3]));
                let edit = BlockEdit::stamp(rig.cell(low), &stamp.unwrap()).replacing([AIR, WATER].map(Voxel));
                rig.block_edit(edit.caused_by(seed));
                for cell in every([low, low.map(|at| at + 2)]) {
                    let new = materials[(0..3).map(|axis| cell[axis] - low[axis]).sum::<i64>() as usize % 3];
                    if new != AIR && [AIR, WATER].contains(&model.cells[&cell]) {
                        model.cells.insert(cell, new);
                    }
                }
            }
            15 | 16 => {
                let cell = [(); 3].map(|()| dice.below(13) as i64 - SIDE);
                if model.cells[&cell] != AIR && model.ties.insert(cell, model.cells[&cell]).is_none() {
                    let tie = BlockEntity::new(rig.cell(cell), Voxel(model.cells[&cell]));
                    rig.world_mut().spawn(tie);
                }
            }
            _ => rig.run(200),
        }
        rig.run(2);
        model.check_ties(&rig);
        (0..6).for_each(|_| model.check_ray(&rig, &mut dice));
        for (body, _) in rig.world().iter_component::<Sleeping>() {
            model.check_sleeper(&rig, body);
            judged += usize::from(rig.has::<Submerged>(body));
        }
    }
    judged
}

#[test]
fn physics_agrees_with_a_plain_map_of_blocks() {
    let seeds = std::env::var("ESKER_OPERATIONS").map_or(4, |count| count.parse::<u64>().unwrap() / 250);
    assert!((0..seeds).map(|seed| play(seed, 250)).sum::<usize>() > 100, "too few sleepers were in fluid");
}
