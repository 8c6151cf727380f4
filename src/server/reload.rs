//! Takes up the settings that can change while players stay.

use tokio::sync::watch;
use tonic::Status;
use tracing::level_filters::LevelFilter;

use super::Control;
use crate::config::Tuning;
use crate::lock;
use crate::proto::control::Reloaded;

impl Control {
    /// Reads the config file again, for the referee's settings, each scene's validation and the log
    /// level. The scenes have them from their next ticks. After a failure nothing has changed.
    pub async fn reload(&self) -> Result<Reloaded, Status> {
        let own = self.clone();
        self.shared.off_the_tick(move || own.take_up_config()).await?
    }

    fn take_up_config(&self) -> Result<Reloaded, Status> {
        let read = match &self.shared.config {
            Some(origin) => origin.read().map_err(|error| error.to_string()),
            None => Err("the server has no config file".into()),
        };
        self.shared.registry.reloads[usize::from(read.is_ok())].increment(1);
        let Tuning { log_level, rules, validation, needs_restart } = read.map_err(|error| {
            tracing::error!(error, "the config was not reloaded");
            Status::failed_precondition(error)
        })?;
        // In this order, as for a new instance, so that none misses the change.
        let (scenes, mut templates) = (lock(&self.shared.scenes), lock(&self.shared.templates));
        for (name, (settings, _)) in templates.iter_mut() {
            settings.rules.retune(&rules);
            settings.validation = validation.get(name).copied().unwrap_or(settings.validation);
        }
        for (name, handle) in scenes.iter() {
            let template = handle.info().template;
            let settings = templates.get(if template.is_empty() { name } else { &template });
            handle.order(|orders| {
                orders.tuning =
                    settings.map(|(settings, _)| (settings.rules.clone(), settings.validation))
            });
        }
        drop((scenes, templates));
        self.shared.log_level.send_replace(log_level);
        tracing::info!("reloaded the config");
        if !needs_restart.is_empty() {
            tracing::warn!(keys = ?needs_restart, "only a restart takes up these changes");
        }
        Ok(Reloaded { needs_restart })
    }

    /// The log level that the config last had.
    pub(crate) fn log_level(&self) -> watch::Receiver<LevelFilter> {
        self.shared.log_level.subscribe()
    }
}
