//! The middleware that every request passes through. It applies the access rules, and adds the
//! security headers to every response, refusals included.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, SET_COOKIE, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{Html, IntoResponse, Redirect, Response};

use super::access::{Access, Verdict};

const POLICY: &str = "default-src 'self'; img-src data:; frame-ancestors 'self'; base-uri 'none'";
/// Every file needs the token, so the page that asks for it holds its own styles.
const TOKEN_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; \
    form-action 'self'; frame-ancestors 'self'; base-uri 'none'";
const TOKEN_PAGE: &str = include_str!("page/token.html");

pub fn guarded(routes: Router, access: Access) -> Router {
    routes.layer(from_fn_with_state(Arc::new(access), guard))
}

async fn guard(State(access): State<Arc<Access>>, request: Request, next: Next) -> Response {
    let mut response = match access.judge(request.method(), request.uri(), request.headers()) {
        Verdict::Allow => next.run(request).await,
        Verdict::SignIn { cookie } => {
            ([(SET_COOKIE, cookie)], Redirect::to(request.uri().path())).into_response()
        }
        Verdict::AskForToken(problem) => {
            let page = TOKEN_PAGE.replace("{problem}", problem);
            (StatusCode::UNAUTHORIZED, [(CONTENT_SECURITY_POLICY, TOKEN_POLICY)], Html(page))
                .into_response()
        }
        Verdict::Refuse(status, reason) => (status, reason).into_response(),
    };
    response
        .headers_mut()
        .entry(CONTENT_SECURITY_POLICY)
        .or_insert(HeaderValue::from_static(POLICY));
    let headers = [
        (CACHE_CONTROL, "no-store"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "same-origin"),
    ];
    (headers, response).into_response()
}
