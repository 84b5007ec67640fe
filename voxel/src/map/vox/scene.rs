//! Checks a `.vox` scene graph and flattens it into placed models.
//!
//! A node may be shared, so a small file can describe an astronomical scene. Each node is
//! therefore measured once, and the graph is expanded only when the totals are within the limits.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::records::{Model, Node, Records};
use super::transform::Transform;
use crate::map::error::MapFileError;
use crate::map::limits::{Limit, MapLimits};

pub(super) struct Scene<'a> {
    /// Children come before their parents, so the root is last.
    branches: Vec<Branch<'a>>,
}

/// A node with the totals of all that is visible under it.
struct Branch<'a> {
    name: Option<Arc<str>>,
    transform: Transform,
    model: Option<&'a Model<'a>>,
    /// Only those that hold a visible voxel.
    children: Vec<usize>,
    instances: u64,
    voxels: u64,
    /// The nodes on the longest path down from here.
    depth: u64,
}

impl<'a> Scene<'a> {
    pub fn resolve(records: &'a Records<'a>, limits: &MapLimits) -> Result<Self, MapFileError> {
        let Some(root) = find_root(records)? else {
            let model = &records.models[0];
            limits.check(Limit::Voxels, model.solids).map_err(|error| error.at_byte(model.offset))?;
            let only = Branch {
                name: None,
                transform: Transform::IDENTITY,
                model: Some(model),
                children: Vec::new(),
                instances: 1,
                voxels: model.solids,
                depth: 1,
            };
            return Ok(Self { branches: vec![only] });
        };

        let mut scene = Self { branches: Vec::new() };
        // A node that is on the path has no branch yet.
        let mut visited: BTreeMap<i32, Option<usize>> = BTreeMap::from([(root, None)]);
        let mut path = vec![(root, records.nodes[&root].children.iter())];
        while let Some((id, children)) = path.last_mut() {
            let (id, node) = (*id, &records.nodes[id]);
            let damaged = |cause: String| Err(MapFileError::damaged(cause).at_byte(node.offset));
            let Some(&child) = children.next() else {
                // The editor shows the outermost group whatever layer an exporter gave it.
                let is_world = id == root && node.children.iter().all(|child| records.nodes[child].model.is_none());
                let hidden = node.hidden
                    || (!is_world && node.layer.is_some_and(|layer| records.hidden_layers.contains(&layer)));
                let below = node.children.iter().filter_map(|child| visited[child]);
                let branch =
                    scene.measure(node, hidden, below, records, limits).map_err(|error| error.at_byte(node.offset))?;
                visited.insert(id, Some(scene.branches.len()));
                scene.branches.push(branch);
                path.pop();
                continue;
            };
            match (visited.get(&child), records.nodes.get(&child)) {
                (Some(Some(_)), _) => {}
                (Some(None), _) => {
                    return damaged(format!("the scene has a cycle: node {child} contains itself"));
                }
                (None, None) => {
                    return damaged(format!("node {id} names the child {child}, which is not in the file"));
                }
                (None, Some(next)) => {
                    visited.insert(child, None);
                    path.push((child, next.children.iter()));
                }
            }
        }

        let whole = &scene.branches[scene.branches.len() - 1];
        limits
            .check(Limit::Instances, whole.instances)
            .and_then(|()| limits.check(Limit::Voxels, whole.voxels))
            .map_err(|error| error.at_byte(records.nodes[&root].offset))?;
        Ok(scene)
    }

    fn measure(
        &self,
        node: &Node,
        hidden: bool,
        below: impl Iterator<Item = usize>,
        records: &'a Records<'a>,
        limits: &MapLimits,
    ) -> Result<Branch<'a>, MapFileError> {
        let mut branch = Branch {
            name: node.name.clone(),
            transform: node.transform,
            model: None,
            children: Vec::new(),
            instances: 0,
            voxels: 0,
            depth: 1,
        };
        if let Some(index) = node.model {
            let model = records.models.get(index).ok_or_else(|| {
                MapFileError::damaged(format!("a shape names model {index}, and the file has {}", records.models.len()))
            })?;
            if !hidden {
                branch.transform = Transform::translation(model.size.map(|size| -((size / 2) as i64)));
                (branch.model, branch.instances, branch.voxels) = (Some(model), 1, model.solids);
            }
        }
        for index in below {
            let child = &self.branches[index];
            branch.depth = branch.depth.max(child.depth + 1);
            if !hidden && child.voxels > 0 {
                branch.children.push(index);
                branch.instances = branch.instances.saturating_add(child.instances);
                branch.voxels = branch.voxels.saturating_add(child.voxels);
            }
        }
        // A group takes two nodes, itself and its transform, and so does the shape at the bottom.
        limits.check(Limit::Nesting, (branch.depth - 1) / 2)?;
        Ok(branch)
    }

    /// Visits each visible model in the file's order, with the transform from its cells to the world's, and the name
    /// of the nearest node above it that has one.
    pub fn for_each_instance(
        &self,
        mut visit: impl FnMut(&Model, &Transform, Option<&Arc<str>>) -> Result<(), MapFileError>,
    ) -> Result<(), MapFileError> {
        let mut pending = vec![(self.branches.len() - 1, Transform::Y_UP, None)];
        while let Some((index, outer, name)) = pending.pop() {
            let branch = &self.branches[index];
            let (transform, name) = (outer.after(&branch.transform), branch.name.as_ref().or(name));
            if let Some(model) = branch.model {
                visit(model, &transform, name)?;
            }
            pending.extend(branch.children.iter().rev().map(|&child| (child, transform, name)));
        }
        Ok(())
    }
}

/// Node 0 by convention, unless it is a child or absent: then the one node that is nobody's child.
fn find_root(records: &Records) -> Result<Option<i32>, MapFileError> {
    let Some(first) = records.nodes.values().next() else {
        return Ok(None);
    };
    let children: BTreeSet<i32> = records.nodes.values().flat_map(|node| node.children.iter().copied()).collect();
    let tops: Vec<i32> = records.nodes.keys().copied().filter(|id| !children.contains(id)).collect();
    match tops[..] {
        [only] => Ok(Some(only)),
        _ if tops.contains(&0) => Ok(Some(0)),
        [] => Err(MapFileError::damaged("the scene has a cycle: every node is inside another").at_byte(first.offset)),
        _ => Err(MapFileError::damaged("the scene has no single root node").at_byte(first.offset)),
    }
}
