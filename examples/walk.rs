//! Joins, walks east for a second, and prints who is in view.

use std::time::Duration;

use waystride::client::{Client, Options, Status};
use waystride::{glam::DVec2, proto::Hello};

fn main() -> Result<(), String> {
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:7450".into());
    let mut client =
        Client::new(address, Options::new(Hello { name: "Ada".into(), ..Hello::default() }));
    let mut frames = 0;
    while frames < 60 {
        std::thread::sleep(Duration::from_millis(16));
        client.update();
        let now_ms = client.now_ms();
        if let Some(hero) = client.hero() {
            hero.stick(Some(DVec2::X), now_ms);
            frames += 1;
        } else if client.status() == Status::Ended {
            return Err(client.last_error().unwrap_or_default().into());
        }
    }
    let time_ms = client.render_ms(client.now_ms());
    for (id, unit) in client.view().units() {
        println!("{id} {:?} is at {:.1}", unit.profile.name, unit.position(time_ms));
    }
    client.close();
    Ok(())
}
