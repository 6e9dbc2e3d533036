//! The console's Content-Security-Policy.

use url::Url;

use hookspin_api::unquoted;

pub const FOR_FILES: &str = "default-src 'none'; frame-ancestors 'none'";

/// With Trusted Types required and no policy allowed, the browser refuses to parse any string as HTML.
const RULES: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

/// `frame_origins` lists the origins that may embed the page, separated by commas or spaces.
pub fn for_page(frame_origins: &str, logo_source: Option<&str>) -> Result<String, String> {
    let entries =
        frame_origins.split(|character: char| character == ',' || character.is_whitespace());
    let entries = entries.map(unquoted).filter(|entry| !entry.is_empty());
    let origins = entries.zip(1..).map(|(entry, position)| {
        origin(entry).ok_or_else(|| {
            format!("must list origins such as https://app.example.com, with no path: correct entry {position}")
        })
    });
    let origins = origins.collect::<Result<Vec<_>, _>>()?;
    let ancestors = if origins.is_empty() {
        "'none'".to_owned()
    } else {
        origins.join(" ")
    };
    let logo = logo_source
        .map(|source| format!(" {source}"))
        .unwrap_or_default();
    Ok(format!(
        "{RULES}; img-src 'self'{logo}; frame-ancestors {ancestors}"
    ))
}

pub fn origin(entry: &str) -> Option<String> {
    let url = Url::parse(entry)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let host = url.host_str()?;
    // A URL's host may hold characters that mean something in a policy, such as `;`.
    let is_plain = |label: &str| {
        !label.is_empty()
            && label
                .bytes()
                .all(|b| b.is_ascii_alphanumeric() || b == b'-')
    };
    let origin = url.origin().ascii_serialization();
    let is_bare = url.as_str() == format!("{origin}/");
    (is_bare
        && host
            .strip_prefix("*.")
            .unwrap_or(host)
            .split('.')
            .all(is_plain))
    .then_some(origin)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ancestors(list: &str) -> String {
        for_page(list, None)
            .unwrap()
            .split_once("frame-ancestors ")
            .unwrap()
            .1
            .to_owned()
    }

    #[test]
    fn nobody_may_frame_the_page_by_default() {
        assert_eq!(ancestors(""), "'none'");
    }

    #[test]
    fn origins_are_taken_as_people_type_them() {
        assert_eq!(
            ancestors(
                " \"HTTPS://App.Example.com:443/\",\r\nhttp://localhost:3000 https://*.example.com,"
            ),
            "https://app.example.com http://localhost:3000 https://*.example.com"
        );
    }

    #[test]
    fn anything_but_an_origin_is_refused_by_position() {
        for entry in [
            "*",
            "https://*",
            "example.com",
            "https://a.com/b",
            "https://a.com;sandbox",
            "https://u@a.com",
        ] {
            let fault = for_page(&format!("https://example.com, {entry}"), None).unwrap_err();
            assert!(fault.ends_with("entry 2"), "{entry}: {fault}");
        }
    }
}
