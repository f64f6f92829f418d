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
mod reports;
mod saves;
mod steps;
mod tasks;
