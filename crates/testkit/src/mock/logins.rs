//! Mocks the providers' sign-in services, so that a real CLI can use and renew a stored login.
//! Their host names resolve to loopback inside the test, and are served with a certificate that the
//! test generates.

use std::{fs, path::Path, sync::Arc};

use axum::{Json, Router, extract::State, routing::post};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::{TlsAcceptor, rustls::ServerConfig};

use super::{MockModelServer, chatgpt::WORKSPACE_HOST, wire::now};
use crate::{runtime, world::bind};

const HOSTS: [&str; 6] = [
    "platform.claude.com",
    "api.anthropic.com",
    "api.openai.com",
    "auth.openai.com",
    "chatgpt.com",
    WORKSPACE_HOST,
];

/// Returns an unsigned JWT in the form that ChatGPT issues.
pub fn jwt(name: &str, expires_at: u64) -> String {
    let account = json!({"chatgpt_plan_type": "business", "chatgpt_account_id": "account", "chatgpt_user_id": "user"});
    let claims = json!({"exp": expires_at, "email": "user@example.com", "https://api.openai.com/auth": account});
    let [header, claims] = [json!({"alg": "none"}), claims]
        .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
    format!("{header}.{claims}.{name}")
}

pub(super) fn routes() -> Router<MockModelServer> {
    Router::new().route("/v1/oauth/token", post(renew)).route("/oauth/token", post(renew))
}

async fn renew(State(mock): State<MockModelServer>, Json(request): Json<Value>) -> Json<Value> {
    mock.refreshed.lock().unwrap().push(request["refresh_token"].as_str().unwrap().to_owned());
    let token = jwt("renewed-access", now() + 28_800);
    Json(json!({
        "access_token": token, "id_token": token, "refresh_token": "renewed-refresh",
        "expires_in": 28_800, "scope": "user:inference user:profile",
    }))
}

impl MockModelServer {
    pub fn refreshed(&self) -> Vec<String> {
        self.refreshed.lock().unwrap().clone()
    }

    /// Makes the mock answer at the providers' real host names too, and writes the CA certificate
    /// that clients must trust to `ca_file`.
    pub fn impersonate_providers(&self, ca_file: &Path) {
        let hosts = ca_file.with_file_name("hosts");
        fs::write(&hosts, format!("127.0.0.1 localhost {}\n", HOSTS.join(" "))).unwrap();
        bind(&hosts, Path::new("/etc/hosts"));

        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "modelrunner tests");
        let authority =
            CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        fs::write(ca_file, authority.pem()).unwrap();
        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new(HOSTS.map(String::from))
            .unwrap()
            .signed_by(&key, &authority)
            .unwrap();
        let provider = Arc::new(tokio_rustls::rustls::crypto::aws_lc_rs::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap();
        let config = config
            .with_no_client_auth()
            .with_single_cert(vec![certificate.into()], key.into())
            .unwrap();

        let acceptor = TlsAcceptor::from(Arc::new(config));
        let port = self.port;
        let listener = runtime().block_on(TcpListener::bind("127.0.0.1:443")).unwrap();
        runtime().spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let secured = acceptor.accept(stream);
                tokio::spawn(async move {
                    tokio::io::copy_bidirectional(
                        &mut secured.await?,
                        &mut TcpStream::connect(("127.0.0.1", port)).await?,
                    )
                    .await
                });
            }
        });
    }
}
