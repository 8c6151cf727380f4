//! The scene on a made-up clock, as its clients see it.

mod audit;
mod buildings;
mod companions;
mod control;
mod crowds;
mod effects;
mod gaits;
mod heights;
mod lag;
mod levels;
mod obstacles;
mod pacing;
mod paths;
mod piloted;
mod players;
mod public;
mod referee;
mod runner;
mod sight;
mod trails;
mod trials;
mod vectors;
mod view;
mod walking;
mod world;
mod zones;
