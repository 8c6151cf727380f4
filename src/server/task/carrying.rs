//! Moves a running scene to another node, by a snapshot.
//!
//! Until Valkey has taken the one step that hands the scene over, any failure leaves it running here.

use super::SceneTask;
use super::handle::SceneLease;
use crate::cluster::Redirect;
use crate::net::QueuedInput;
use crate::proto::client_frame::Request;
use crate::proto::cluster::Entrant;
use crate::scene::Input;

impl SceneTask {
    /// Call it after the scene's last tick. Returns false if the scene is to go on here.
    pub(super) async fn carry(&mut self, to: &str) -> bool {
        let Some((SceneLease { node_lease, fence, .. }, saver)) =
            self.handle.scene_lease.clone().zip(self.snapshots.as_mut())
        else {
            return false;
        };
        if !saver.save_now(self.scene.snapshot().without_traffic()).await {
            return false;
        }
        let (directory, mut players) = (self.table.directory.clone(), Vec::new());
        for (token, client) in self.scene.connections() {
            // If no ticket can be made, the client can still resume with its own token.
            let scene = Some(fence.scene.to_string());
            let entrant = Entrant { resume: token.0.into(), scene, ..Entrant::default() };
            let redirect = client.and_then(|client| Some((client, Redirect::new(&entrant).ok()?)));
            players.extend(directory.remove_for_carrying(token).map(|player| (player, redirect)));
        }
        let tickets: Vec<_> = players
            .iter()
            .map(|(it, redirect)| (it.number, redirect.as_ref().map(|it| &it.1)))
            .collect();
        match node_lease.carry(&fence, to, &tickets).await {
            Ok(Some(node)) => {
                self.has_released_lease = true;
                let redirects = players.into_iter().filter_map(|(_, redirect)| redirect);
                self.pass_on_late_messages();
                self.connections.redirect_all(&node, redirects);
                true
            }
            Ok(None) => {
                for (player, _) in players {
                    directory.put_back(player);
                }
                false
            }
            // The lease is lost, which ends the scene here anyway.
            Err(_) => true,
        }
    }

    /// The game still gets the messages that clients have sent since the last tick. Their other requests no longer matter.
    fn pass_on_late_messages(&mut self) {
        for _ in 0..self.inputs.len() {
            if let Ok(
                queued @ QueuedInput { input: Some(Input::Request(Request::Message(_))), .. },
            ) = self.inputs.try_recv()
            {
                self.connections.deliver(queued, &mut self.scene);
            }
        }
        self.publish_events();
    }
}
