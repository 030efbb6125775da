//! Tells the user, before a session starts, what its seats can look up and where their queries go.

use std::collections::BTreeSet;

use protocol::{
    Change, InvalidInput, ReviewMaterial, Seat, SessionSpec,
    text::{count, list},
    web_addresses,
};

use crate::{SharedEngineState, web::SeatSearch};

const SET_UP_ADVICE: &str = "An admin can add SearXNG, Brave or Tavily under Settings, Models, or under [web] in config.toml.";

fn seats_with_web(spec: &SessionSpec) -> Vec<&Seat> {
    let mode = modes::describe(spec);
    spec.seats.iter().filter(|seat| transcript::has_web(spec, &mode, seat)).collect()
}

impl SharedEngineState {
    /// Whether `seat` is known to have no search. Another machine's worker may have a backend that
    /// this one lacks.
    fn cannot_search(&self, seat: &Seat) -> bool {
        self.search_of(seat).is_none()
            && (self.search_service().is_some() || self.backends.get(&seat.agent.backend).is_ok())
    }

    fn search_advice(&self) -> String {
        self.search_service().and_then(Result::err).unwrap_or_else(|| SET_UP_ADVICE.to_owned())
    }

    /// Refuses a request for the web that would be of no use: no seat can search, and there is no
    /// address to start reading from.
    pub(crate) fn require_search(&self, spec: &SessionSpec) -> Result<(), InvalidInput> {
        let has_address = web_addresses(&spec.topic).next().is_some()
            || spec.context.iter().any(|it| it.url().is_some());
        if !spec.web
            || has_address
            || !seats_with_web(spec).iter().all(|seat| self.cannot_search(seat))
        {
            return Ok(());
        }
        Err(InvalidInput::new(
            "web",
            format!("None of these seats can search the web. {}", self.search_advice()),
        ))
    }

    pub(crate) fn look_up_notices(&self, spec: &SessionSpec) -> Vec<String> {
        let seats = seats_with_web(spec);
        let destination = |seat: &&Seat| {
            Some(match self.search_of(seat)? {
                SeatSearch::Service(service) => service.destination(),
                SeatSearch::Provider(provider) => provider.destination,
            })
        };
        let destinations: BTreeSet<String> = seats.iter().filter_map(destination).collect();
        let without_search: BTreeSet<String> = seats
            .iter()
            .filter(|seat| self.cannot_search(seat))
            .map(|seat| seat.agent.label())
            .collect();

        let mut notices = Vec::new();
        if !destinations.is_empty() {
            let whose = if spec.web || spec.tools.is_some() {
                "Search queries"
            } else {
                "The contrarian's search queries"
            };
            notices.push(format!("{whose} go to {}.", list(&Vec::from_iter(destinations))));
        }
        if !without_search.is_empty() {
            let names = list(&Vec::from_iter(without_search));
            notices.push(format!(
                "{names} can read web pages but cannot search. {}",
                self.search_advice()
            ));
        }
        if spec.context.iter().any(|document| document.snapshot.is_some()) {
            notices.push("The files are too large for the prompt, so the seats get an outline, and search and read them as needed.".to_owned());
        }
        notices
    }
}

/// Lists what a review would send. `repository_files` is the size of its snapshot.
pub(crate) fn review_material(change: &Change, repository_files: usize) -> ReviewMaterial {
    let unchanged = change.paths_read_before();
    let mut also = Vec::new();
    if change.guidance.is_some() {
        also.push("the repository's rules".to_owned());
    }
    if change.pull_request.is_some() {
        also.push("the pull request's title and description".to_owned());
    }
    if !change.commit_messages.is_empty() {
        also.push("the commit messages".to_owned());
    }
    if change.is_searchable {
        also.push(format!(
            "whatever a seat opens of the repository's {}",
            count(repository_files as u64, "file")
        ));
    }
    ReviewMaterial {
        files: change.paths().difference(&unchanged).map(|path| (*path).to_owned()).collect(),
        unchanged: unchanged.into_iter().map(str::to_owned).collect(),
        unread: change.unread.clone(),
        also,
    }
}
