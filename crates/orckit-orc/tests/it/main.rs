//! The crate as its users call it.

mod corpus;
mod damage;
mod forged;
mod pushdown;
mod round_trip;
mod support;
mod traps;
