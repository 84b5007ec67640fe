//! An etcd that asks for TLS, a certificate and a password, and a store that is not the cluster's.

use etcd_client::{Certificate, Client, ConnectOptions, TlsOptions};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use super::etcd::Etcd;
use crate::game::*;

fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, name);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

#[test]
#[ignore = "needs etcd: .ci/cluster runs it"]
fn etcd_takes_a_node_only_with_its_certificates_and_password() {
    let (folder, issuer, key) = (tempfile::tempdir().unwrap(), authority("ours"), KeyPair::generate().unwrap());
    let signed = CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &issuer).unwrap();
    let pair = (signed.pem(), key.serialize_pem());
    let flag = |name: &str, pem: &str| {
        std::fs::write(folder.path().join(name), pem).unwrap();
        format!("--{name}={}", folder.path().join(name).display())
    };
    let flags = [
        flag("trusted-ca-file", &issuer.pem()),
        flag("cert-file", &pair.0),
        flag("key-file", &pair.1),
        "--client-cert-auth".into(),
    ];
    let etcd = Etcd::start(folder.path(), 1, "https", &flags);
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let tls = TlsOptions::new().ca_certificate(Certificate::from_pem(issuer.pem()));
        let options = ConnectOptions::new().with_tls(tls.identity(etcd_client::Identity::from_pem(&pair.0, &pair.1)));
        let mut root = Client::connect([&etcd.urls], Some(options)).await.unwrap();
        root.user_add("root", "sesame", None).await.unwrap();
        root.user_grant_role("root", "root").await.unwrap();
        root.auth_enable().await.unwrap();
    });

    let blobs = |name: &str| folder.path().join(name).display().to_string();
    let right = Endpoints::new(&etcd.urls, &blobs("blobs")).with_authorities(issuer.pem()).with_certificate(pair);
    let right = right.with_user(("root".into(), "sesame".into()));
    let join = |endpoints: &Endpoints, sim: &mut Simulation| {
        Member::join(sim, &Stores::connect(endpoints)?, GAME, NodeSettings::new("a"))
    };
    let (mut sim, start) = (simulation(), Instant::now());
    let mut member = join(&right, &mut sim).unwrap();
    while member.regions().next().is_none() {
        assert!(start.elapsed() < Duration::from_secs(30), "{:?}", member.tick(&mut sim, Instant::now()));
        member.tick(&mut sim, Instant::now());
        std::thread::sleep(Duration::from_millis(10));
    }

    let changed = |change: &dyn Fn(&mut Endpoints)| {
        let mut endpoints = right.clone();
        change(&mut endpoints);
        endpoints
    };
    let wrong = [
        (changed(&|it| it.user = Some(("root".into(), "guess".into()))), "invalid user ID or password"),
        (changed(&|it| it.user = None), "permission denied"),
        (changed(&|it| it.certificate = None), "etcd cannot be used"),
        (changed(&|it| it.authorities = Some(authority("theirs").pem())), "invalid peer certificate"),
        (changed(&|it| it.blobs = blobs("other")), "the object store is another one"),
        (changed(&|it| it.blobs = "ftp://blobs".into()), "neither a folder nor a URL"),
        (changed(&|it| it.etcd = it.etcd.replace("https", "http")), "must all start with https://"),
    ];
    std::thread::scope(|scope| {
        for (endpoints, cause) in &wrong {
            scope.spawn(move || {
                let error = join(endpoints, &mut simulation()).unwrap_err().to_string();
                assert!(error.contains(cause) && !error.contains("sesame"), "{error}");
            });
        }
    });
}
