//! Support for serving under a proxy's sub-path, whether or not the proxy strips that path.

use axum::{
    extract::{Request, State},
    http::header,
    middleware::Next,
    response::Response,
};

/// Middleware that strips `base` from the request's path if it is there, and adds `base` to the
/// paths in the response's `Location` and `Content-Location` headers.
pub async fn handle_sub_path(
    State(base): State<String>,
    mut request: Request,
    next: Next,
) -> Response {
    let rest = request.uri().path_and_query().and_then(|whole| whole.as_str().strip_prefix(&base));
    let rest = rest.filter(|rest| rest.is_empty() || rest.starts_with(['/', '?']));
    if let Some(Ok(uri)) =
        rest.map(|rest| format!("/{}", rest.strip_prefix('/').unwrap_or(rest)).parse())
    {
        *request.uri_mut() = uri;
    }
    let mut response = next.run(request).await;
    for name in [header::LOCATION, header::CONTENT_LOCATION] {
        let path = response
            .headers()
            .get(&name)
            .and_then(|value| value.to_str().ok())
            .filter(|value| value.starts_with('/'));
        if let Some(Ok(location)) = path.map(|path| format!("{base}{path}").parse()) {
            response.headers_mut().insert(name, location);
        }
    }
    response
}
