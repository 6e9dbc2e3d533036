//! What the component and the command must agree on.

mod database_url;

pub use database_url::DatabaseUrl;

/// Removes the spaces, line ends and quotes that shells, editors and secret stores leave behind.
pub fn unquoted(text: &str) -> &str {
    text.trim_matches(|character: char| {
        character.is_whitespace() || matches!(character, '"' | '\'')
    })
}
