//! The default properties of classes, which Tiled keeps in the project and not in the map.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::document::{Class, Document, Properties};
use super::library::{Tilesets, read_external};
use super::tmj;
use crate::map::error::MapFileError;
use crate::map::read::Reading;

#[derive(Default)]
pub(super) struct Classes(BTreeMap<String, Class>);

impl Classes {
    /// Reads the project of a map that may use a class.
    pub fn load(document: &Document, tilesets: &Tilesets, reading: &mut Reading) -> Result<Self, MapFileError> {
        let mut layer_classes =
            document.layers.iter().filter(|layer| layer.objects.is_empty()).filter_map(|layer| layer.class.as_ref());
        let layer_class = layer_classes.next();
        if layer_class.is_none()
            && !tilesets.use_classes()
            && document.layers.iter().all(|layer| layer.objects.is_empty())
        {
            return Ok(Self::default());
        }
        let Some(path) = find_project(reading).filter(|_| reading.corrects()) else {
            if let Some(class) = layer_class {
                reading.warn(format_args!(
                    "no .tiled-project file was found, so the defaults of the class \"{class}\" do not apply"
                ));
            }
            return Ok(Self::default());
        };
        Ok(Self(read_external(&path, "project", tmj::classes, tmj::classes, reading)?.unwrap_or_default()))
    }

    /// The defaults of the class `name`, if a thing of this kind may have it: a layer, tile, object or property.
    pub fn defaults(&self, name: Option<&str>, kind: &str) -> Option<&Properties> {
        let class = self.0.get(name?)?;
        class.uses.as_ref().is_none_or(|uses| uses.iter().any(|allowed| allowed == kind)).then_some(&class.defaults)
    }

    /// `own` if it has the property `name` or the class has no defaults, and else those.
    pub fn holder<'a>(&'a self, own: &'a Properties, name: &str, class: Option<&str>, kind: &str) -> &'a Properties {
        self.defaults(class, kind).filter(|_| own.plain(name).is_none()).unwrap_or(own)
    }
}

/// A map does not name its project. It is the one in the map's folder, or else in the nearest folder above.
fn find_project(reading: &mut Reading) -> Option<PathBuf> {
    let map = reading.files.first()?.path.clone();
    let projects_in = |folder: &Path| {
        let paths = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        Vec::from_iter(paths.filter(|path| path.extension().is_some_and(|it| it == "tiled-project") && path.is_file()))
    };
    let folder = std::path::absolute(&map).ok()?.parent()?.canonicalize().ok()?;
    let mut projects = folder.ancestors().map(projects_in).find(|projects| !projects.is_empty())?;
    projects.sort_by_key(|project| (project.file_stem() != map.file_stem(), project.clone()));
    if let [first, _, ..] = &projects[..]
        && first.file_stem() != map.file_stem()
    {
        reading.warn(format_args!("several Tiled projects could be the map's, and \"{}\" is taken", first.display()));
    }
    projects.into_iter().next()
}
