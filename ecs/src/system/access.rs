//! What a system reads and writes, and what that conflicts with.

use crate::query::{Filter, Plan};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Data {
    Column(u32),
    Resource(u32),
    Channel(u32),
    Everything,
}

#[derive(Clone)]
struct Claim {
    data: Data,
    name: &'static str,
    writes: bool,
    /// For a column, the entities that may be reached.
    scope: Option<Filter>,
}

impl Claim {
    fn collides(&self, other: &Self) -> bool {
        let same = self.data == other.data || self.data == Data::Everything || other.data == Data::Everything;
        same && (self.writes || other.writes)
    }
}

/// The claims of one system's parameters.
///
/// SOUNDNESS: parameters borrow from a shared world with no check at run time. `add` refuses those that would
/// alias within a system, and `conflicts_with` keeps apart the systems that would.
#[derive(Clone)]
pub struct Access {
    pub(crate) system: &'static str,
    claims: Vec<Claim>,
    /// It has `Commands`.
    pub(crate) defers: bool,
    /// It takes `&mut World`.
    pub(crate) exclusive: bool,
    /// It has `ParallelCommands`, and so needs every lane of the allocator.
    pub(crate) in_pieces: bool,
    /// The columns that two parameters use at once, on different entities.
    contested: Vec<Data>,
    pub(crate) joins: Vec<Vec<u32>>,
}

impl Access {
    pub(crate) fn new(system: &'static str) -> Self {
        Self {
            system,
            claims: Vec::new(),
            defers: false,
            exclusive: false,
            in_pieces: false,
            contested: Vec::new(),
            joins: Vec::new(),
        }
    }

    pub(crate) fn claim(&mut self, data: Data, name: &'static str, writes: bool) {
        self.add(vec![Claim { data, name, writes, scope: None }]);
    }

    pub(crate) fn claim_query(&mut self, plan: &Plan) {
        let scope = &plan.scope;
        let claim =
            |column, name, writes| Claim { data: Data::Column(column), name, writes, scope: Some(scope.clone()) };
        let mut claims: Vec<_> = plan.terms.iter().map(|term| claim(term.column, term.name, term.writes)).collect();
        scope.stamps_read(&mut |column, _, name| claims.push(claim(column, name, false)));
        self.add(claims);
        self.joins.extend(plan.join());
    }

    /// Lets `claim` ignore the claims from `first` on, as the members of a `ParamSet` do.
    pub(crate) fn overlapping<T>(&mut self, first: usize, claim: impl FnOnce(&mut Self) -> T) -> T {
        let ignored = self.claims.split_off(first);
        let result = claim(self);
        self.claims.extend(ignored);
        result
    }

    pub(crate) fn claim_count(&self) -> usize {
        self.claims.len()
    }

    /// Adds the claims of a run condition, which never runs at the same time as this.
    pub(crate) fn include(&mut self, condition: &Self) {
        self.claims.extend(condition.claims.iter().cloned());
        self.defers |= condition.defers;
        self.exclusive |= condition.exclusive;
    }

    pub(crate) fn is_read_only(&self) -> bool {
        !self.exclusive && !self.defers && self.writes_nothing()
    }

    /// Commands aside.
    pub(crate) fn writes_nothing(&self) -> bool {
        self.claims.iter().all(|claim| !claim.writes)
    }

    /// Whether it takes `&World`.
    pub(crate) fn reads_everything(&self) -> bool {
        self.claims.iter().any(|claim| claim.data == Data::Everything)
    }

    /// Each with whether it is contested.
    pub(crate) fn written_columns(&self) -> Vec<(u32, bool)> {
        let column = |claim: &Claim| match claim.data {
            Data::Column(column) if claim.writes => Some((column, self.contested.contains(&claim.data))),
            _ => None,
        };
        self.claims.iter().filter_map(column).collect()
    }

    /// Whether two systems must not run at once. Scopes do not help here: a column is open for
    /// one system at a time.
    pub(crate) fn conflicts_with(&self, other: &Self) -> bool {
        [self, other].iter().any(|access| access.exclusive || access.in_pieces)
            || self.claims.iter().any(|ours| other.claims.iter().any(|theirs| ours.collides(theirs)))
    }

    /// Adds the claims of one parameter.
    fn add(&mut self, claims: Vec<Claim>) {
        for new in &claims {
            for old in self.claims.iter().filter(|old| old.collides(new)) {
                let disjoint = old.scope.as_ref().zip(new.scope.as_ref()).is_some_and(|(old, new)| old.excludes(new));
                assert!(
                    disjoint,
                    "system `{}` has conflicting access to `{}`: one parameter writes it and another uses it; \
                     put them in a `ParamSet`, or make queries disjoint with `Without`",
                    self.system,
                    if new.writes { new.name } else { old.name },
                );
                self.contested.push(new.data);
            }
        }
        self.claims.extend(claims);
    }
}
