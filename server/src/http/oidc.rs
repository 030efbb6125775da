//! Signing in through an OpenID Connect provider: the code flow, with PKCE, state and nonce.

use axum::{
    Extension,
    extract::State,
    http::request::Parts,
    response::{IntoResponse, Redirect, Response},
};
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use engine::{
    AccountForNewIdentity, Engine, Error, OidcSettings, Result, SIGN_ON_LIFETIME, SignOnIdentity,
};
use openidconnect::{
    AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet,
    EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse,
    PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope, TokenResponse,
    core::{CoreAuthenticationFlow, CoreClient, CoreGenderClaim, CoreProviderMetadata},
};
use protocol::text::headline;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{ServerState, identity, pages, sign_in};

pub const CALLBACK: &str = "/sign-in/oidc/callback";
const FLOW_COOKIE_MAX_AGE_SECONDS: u64 = 900;
const REQUEST_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(15);

type OidcClient = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

/// What to do once the provider has identified the user.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct AfterSignInActions {
    /// The path to redirect to after signing in.
    next: String,
    /// The secret of the invitation or password link that the user followed, if any.
    link: String,
    /// Whether to link the identity to the account that is already signed in.
    own: bool,
}

/// The state of a sign-in, which the browser keeps in a cookie while it visits the provider.
#[derive(Serialize, Deserialize)]
struct PendingSignIn {
    state: CsrfToken,
    nonce: Nonce,
    verifier: PkceCodeVerifier,
    purpose: AfterSignInActions,
}

/// The query parameters with which the provider redirects the browser back.
#[derive(Default, Deserialize)]
#[serde(default)]
struct CallbackQuery {
    code: String,
    state: String,
    error: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
struct ExtraIdTokenClaims(Map<String, Value>);

impl openidconnect::AdditionalClaims for ExtraIdTokenClaims {}

fn flow_cookie(site: &ServerState) -> String {
    format!("{}_flow", identity::sign_in_cookie(&site.exposure))
}

fn settings(site: &ServerState) -> Result<&OidcSettings> {
    let settings = site.engine.host().config.sign_in.oidc.as_ref();
    settings.ok_or_else(|| Error::NotFound("This server has no single sign-on.".to_owned()))
}

fn sign_on_error(step: &str, error: &dyn std::error::Error) -> Error {
    let cause = headline(&sandbox::root_cause(error), 300);
    tracing::warn!(step, cause, "single sign-on failed");
    Error::Unavailable(format!(
        "Single sign-on failed at {step}: {cause}. The server's operator can check sign_in.oidc in config.toml."
    ))
}

async fn send(request: HttpRequest) -> std::io::Result<HttpResponse> {
    let client = sandbox::http_client(&request.uri().to_string())?;
    let exchange = async {
        let mut request = reqwest::Request::try_from(request)?;
        *request.timeout_mut() = Some(REQUEST_TIMEOUT);
        let answer = client.execute(request).await?;
        let mut response = HttpResponse::default();
        *response.status_mut() = answer.status();
        *response.headers_mut() = answer.headers().clone();
        *response.body_mut() = answer.bytes().await?.into();
        reqwest::Result::Ok(response)
    };
    exchange.await.map_err(std::io::Error::other)
}

/// Builds the OpenID Connect client. Discovery runs for every sign-in, so the provider's keys are
/// never stale.
async fn client(site: &ServerState, head: &Parts) -> Result<OidcClient> {
    let OidcSettings { issuer, client_id, client_secret, .. } = settings(site)?;
    let issuer =
        IssuerUrl::new(issuer.clone()).map_err(|error| sign_on_error("the issuer", &error))?;
    let provider = CoreProviderMetadata::discover_async(issuer, &send)
        .await
        .map_err(|error| sign_on_error("discovery", &error))?;
    let redirect_url = RedirectUrl::new(site.exposure.origin(&head.headers) + CALLBACK)
        .map_err(|error| sign_on_error("the redirect", &error))?;
    let secret = client_secret.clone().map(ClientSecret::new);
    Ok(CoreClient::from_provider_metadata(provider, ClientId::new(client_id.clone()), secret)
        .set_redirect_uri(redirect_url))
}

pub async fn redirect_to_provider(State(site): State<ServerState>, head: Parts) -> Response {
    let redirect = async {
        let purpose = protocol::input::query(head.uri.query().unwrap_or_default())?;
        let client = client(&site, &head).await?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let (address, state, nonce) = client
            .authorize_url(
                CoreAuthenticationFlow::AuthorizationCode,
                CsrfToken::new_random,
                Nonce::new_random,
            )
            .add_scopes(
                settings(&site)?
                    .scopes
                    .iter()
                    .filter(|scope| *scope != "openid")
                    .cloned()
                    .map(Scope::new),
            )
            .set_pkce_challenge(challenge)
            .url();
        let flow = BASE64_URL_SAFE_NO_PAD.encode(
            serde_json::json!(PendingSignIn { state, nonce, verifier, purpose }).to_string(),
        );
        let cookie = identity::set_cookie(
            &site.exposure,
            &flow_cookie(&site),
            &flow,
            FLOW_COOKIE_MAX_AGE_SECONDS,
        );
        Ok((cookie, Redirect::to(address.as_str())).into_response())
    };
    match redirect.await {
        Ok(response) => response,
        Err(error) => pages::refuse(&site, head, error, app::HtmlFormValues::default()).await,
    }
}

pub async fn handle_callback(
    State(site): State<ServerState>,
    Extension(engine): Extension<Engine>,
    head: Parts,
) -> Response {
    let enter = async {
        settings(&site)?;
        let answer: CallbackQuery = protocol::input::query(head.uri.query().unwrap_or_default())?;
        let flow = identity::cookie(&head.headers, &flow_cookie(&site))
            .and_then(|text| BASE64_URL_SAFE_NO_PAD.decode(text).ok());
        let flow = flow
            .and_then(|json| serde_json::from_slice::<PendingSignIn>(&json).ok())
            .filter(|flow| *flow.state.secret() == answer.state);
        let stale = || {
            Error::Unauthenticated(
                "That sign-in was not begun here, took too long, or has been used. Try again."
                    .to_owned(),
            )
        };
        let PendingSignIn { nonce, verifier, purpose, .. } = flow.ok_or_else(stale)?;
        if let Some(error) = answer.error {
            return Err(Error::Unauthenticated(format!(
                "The provider did not sign you in: {}.",
                headline(&error, 60)
            )));
        }
        let identity =
            identify(&client(&site, &head).await?, settings(&site)?, answer.code, verifier, &nonce)
                .await?;
        let (account_link, next) = match &purpose {
            AfterSignInActions { own: true, .. } => (AccountForNewIdentity::Own, "/settings"),
            AfterSignInActions { link, .. } if !link.is_empty() => {
                (AccountForNewIdentity::Link(link), "/")
            }
            AfterSignInActions { next, .. } => (AccountForNewIdentity::New, next.as_str()),
        };
        let cookie = engine
            .team()
            .sign_on(&identity, account_link, &sign_in::client_address(&site, &head))
            .await;
        let cookie = cookie.inspect_err(|error| identity.log_refusal(error))?;
        Ok(sign_in::signed_in(&site, &cookie, SIGN_ON_LIFETIME, next))
    };
    match enter.await {
        Ok(mut response) => {
            let [(name, expired_cookie)] =
                identity::set_cookie(&site.exposure, &flow_cookie(&site), "", 0);
            if let Ok(expired_cookie) = expired_cookie.parse() {
                response.headers_mut().append(&name, expired_cookie);
            }
            response
        }
        Err(error) => pages::refuse(&site, head, error, app::HtmlFormValues::default()).await,
    }
}

/// Exchanges the authorisation code for tokens, verifies the ID token and returns the identity.
async fn identify(
    client: &OidcClient,
    settings: &OidcSettings,
    code: String,
    verifier: PkceCodeVerifier,
    nonce: &Nonce,
) -> Result<SignOnIdentity> {
    let exchange = client
        .exchange_code(AuthorizationCode::new(code))
        .map_err(|error| sign_on_error("discovery", &error))?;
    let tokens = exchange
        .set_pkce_verifier(verifier)
        .request_async(&send)
        .await
        .map_err(|error| sign_on_error("the exchange of the code", &error))?;

    let token = tokens
        .id_token()
        .ok_or_else(|| Error::Unavailable("The provider sent no ID token.".to_owned()))?;
    let id_token_verifier = client
        .id_token_verifier()
        .set_other_audience_verifier_fn(|audience| settings.other_audiences.contains(audience));
    let claims = token
        .claims(&id_token_verifier, nonce)
        .map_err(|error| sign_on_error("the check of the ID token", &error))?;
    let is_for_us = claims.authorized_party().is_some_and(|party| **party == settings.client_id);
    if claims.audiences().len() > 1 && !is_for_us {
        let cause = std::io::Error::other("it has several audiences, and its azp is not client_id");
        return Err(sign_on_error("the check of the ID token", &cause));
    }

    let subject = claims.subject().clone();
    // The verified token's payload is parsed again as plain JSON, because the name of the groups
    // claim comes from the configuration.
    let payload = token
        .to_string()
        .split('.')
        .nth(1)
        .and_then(|payload| BASE64_URL_SAFE_NO_PAD.decode(payload).ok());
    let mut sources: Vec<Value> =
        Vec::from_iter(payload.and_then(|json| serde_json::from_slice(&json).ok()));
    // Many providers return the remaining details only from the UserInfo endpoint.
    if let Ok(request) = client.user_info(tokens.access_token().clone(), Some(subject.clone())) {
        let more = request.request_async::<ExtraIdTokenClaims, _, CoreGenderClaim>(&send).await;
        sources.push(serde_json::json!(
            more.map_err(|error| sign_on_error("the request for the person's details", &error))?
        ));
    }
    Ok(SignOnIdentity::from_claims(settings, &subject, &sources))
}
