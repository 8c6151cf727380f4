//! The scene on a made-up clock, as its clients see it.

mod audit;
mod companions;
mod effects;
mod gaits;
mod heights;
mod lag;
mod levels;
mod obstacles;
mod paths;
mod piloted;
mod players;
mod public;
mod referee;
mod runner;
mod trials;
mod view;
mod walking;
mod world;
