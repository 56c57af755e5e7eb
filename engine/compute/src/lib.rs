//! Loops that every row passes through. They have a crate of their own, so that the browser's build can optimise
//! them for speed and the rest for size.

mod fixed;
mod groups;
mod least;
mod numbering;
mod running;
mod slots;
mod texts;

pub use fixed::{extent_of, joined, natives, words};
pub use groups::Groups;
pub use least::LeastBytes;
pub use numbering::Numbering;
pub use running::{Running, running};
pub use texts::Texts;
