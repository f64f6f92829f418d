//! Hot reload and saves, through the public API.

mod edits;
mod holders;
mod live;
mod model;
mod natives;
mod reports;
mod saves;
mod steps;
