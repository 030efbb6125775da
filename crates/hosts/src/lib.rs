//! Reads pull requests from GitHub, GitLab and Gitea, and posts reviews to them.
//!
//! | Module | Job |
//! |---|---|
//! | `address` | Which host, repository and pull request an address names |
//! | `api` | One interface to the three hosts' APIs |
//! | `fetch`, `read` | Getting a pull request's commits, and turning them into a change to review |
//! | `markers`, `replies` | What modelrunner's own comments record, and what people have answered |
//! | `anchor`, `comments`, `text` | Where a comment goes, what it says, and how a model's words stay text |
//! | `post`, `job` | What a pull request is to show, and writing that so that nothing appears twice |
//! | `parsers` | What the fuzz targets use of `markers`, `replies` and `text` |

mod address;
mod anchor;
mod api;
mod comments;
mod error;
mod fetch;
mod job;
mod markers;
pub mod parsers;
mod post;
mod read;
mod replies;
mod text;

pub use self::{
    address::{CodeHost, PullRequestAddress, validate_repository_pattern},
    api::{PullRequestAccess, account_of},
    error::{HostError, HostErrorKind},
    post::ReviewToPost,
    read::{FetchedChange, read_pull_request},
};
