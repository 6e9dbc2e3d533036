use proptest::prelude::*;

use super::*;
use crate::seeded;

fn judge(text: &str) -> Result<String, Refusal> {
    check(text, true, &Exemptions::default()).map(|destination| destination.as_str().to_owned())
}

#[test]
fn the_operator_can_allow_ports_and_nothing_else_with_them() {
    let exemptions = Exemptions {
        ports: vec![8443],
        ..Default::default()
    };
    let refusal = |url| check(url, true, &exemptions).err();
    assert_eq!(refusal("https://hooks.example.com:8443/in"), None);
    assert_eq!(
        refusal("https://hooks.example.com:8444/"),
        Some(Refusal::Port)
    );
    assert_eq!(
        refusal("http://hooks.example.com:8443/"),
        Some(Refusal::NotHttps)
    );
    assert_eq!(refusal("https://10.0.0.1:8443/"), Some(Refusal::IpAddress));
}

#[test]
fn another_spelling_names_the_same_place() {
    let exemptions = Exemptions::parse("https://[::1]:*,http://127.0.0.1:*").unwrap();
    for (url, respelled) in [
        ("https://hooks.example.com/a:b?c", "hooks.example.com:443"),
        ("https://[::1]/", "[::1]:443"),
        ("https://[::1]:8443/", "[::1]:08443"),
        ("http://127.0.0.1:81/", "127.0.0.1:81"),
    ] {
        let mut destination = check(url, true, &exemptions).unwrap();
        destination.respell();
        assert_eq!(destination.authority(), respelled);
        assert_eq!(Url::parse(destination.as_str()), Url::parse(url));
    }
}

#[test]
fn spellings_of_one_destination_agree() {
    for text in [
        "  https://hooks.example.com/in\n",
        "HTTPS://Hooks.Example.COM/in",
        "https://hooks.example.com:443/in",
        "https://hooks.example.com./in",
    ] {
        assert_eq!(judge(text).unwrap(), "https://hooks.example.com/in");
    }
    assert_eq!(
        judge("https://bücher.de").unwrap(),
        "https://xn--bcher-kva.de/"
    );
}

#[test]
fn refusals_name_their_reason() {
    for (text, reason) in [
        ("https://2130706433/", Refusal::IpAddress),
        ("https://0x7f.1/", Refusal::IpAddress),
        ("https://127.0.0.1./", Refusal::IpAddress),
        ("https://１２７．０．０．１/", Refusal::IpAddress),
        ("https://[::ffff:127.0.0.1]/", Refusal::IpAddress),
        ("https://a@example.com/", Refusal::Userinfo),
        ("https://example.com\\@localhost/", Refusal::BadCharacter),
        ("https://exam\nple.com/", Refusal::BadCharacter),
        ("https://x.spin.internal/", Refusal::SpecialUseName),
        ("https://self.alt/", Refusal::SpecialUseName),
        ("https://LOCALHOST./", Refusal::SpecialUseName),
        ("https://intranet/", Refusal::SpecialUseName),
        ("https://localhost../", Refusal::BadName),
        ("https://*.example.com/", Refusal::BadName),
        ("http://example.com/", Refusal::NotHttps),
        ("https://example.com:8443/", Refusal::Port),
        ("https://example.com/#top", Refusal::Fragment),
    ] {
        assert_eq!(judge(text), Err(reason), "{text}");
    }
    let long = format!("https://example.com/{}", "é".repeat(500));
    assert_eq!(judge(&long), Err(Refusal::TooLong));
}

#[test]
fn a_query_is_kept_or_refused() {
    let text = "https://example.com/in?a=1&a=2&sig=x%2Fy&name=o'hara";
    assert_eq!(judge(text).unwrap(), text);
    assert_eq!(
        check(text, false, &Exemptions::default()),
        Err(Refusal::Query)
    );
}

#[test]
fn an_exemption_covers_only_its_origin() {
    let exemptions =
        Exemptions::parse("http://127.0.0.1:*, https://billing.internal:8443/").unwrap();
    let allowed = |text| check(text, true, &exemptions).is_ok();
    assert!(allowed("http://127.0.0.1:9000/in") && allowed("https://billing.internal:8443/in"));
    assert!(!allowed("https://127.0.0.1:9000/") && !allowed("http://127.0.0.2:9000/"));
    assert!(!allowed("https://billing.internal/") && !allowed("http://user@127.0.0.1:9000/"));
    for entry in [
        "127.0.0.1",
        "http://*:*",
        "http://a.b/path",
        "http://self.alt",
        "http://x.spin.internal",
    ] {
        assert!(Exemptions::parse(entry).is_err(), "{entry}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_spelling_of_an_address_passes(address: u32, spelling in 0..5, dot in "\\.?") {
        let [a, b, c, d] = address.to_be_bytes();
        let host = match spelling {
            0 => format!("{a}.{b}.{c}.{d}"),
            1 => format!("{address}"),
            2 => format!("{address:#x}"),
            3 => format!("0{a:o}.{b:#x}.{}", address & 0xffff),
            _ => format!("%3{}.{b}.{c}.{d}", a % 10),
        };
        prop_assert_eq!(judge(&format!("https://{host}{dot}/")), Err(Refusal::IpAddress));
    }

    #[test]
    fn what_passes_is_public_https_and_already_clean(
        text in "(https?|HTTPS):/{0,3}([a-cAé0-1@:.-]{1,4}\\.){0,2}(com|Local|internal|alt|1)\\.{0,2}(:443|:80)?(/[ -~]{0,8})?"
    ) {
        if let Ok(clean) = judge(&text) {
            let uri: http::Uri = clean.parse().unwrap();
            prop_assert_eq!(uri.scheme_str(), Some("https"));
            prop_assert_eq!(uri.authority().unwrap().as_str(), uri.host().unwrap());
            prop_assert!(uri.host().unwrap().ends_with(".com"));
            prop_assert_eq!(judge(&clean), Ok(clean));
        }
    }
}
