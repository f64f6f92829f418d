//! Hot reload and saves, through the public API.

mod components;
mod defaults;
mod edits;
mod holders;
mod live;
mod loops;
mod model;
mod natives;
mod parking;
mod pins;
mod placements;
mod replay;
mod reports;
mod saves;
mod steps;
mod tasks;
mod waiting_calls;
mod waiting_locals;
mod waiting_stalls;
