//! The scene in which Esker meets bevy_replicon: one entity in a hundred moves and turns, and every client has them all.

pub const ENTITIES: usize = 100_000;
pub const CLIENTS: usize = 20;
pub const TICKS: usize = 120;

pub fn moves(number: usize) -> bool {
    number.is_multiple_of(100)
}

/// A position in metres and a quaternion. It goes round at 5 m/s, bobs, and spins at 3 rad/s.
pub fn pose(number: usize, tick: u64) -> ([f32; 3], [f32; 4]) {
    let home = [number % 47, number / 47 % 47, number / (47 * 47)].map(|step| step as f32 * 2.0 - 47.0);
    let time = tick as f32 / 60.0 + (number % 997) as f32;
    let ((sin, cos), (half_sin, half_cos)) = (time.sin_cos(), (time * 1.5).sin_cos());
    let position = [home[0] + 5.0 * cos, home[1] + sin * cos, home[2] + 5.0 * sin];
    (position, [half_sin * 0.48, half_sin * 0.6, half_sin * 0.64, half_cos])
}
