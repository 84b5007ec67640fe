// Reads the texture array.

@group(constants::MATERIAL_BIND_GROUP) @binding(100) var voxel_textures: texture_2d_array<f32>;
@group(constants::MATERIAL_BIND_GROUP) @binding(101) var voxel_sampler: sampler;

// White where `layer` is negative. The texture repeats once a voxel, whatever its sampler's address mode.
fn voxel_texel(uv: vec2<f32>, layer: f32) -> vec4<f32> {
    let index = i32(round(max(layer, 0.0)));
    let texel = textureSampleGrad(voxel_textures, voxel_sampler, fract(uv), index, dpdx(uv), dpdy(uv));
    return select(texel, vec4(1.0), layer < -0.5);
}
