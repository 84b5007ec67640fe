//! The `cluster` command.

use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Lists the nodes, with their regions, players and tick times
    Status {
        #[command(flatten)]
        place: Place,
        /// Not needed, as only etcd is asked
        #[arg(long, value_name = "FOLDER-OR-URL", hide = true)]
        blobs: Option<String>,
        /// Print one JSON object in place of the table
        #[arg(long)]
        json: bool,
    },
    /// Makes a save the world of a cluster that has none
    Import(Transfer),
    /// Writes the world of a cluster whose nodes have stopped as a new save
    Export(Transfer),
}

#[derive(clap::Args)]
struct Place {
    /// The cluster's etcd; commas separate its members
    #[arg(long, value_name = "URL")]
    etcd: String,
    /// Which of the clusters in that etcd [default: default]
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
}

#[derive(clap::Args)]
struct Transfer {
    /// The folder of the save
    #[arg(value_name = "DIR")]
    save: PathBuf,
    #[command(flatten)]
    place: Place,
    /// Where the cluster keeps its regions: a folder that all nodes share, or s3://BUCKET/PREFIX
    #[arg(long, value_name = "FOLDER-OR-URL")]
    blobs: String,
    /// The world's map [default: endless terrain]
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// The seed of the world's terrain
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
}

#[cfg(not(feature = "cluster"))]
pub fn cluster(_: &Arguments) -> anyhow::Result<()> {
    anyhow::bail!(super::NO_CLUSTER)
}

/// etcd's credentials come from the variables that `etcdctl` reads.
#[cfg(feature = "cluster")]
pub fn connect(etcd: &str, blobs: &str, cluster: Option<&str>) -> anyhow::Result<esker_cluster::Stores> {
    let endpoints = esker_cluster::Endpoints::new(etcd, blobs).with_environment()?;
    Ok(esker_cluster::Stores::connect(&endpoints)?.named(cluster.unwrap_or("default"))?)
}

#[cfg(feature = "cluster")]
pub fn cluster(arguments: &Arguments) -> anyhow::Result<()> {
    use esker_demo::net::{ClusterReport, Terrain};

    let Transfer { save, place, blobs, map, seed } = match &arguments.action {
        Action::Status { place, json, .. } => {
            let status = esker_cluster::status(&connect(&place.etcd, "", place.cluster.as_deref())?)?;
            return super::output::Output { json: *json, png: None }.print(&ClusterReport::of(&status));
        }
        Action::Import(transfer) | Action::Export(transfer) => transfer,
    };
    let stores = connect(&place.etcd, blobs, place.cluster.as_deref())?;
    let terrain = Terrain { map: map.as_deref(), seed: *seed };
    if matches!(arguments.action, Action::Import(_)) {
        tracing::info!("imported tick {} from {}", terrain.import(save, &stores)?.tick_count(), save.display());
    } else {
        tracing::info!("exported tick {} to {}", terrain.export(save, &stores)?.tick_count(), save.display());
    }
    Ok(())
}
