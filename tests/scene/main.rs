//! The scene on a made-up clock, as its clients see it.

mod audit;
mod players;
mod referee;
mod view;
mod walking;
mod world;
