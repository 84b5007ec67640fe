//! The materials of the lakes and of the showpieces: their numbers, colours and blocks.

use esker_physics::blocks::{Block, Blocks};
use esker_physics::prelude::*;

pub(super) const SAND: Voxel = Voxel(4);
pub(super) const WATER: Voxel = Voxel(5);
pub(super) const WOOD: Voxel = Voxel(6);
pub(super) const LEAVES: Voxel = Voxel(7);
pub(super) const GLASS: Voxel = Voxel(8);
pub(super) const SLAB: Voxel = Voxel(9);
pub(super) const STAIRS: Voxel = Voxel(10);
pub(super) const PILE: Voxel = Voxel(11);
pub(super) const BEAM: Voxel = Voxel(12);
pub(super) const PLANK: Voxel = Voxel(13);
pub(super) const PALE_PLANK: Voxel = Voxel(14);
pub(super) const SHINGLE: Voxel = Voxel(15);
pub(super) const WHITEWASH: Voxel = Voxel(16);
pub(super) const BRICK: Voxel = Voxel(17);
pub(super) const LAMP: Voxel = Voxel(18);
pub(super) const PAINT: Voxel = Voxel(19);
pub(super) const IRON: Voxel = Voxel(20);
pub(super) const CANVAS: Voxel = Voxel(21);
pub(super) const TARMAC: Voxel = Voxel(22);
pub(super) const BLUE_CANVAS: Voxel = Voxel(23);

/// In the order of their numbers. A blast takes beams further out than planks, which come loose whole.
fn table() -> [(Voxel, [u8; 4], Block); 20] {
    let cube = |density, hardness| Block::cube().with_density(density).with_hardness(hardness);
    [
        (SAND, [214, 198, 142, 255], Block::cube()),
        (WATER, [30, 116, 190, 165], Block::fluid(1000.0).with_fill(0.875)),
        (WOOD, [112, 78, 46, 255], cube(600.0, 1.0)),
        (LEAVES, [48, 116, 52, 255], cube(100.0, 1.0).cutout()),
        (GLASS, [214, 238, 246, 90], Block::cube().transparent()),
        (SLAB, [176, 84, 60, 255], Block::slab()),
        (STAIRS, [176, 84, 60, 255], Block::stairs()),
        (PILE, [112, 108, 104, 255], cube(2400.0, 20.0).anchoring()),
        (BEAM, [92, 60, 38, 255], cube(500.0, 1.0)),
        (PLANK, [196, 146, 88, 255], cube(400.0, 5.0)),
        (PALE_PLANK, [224, 184, 126, 255], cube(400.0, 5.0)),
        (SHINGLE, [190, 70, 48, 255], cube(450.0, 5.0)),
        (WHITEWASH, [240, 236, 226, 255], cube(1800.0, 1.5)),
        (BRICK, [204, 48, 44, 255], cube(1800.0, 1.5)),
        (LAMP, [255, 222, 96, 255], cube(500.0, 1.0)),
        (PAINT, [250, 140, 24, 255], cube(250.0, 20.0)),
        (IRON, [58, 62, 72, 255], cube(700.0, 20.0)),
        (CANVAS, [244, 238, 220, 255], cube(20.0, 2.0)),
        (TARMAC, [84, 86, 94, 255], Block::cube()),
        (BLUE_CANVAS, [44, 76, 150, 255], cube(20.0, 2.0)),
    ]
}

/// The hills' own materials stay plain cubes.
pub(super) fn define_blocks(blocks: &mut Blocks) {
    for (material, _, block) in table() {
        blocks.set(material, block).expect("these blocks are valid");
    }
}

pub(super) fn palette() -> Palette {
    let natural = (1..SAND.0).map(|material| Palette::default().color(Voxel(material)));
    Palette::from_colors(natural.chain(table().map(|(_, color, _)| color)))
}
