//! Reads the scenes of a single server from its store, before any client can connect.

use crate::scene::{Scene, Settings};
use crate::server::task::recovery::Recovered;
use crate::server::task::spawner::{Source, StartParams};
use crate::store::{Backend, Fence, Sqlite};

/// The scenes to start, in order: the `configured` ones, and the instances that have snapshots.
///
/// A player who changed scenes just before a crash may be in two snapshots. The scene that starts first keeps it, so those
/// with the newest snapshots are first.
pub(in crate::server) fn load(
    file: &mut Sqlite,
    configured: Vec<Scene>,
    has_snapshots: bool,
) -> Result<Vec<(Scene, StartParams)>, String> {
    let (mut recovered, mut sessions) = (Vec::new(), file.sessions()?);
    for name in file.scenes_with_snapshots()? {
        let saved = if has_snapshots { file.snapshot(&name)? } else { None };
        let fence = Fence { scene: name.as_str().into(), number: 0 };
        let is_configured = configured.iter().any(|it| it.settings().name == name);
        let template = saved
            .as_ref()
            .and_then(|saved| configured.iter().find(|it| it.settings().name == saved.template));
        let found = match saved.zip(template) {
            Some((saved, template)) if is_configured == (saved.template == name) => {
                let stored = is_configured.then(|| file.load(&name)?.decode()).transpose()?;
                let settings = Settings { name: name.clone(), ..template.settings().clone() };
                let scene = Recovered::new(
                    &saved,
                    stored,
                    file.last_id(&name)?,
                    settings.clone(),
                    template.map(),
                );
                // Until it is replaced, the task needs only this scene's settings and map.
                let empty =
                    Scene::new(Settings { npcs: Vec::new(), ..settings }, template.map()).ok();
                empty.zip(scene).map(|it| (it, saved))
            }
            _ => None,
        };
        if let Some(((empty, mut scene), saved)) = found {
            scene.claim_sessions(&mut sessions);
            let source = Source::Snapshot(scene.into());
            recovered.push((empty, StartParams { source, ..StartParams::new(&saved.template) }));
        } else {
            tracing::warn!(scene = name, "a snapshot is not used, and is removed");
            file.write_snapshot(&fence, None)?;
        }
    }
    file.end_sessions(sessions.into_keys())?;
    let mut fresh = Vec::new();
    for scene in configured {
        let name = &scene.settings().name;
        if recovered.iter().all(|(it, _)| it.settings().name != *name) {
            let params = StartParams {
                source: Source::Stored(file.load(name)?.decode()?),
                ..StartParams::new(name)
            };
            fresh.push((scene, params));
        }
    }
    recovered.extend(fresh);
    Ok(recovered)
}
