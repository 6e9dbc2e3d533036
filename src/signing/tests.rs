use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::prelude::*;

use super::*;
use crate::seeded;

fn signed(contract: Contract, secrets: &[String], message: &Message) -> Vec<String> {
    let keys: Vec<Key> = secrets
        .iter()
        .map(|secret| contract.key(secret).unwrap())
        .collect();
    let headers = contract.sign(&keys, message).into_iter();
    headers
        .map(|(name, value)| format!("{name}: {}", String::from_utf8(value).unwrap()))
        .collect()
}

fn hmac(key: &[u8], signed: &[&[u8]]) -> Vec<u8> {
    let mac = Hmac::<Sha256>::new_from_slice(key)
        .unwrap()
        .chain_update(signed.join(&b'.'));
    mac.finalize().into_bytes().to_vec()
}

#[test]
fn matches_the_standard_webhooks_test_vector() {
    let message = Message {
        event_id: "msg_p5jXN8AQM9LWM0D4loKWxJek",
        event_type: None,
        timestamp: 1614265330,
        body: br#"{"test": 2432232314}"#,
    };
    let headers = signed(
        Contract::Standard,
        &["whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw".into()],
        &message,
    );
    assert_eq!(
        headers[2],
        "webhook-signature: v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
    );
}

#[test]
fn secrets_have_bounds() {
    for (bytes, accepted) in [(23, false), (24, true), (64, true), (65, false)] {
        let secret = format!("whsec_{}", BASE64_STANDARD.encode(vec![7; bytes]));
        assert_eq!(Contract::Standard.check_secret(&secret).is_ok(), accepted);
    }
    assert!(Contract::Hermes.check_secret(&"x".repeat(31)).is_err());
    assert!(Contract::Hermes.check_secret(&"x".repeat(32)).is_ok());
}

#[test]
fn custom_headers_cannot_break_or_forge_a_request() {
    assert!(check_custom_header("Authorization", "Bearer abc").is_ok());
    for (name, value) in [
        ("a\r\nb", "c"),
        ("a", "b\r\nc: d"),
        ("a", "\0"),
        ("Host", "a"),
        ("Webhook-Id", "a"),
        ("AutoMCP-Signature", "a"),
    ] {
        assert!(check_custom_header(name, value).is_err(), "{name:?}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn each_scheme_signs_what_it_promises(old: [u8; 32], new: [u8; 32], timestamp: u64, body: Vec<u8>) {
        let message = Message { event_id: "id", event_type: None, timestamp, body: &body };
        let time = timestamp.to_string();
        let secrets = |contract: Contract| [old, new].map(|random| contract.new_secret(random));

        let [first, second] = [old, new].map(|key| BASE64_STANDARD.encode(hmac(&key, &[b"id", time.as_bytes(), &body])));
        prop_assert_eq!(
            signed(Contract::Standard, &secrets(Contract::Standard), &message),
            ["webhook-id: id".into(), format!("webhook-timestamp: {time}"), format!("webhook-signature: v1,{first} v1,{second}")]
        );

        let in_hex = |secret: String| hex::encode(hmac(secret.as_bytes(), &[time.as_bytes(), &body]));
        let [first, second] = secrets(Contract::Automcp).map(in_hex);
        prop_assert_eq!(
            signed(Contract::Automcp, &secrets(Contract::Automcp), &message),
            [format!("automcp-signature: t={time},v1={first},v1={second}")]
        );

        let [_, newest] = secrets(Contract::Hermes).map(in_hex);
        prop_assert_eq!(
            signed(Contract::Hermes, &secrets(Contract::Hermes), &message),
            ["x-request-id: id".into(), format!("x-webhook-timestamp: {time}"), format!("x-webhook-signature-v2: {newest}")]
        );
    }
}
