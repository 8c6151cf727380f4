//! The scene on a made-up clock, as its clients see it.

mod audit;
mod companions;
mod effects;
mod gaits;
mod lag;
mod players;
mod referee;
mod runner;
mod trials;
mod view;
mod walking;
mod world;
