//! Programs that must not compile, as each would let two references to one value overlap.
//!
//! Two items of one mutable query:
//! ```compile_fail,E0499
//! # use esker_ecs::prelude::*;
//! # #[derive(Component)] struct A(u32);
//! fn system(mut query: Query<&mut A>, entity: Entity) {
//!     let first = query.get_mut(entity);
//!     let second = query.get_mut(entity);
//!     drop((first, second));
//! }
//! ```
//!
//! Reading a query while iterating it mutably:
//! ```compile_fail,E0502
//! # use esker_ecs::prelude::*;
//! # #[derive(Component)] struct A(u32);
//! fn system(mut query: Query<&mut A>) {
//!     for mut a in &mut query {
//!         a.0 = query.iter().count() as u32;
//!     }
//! }
//! ```
//!
//! Copying a mutable query:
//! ```compile_fail,E0382
//! # use esker_ecs::prelude::*;
//! # #[derive(Component)] struct A(u32);
//! fn system(query: Query<&mut A>) {
//!     query.into_iter().zip(query);
//! }
//! ```
//!
//! Turning a read-only query into a mutable one:
//! ```compile_fail,E0308
//! # use esker_ecs::prelude::*;
//! # #[derive(Component)] struct A(u32);
//! fn system(query: Query<&mut A>) {
//!     let _: Mut<A> = query.iter().next().unwrap();
//! }
//! ```
//!
//! Two members of a `ParamSet`:
//! ```compile_fail,E0499
//! # use esker_ecs::prelude::*;
//! # #[derive(Component)] struct A(u32);
//! fn system(mut set: ParamSet<(Query<&mut A>, Query<&A>)>) {
//!     let (first, second) = (set.p0(), set.p1());
//! }
//! ```
//!
//! A component across a despawn:
//! ```compile_fail,E0502
//! # use esker_ecs::prelude::*;
//! # #[derive(Component)] struct A(u32);
//! fn despawn(world: &mut World, entity: Entity) {
//!     let a = world.query::<&A>().single(world);
//!     world.despawn(entity);
//!     drop(a);
//! }
//! ```
//!
//! A journalled value across the flush that frees it:
//! ```compile_fail,E0502
//! # use esker_ecs::prelude::*;
//! # #[derive(Component)] struct A(u32);
//! fn read(world: &mut World, journal: &mut SystemState<Removed<'static, 'static, A>>) {
//!     let gone = journal.get(world).read().next();
//!     world.flush();
//!     drop(gone);
//! }
//! ```
//!
//! A writing parameter from a shared world, also when a derive hides it:
//! ```compile_fail,E0277
//! # use esker_ecs::prelude::*;
//! # #[derive(Component)] struct A(u32);
//! #[derive(SystemParam)]
//! struct Writer<'w, 's>(Query<'w, 's, &'static mut A>);
//!
//! let mut world = World::new();
//! SystemState::<Writer>::new(&mut world).get(&world);
//! ```
//!
//! A reference that outlives its system's run:
//! ```compile_fail,E0521
//! # use esker_ecs::prelude::*;
//! # #[derive(Resource)] struct R(u32);
//! let mut kept = Vec::new();
//! World::new().run_system_once(move |resource: Res<R>| kept.push(resource.into_inner()));
//! ```
//!
//! State shared between the threads of `par_iter` with no lock:
//! ```compile_fail,E0594
//! # use esker_ecs::prelude::*;
//! # #[derive(Component)] struct A(u32);
//! fn system(query: Query<&A>) {
//!     let mut sum = 0;
//!     query.par_iter().for_each(|a| sum += a.0);
//! }
//! ```
