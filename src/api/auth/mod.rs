//! Who is calling: the holder of a key, of a token that we minted, or of a user's JWT.

mod caller;
pub mod token;
mod user;

pub use self::{
    caller::{Caller, Role, admit, allow},
    user::User,
};
