//! Inserts the components that `#[require]` names.

use std::any::TypeId;

use crate::bundle::Target;
use crate::{Bundle, Component};

/// The components whose requirements are being met, the innermost first.
pub struct Requirers<'a> {
    component: TypeId,
    outer: Option<&'a Requirers<'a>>,
}

impl Target<'_> {
    /// Inserts what `make` returns, unless the entity has a `T`.
    #[inline]
    pub fn require<T: Component>(&mut self, make: impl FnOnce() -> T) {
        if self.world.get::<T>(self.entity).is_none() {
            make().put_into(self, true);
        }
    }

    /// Meets the requirements of `T`, unless a cycle has led back to it.
    #[inline]
    pub fn require_all_of<T: Component>(&mut self, outer: Option<&Requirers<'_>>) {
        let component = TypeId::of::<T>();
        if std::iter::successors(outer, |requirer| requirer.outer).all(|requirer| requirer.component != component) {
            T::insert_required(self, &Requirers { component, outer });
        }
    }
}
