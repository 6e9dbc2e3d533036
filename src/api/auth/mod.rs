//! Who is calling: the holder of a key, of a token that we minted, or of a user's JWT.

mod caller;
pub mod token;
mod user;

pub use self::{
    caller::{Caller, Role, WORKER_HEADER, admit, allow},
    user::User,
};
