//! The order that users asked for, as a graph of systems and sets.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::config::{Config, Label, Subject, Unbuilt};
use crate::ScheduleBuildError;

/// A system, a set, a function's systems or a tuple. Node `n` begins at vertex `2n` and ends at
/// vertex `2n + 1`, and its members lie between the two.
#[derive(Default)]
struct Node {
    name: Option<String>,
    system: Option<usize>,
    parents: Vec<usize>,
    conditions: Vec<usize>,
}

/// What has been added, in order of index, and has yet to meet the world.
#[derive(Default)]
pub(super) struct Pending {
    pub systems: VecDeque<Unbuilt<()>>,
    pub conditions: VecDeque<Unbuilt<bool>>,
}

/// One system's place in the order.
pub(super) struct Step {
    pub system: usize,
    /// The systems that are ordered directly before it.
    pub after: Vec<usize>,
    /// Its own conditions, and those of the sets that it is in.
    pub conditions: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Graph {
    nodes: Vec<Node>,
    labels: Vec<(Label, usize)>,
    /// By vertex.
    successors: Vec<Vec<usize>>,
    systems: usize,
    conditions: usize,
}

impl Graph {
    /// Returns the configuration's node.
    pub fn add(&mut self, config: Config, pending: &mut Pending) -> usize {
        let node = match config.subject {
            Subject::Set(label) => self.labelled(label),
            Subject::System(system, label) => {
                let node = self.node(Node { name: Some(label.name()), system: Some(self.systems), ..Node::default() });
                self.systems += 1;
                pending.systems.push_back(system);
                let function = self.labelled(label);
                self.nest(node, function);
                node
            }
            Subject::Tuple(configs) => {
                let node = self.node(Node::default());
                let members: Vec<_> = configs.into_iter().map(|config| self.add(config, pending)).collect();
                members.iter().for_each(|&member| self.nest(member, node));
                if config.chained {
                    members.windows(2).for_each(|pair| self.order(pair[0], pair[1]));
                }
                node
            }
        };
        for label in config.sets {
            let set = self.labelled(label);
            self.nest(node, set);
        }
        for label in config.before {
            let later = self.labelled(label);
            self.order(node, later);
        }
        for label in config.after {
            let earlier = self.labelled(label);
            self.order(earlier, node);
        }
        for condition in config.conditions {
            self.nodes[node].conditions.push(self.conditions);
            self.conditions += 1;
            pending.conditions.push_back(condition);
        }
        node
    }

    /// How many systems and conditions have been added.
    pub fn counts(&self) -> (usize, usize) {
        (self.systems, self.conditions)
    }

    /// The systems in an order that respects every edge, and otherwise that in which they came.
    pub fn steps(&self) -> Result<Vec<Step>, ScheduleBuildError> {
        let mut waiting = vec![0_usize; self.successors.len()];
        self.successors.iter().flatten().for_each(|&vertex| waiting[vertex] += 1);
        // `None` sorts first, so everything that is not a system gets out of the way at once.
        let rank =
            |vertex: usize| Reverse((self.nodes[vertex / 2].system.filter(|_| vertex.is_multiple_of(2)), vertex));
        let mut ready: BinaryHeap<_> = (0..waiting.len()).filter(|&vertex| waiting[vertex] == 0).map(rank).collect();
        let mut nearest_systems = vec![Vec::new(); waiting.len()];
        let mut steps = Vec::new();
        while let Some(Reverse((system, vertex))) = ready.pop() {
            let mut after = std::mem::take(&mut nearest_systems[vertex]);
            after.sort_unstable();
            after.dedup();
            if let Some(system) = system {
                let after = std::mem::replace(&mut after, vec![system]);
                steps.push(Step { system, after, conditions: self.conditions_of(vertex / 2) });
            }
            for &next in &self.successors[vertex] {
                nearest_systems[next].extend(&after);
                waiting[next] -= 1;
                if waiting[next] == 0 {
                    ready.push(rank(next));
                }
            }
        }
        match waiting.iter().position(|&edges| edges > 0) {
            Some(stuck) => Err(ScheduleBuildError::Cycle(self.cycle_before(stuck, &waiting))),
            None => Ok(steps),
        }
    }

    fn conditions_of(&self, node: usize) -> Vec<usize> {
        let mut nodes = vec![node];
        let mut next = 0;
        while let Some(&node) = nodes.get(next) {
            for parent in &self.nodes[node].parents {
                if !nodes.contains(parent) {
                    nodes.push(*parent);
                }
            }
            next += 1;
        }
        nodes.iter().rev().flat_map(|&node| &self.nodes[node].conditions).copied().collect()
    }

    /// A vertex that still waits has a predecessor that does too, so walking back finds a cycle.
    fn cycle_before(&self, stuck: usize, waiting: &[usize]) -> Vec<String> {
        let mut path = Vec::new();
        let mut vertex = stuck;
        while !path.contains(&vertex) {
            path.push(vertex);
            let blocks = |&other: &usize| waiting[other] > 0 && self.successors[other].contains(&vertex);
            vertex = (0..waiting.len()).find(blocks).expect("it waits for something");
        }
        let start = path.iter().position(|&seen| seen == vertex).unwrap_or(0);
        let mut names: Vec<_> =
            path[start..].iter().rev().filter_map(|vertex| self.nodes[vertex / 2].name.clone()).collect();
        names.dedup();
        if names.len() > 1 && names.first() == names.last() {
            names.pop();
        }
        names
    }

    fn node(&mut self, node: Node) -> usize {
        let index = self.nodes.len();
        self.nodes.push(node);
        self.successors.extend([vec![2 * index + 1], Vec::new()]);
        index
    }

    fn labelled(&mut self, label: Label) -> usize {
        if let Some(&(_, node)) = self.labels.iter().find(|(known, _)| *known == label) {
            return node;
        }
        let node = self.node(Node { name: Some(label.name()), ..Node::default() });
        self.labels.push((label, node));
        node
    }

    fn nest(&mut self, member: usize, parent: usize) {
        self.nodes[member].parents.push(parent);
        self.successors[2 * parent].push(2 * member);
        self.successors[2 * member + 1].push(2 * parent + 1);
    }

    fn order(&mut self, earlier: usize, later: usize) {
        self.successors[2 * earlier + 1].push(2 * later);
    }
}
