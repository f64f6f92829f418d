//! Hot reload and saves, through the public API.

mod components;
mod containers;
mod costs;
mod defaults;
mod edits;
mod garbage;
mod holders;
mod live;
mod loops;
mod model;
mod natives;
mod parking;
mod pins;
mod placements;
mod renames;
mod replay;
mod reports;
mod restores;
mod saves;
mod steps;
mod tasks;
mod undo;
mod waiting_calls;
mod waiting_locals;
mod waiting_stalls;
mod warm_code;
