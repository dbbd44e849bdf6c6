//! Where the server listens, and who may see its pages and work their controls. On loopback it
//! answers only requests that call it by a loopback name, and anywhere else it needs a token.
//! Requests that other sites make are refused either way.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::str::FromStr;

use axum::http::header::{AUTHORIZATION, COOKIE, HOST, ORIGIN};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use cookie::{Cookie, SameSite};
use subtle::ConstantTimeEq;

use crate::{Error, Result};

const MIN_TOKEN_LENGTH: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Address(pub SocketAddr);

impl Address {
    pub const USUAL: Self = Self::loopback(8750);

    pub const fn loopback(port: u16) -> Self {
        Self(SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), port))
    }
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let port = text.strip_prefix("localhost:").unwrap_or(text).parse().map(Self::loopback).ok();
        let host = || text.parse().ok().map(|ip| SocketAddr::new(ip, Self::USUAL.0.port()));
        let address = port.or_else(|| text.parse().ok().or_else(host).map(Self));
        address.ok_or("give PORT, IP or IP:PORT, such as 8750 or 0.0.0.0:8750")
    }
}

pub struct Access {
    token: Option<String>,
    /// Browsers share cookies between ports, so each server's cookie is named after its port.
    cookie_name: String,
    is_https: bool,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Allow,
    /// The token came in the URL. This cookie carries it from now on, so that the address bar does
    /// not show it to an audience.
    SignIn {
        cookie: String,
    },
    /// A person has opened a page without the right token, and is told this.
    AskForToken(&'static str),
    Refuse(StatusCode, &'static str),
}

impl Access {
    /// Any address but loopback needs a token. A random one is made if none is given.
    pub fn new(bound: SocketAddr, token: Option<String>) -> Result<Self> {
        let is_fit = |token: &String| {
            token.len() >= MIN_TOKEN_LENGTH
                && token.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        if token.as_ref().is_some_and(|token| !is_fit(token)) {
            let remedy = format!("Use {MIN_TOKEN_LENGTH} or more letters, digits, dashes or dots");
            return Err(Error::new(
                "the dashboard's token is too short, or has odd characters",
                remedy,
            )
            .into_usage());
        }
        let made_up =
            || (!bound.ip().is_loopback()).then(|| format!("{:032x}", rand::random::<u128>()));
        Ok(Self {
            token: token.or_else(made_up),
            cookie_name: format!("forelook-{}", bound.port()),
            is_https: false,
        })
    }

    /// Keeps the browser from sending the token in the clear.
    pub fn over_https(self) -> Self {
        // A browser lets no plain page replace a secure cookie, so a later run needs another name.
        Self { is_https: true, cookie_name: format!("{}-https", self.cookie_name), ..self }
    }

    pub fn token(&self) -> Option<&str> {
        self.token.as_deref()
    }

    pub fn judge(&self, method: &Method, uri: &Uri, headers: &HeaderMap) -> Verdict {
        let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let host = header(HOST.as_str()).unwrap_or_default();
        let origin =
            header(ORIGIN.as_str()).map(|origin| origin.split_once("://").map(|(_, host)| host));
        let is_foreign = origin.is_some_and(|origin| origin != Some(host))
            || header("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none");
        // A link from another page may open this one, and do no more.
        if is_foreign && (method != Method::GET || !is_page(uri.path())) {
            return Verdict::Refuse(
                StatusCode::FORBIDDEN,
                "Requests from other sites are refused.",
            );
        }

        let Some(token) = &self.token else {
            // Another site can point its own name at loopback, but the Host header still has that name.
            return match is_loopback_name(host) {
                true => Verdict::Allow,
                false => Verdict::Refuse(
                    StatusCode::FORBIDDEN,
                    "Open it as localhost, or give the run a token.",
                ),
            };
        };
        let is_token = |given: &str| bool::from(given.as_bytes().ct_eq(token.as_bytes()));
        let query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        // A token that was pasted may have spaces around it.
        let in_query: Vec<_> =
            query.filter(|(key, _)| key == "token").map(|(_, it)| is_token(it.trim())).collect();
        let cookies = Cookie::split_parse(header(COOKIE.as_str()).unwrap_or_default()).flatten();
        let cookies = cookies.filter(|cookie| cookie.name() == self.cookie_name);
        let in_cookies: Vec<_> = cookies.map(|cookie| is_token(cookie.value())).collect();
        let (is_in_query, is_in_cookie) = (in_query.contains(&true), in_cookies.contains(&true));
        let bearer = header(AUTHORIZATION.as_str()).and_then(|value| value.strip_prefix("Bearer "));
        if is_in_query && is_page(uri.path()) {
            let cookie = Cookie::build((self.cookie_name.as_str(), token.as_str()))
                .http_only(true)
                .secure(self.is_https)
                .same_site(SameSite::Lax)
                .path("/");
            Verdict::SignIn { cookie: cookie.build().to_string() }
        } else if is_in_query || is_in_cookie || bearer.is_some_and(is_token) {
            Verdict::Allow
        } else if method == Method::GET && is_page(uri.path()) {
            Verdict::AskForToken(match (in_query.is_empty(), in_cookies.is_empty()) {
                (false, _) => "That token is wrong",
                (true, false) => "This browser's token is out of date",
                (true, true) => "This page needs its token",
            })
        } else {
            Verdict::Refuse(
                StatusCode::UNAUTHORIZED,
                "This needs its token. Scan the QR code again, or open /?token=TOKEN, with the one that forelook printed or was given in FORELOOK_TOKEN.",
            )
        }
    }
}

/// Says whether this is the path of a page, as opposed to a route that a page calls.
fn is_page(path: &str) -> bool {
    let name = path.strip_prefix('/').and_then(|rest| rest.strip_suffix('/'));
    let is_plain = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    path == "/" || name.is_some_and(|name| !name.is_empty() && is_plain(name))
}

fn is_loopback_name(host: &str) -> bool {
    let Ok(authority) = host.parse::<axum::http::uri::Authority>() else { return false };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status(access: &Access, method: Method, uri: &str, headers: &[(&'static str, &str)]) -> u16 {
        let pair =
            |(name, value): &(&'static str, &str)| (name.parse().unwrap(), value.parse().unwrap());
        match access.judge(&method, &uri.parse().unwrap(), &headers.iter().map(pair).collect()) {
            Verdict::Allow => 200,
            Verdict::SignIn { .. } => 303,
            Verdict::AskForToken(_) => 401,
            Verdict::Refuse(status, _) => status.as_u16(),
        }
    }

    #[test]
    fn loopback_needs_no_token_but_refuses_other_names_and_origins() {
        let access = Access::new(Address::USUAL.0, None).unwrap();
        let own = ("host", "localhost:8750");
        for (headers, expected) in [
            (&[own][..], 200),
            (&[("host", "[::1]:8750")], 200),
            (&[own, ("origin", "http://localhost:8750")], 200),
            (&[own, ("origin", "http://localhost:3000")], 403),
            (&[own, ("origin", "null")], 403),
            (&[own, ("sec-fetch-site", "same-site")], 403),
            (&[("host", "rebound.test:8750"), ("origin", "http://rebound.test:8750")], 403),
            (&[], 403),
        ] {
            assert_eq!(
                status(&access, Method::POST, "/streams/0/fault", headers),
                expected,
                "{headers:?}"
            );
        }
        let linked = [own, ("sec-fetch-site", "cross-site")];
        assert_eq!(
            ["/", "/streams/0/picture"].map(|uri| status(&access, Method::GET, uri, &linked)),
            [200, 403]
        );
    }

    #[test]
    fn any_other_address_gets_a_token_that_every_route_needs() {
        let access = Access::new("0.0.0.0".parse::<Address>().unwrap().0, None).unwrap();
        let token = access.token().unwrap();
        let get = |uri: &str, headers: &[_]| status(&access, Method::GET, uri, headers);
        for uri in ["/", "/health", "/metrics", "/?token=", &format!("/?token={}", &token[1..])] {
            assert_eq!(get(uri, &[("host", "localhost")]), 401, "{uri}");
        }
        let (bearer, cookie) = (format!("Bearer {token}"), format!("a=b; forelook-8750={token}"));
        assert_eq!(get(&format!("/?token={token}"), &[]), 303);
        assert_eq!(get("/metrics", &[("authorization", &bearer)]), 200);
        assert_eq!(get("/", &[("cookie", &cookie)]), 200);
        let forged =
            [("cookie", &*cookie), ("host", "stage:8750"), ("origin", "http://other.test")];
        assert_eq!(status(&access, Method::POST, "/streams/0/fault", &forged), 403);
        assert!(Access::new(Address::USUAL.0, Some("short".into())).is_err());
    }

    #[test]
    fn any_page_signs_in_and_none_leads_to_another_site() {
        let token = "correct-horse-battery";
        let access = Access::new(Address::USUAL.0, Some(token.into())).unwrap().over_https();
        let verdict = |path: &str| {
            access.judge(
                &Method::GET,
                &format!("{path}?token={token}").parse().unwrap(),
                &HeaderMap::new(),
            )
        };
        assert!(
            matches!(verdict("/camera/"), Verdict::SignIn { cookie } if cookie.contains("; Secure"))
        );
        for path in ["//", "//other.test/", "/camera/frame"] {
            assert_eq!(verdict(path), Verdict::Allow, "{path}");
        }
    }

    #[test]
    fn a_token_in_the_query_is_decoded_and_moves_to_a_cookie() {
        let access = Access::new(Address::USUAL.0, Some("correct-horse-battery".into())).unwrap();
        let uri = "/?a=b&token=correct%2Dhorse-battery".parse().unwrap();
        let cookie = "forelook-8750=correct-horse-battery; HttpOnly; SameSite=Lax; Path=/";
        assert_eq!(
            access.judge(&Method::GET, &uri, &HeaderMap::new()),
            Verdict::SignIn { cookie: cookie.to_owned() }
        );
        let status_with = |cookie| status(&access, Method::GET, "/", &[("cookie", cookie)]);
        let cookies = ["junk; forelook-8750=correct-horse-battery", "other=correct-horse-battery"];
        assert_eq!(cookies.map(status_with), [200, 401]);
    }
}
