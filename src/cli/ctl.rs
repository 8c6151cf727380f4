//! `waystride ctl`: the control API, for people and scripts. It prints protobuf's JSON.

use std::error::Error;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor};
use tonic::transport::{Certificate, Channel, ClientTlsConfig};
use tonic::{Request, Status};

use super::{Outcome, words};
use crate::config::ADMIN_TOKEN;
use crate::proto::control::control_client::ControlClient;
use crate::proto::control::{
    self, Batch, CreateSceneRequest, DestroySceneRequest, ListScenesRequest, Subscription, event,
    record_request,
};

const MAX_INPUT_BYTES: u64 = 64 << 20;

#[derive(Args)]
#[command(after_help = "Any other word is a command for a scene, and `commands` lists them:\n\n  \
    waystride ctl spawn kind=wolf key=fang position=120,80\n  \
    waystride ctl move-to unit=fang goal=130,95\n  \
    waystride ctl set-profile unit=fang attributes=hp=30/50 attributes=mood@owner=calm\n  \
    waystride ctl find-units unit=fang circle.radius=30\n\n\
    A unit is an id or a key; write a key that is a number as key:123. The admin token is read from\nWAYSTRIDE_ADMIN_TOKEN.")]
pub(super) struct Options {
    #[command(flatten)]
    target: Target,
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Args)]
struct Target {
    /// The server's admin listener [default: 127.0.0.1:7452]
    #[arg(global = true, long, value_name = "HOST:PORT")]
    addr: Option<String>,
    /// Use TLS, and trust the certificates in this PEM file
    #[arg(global = true, long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// The name in the server's certificate, if that is not the host of --addr
    #[arg(global = true, long, value_name = "NAME")]
    server_name: Option<String>,
    /// The scene [default: the first, or all for `events`]
    #[arg(global = true, long)]
    scene: Option<String>,
}

/// A command for a scene. clap passes on all of it unread, with any flags that come after its first word.
#[derive(Parser)]
#[command(name = "waystride ctl", no_binary_name = true, about = "Run a command in a scene; `waystride ctl commands` lists them", long_about = None)]
struct SceneCommand {
    #[command(flatten)]
    target: Target,
    /// The command, and then its words
    words: Vec<String>,
}

#[derive(Subcommand)]
enum Verb {
    /// List the commands for a scene, with their words
    Commands,
    /// List the scenes, and in a cluster the node that has each
    Scenes,
    /// List a cluster's nodes
    Nodes,
    /// Have a node give its scenes to the others, and wait until it has [default: the one at --addr]
    Drain { node: Option<String> },
    /// Move a scene to a node [default: the least loaded]
    MoveScene { name: String, node: Option<String> },
    /// Have the server read its config again, for the referee's settings, edited maps, the log level, the certificate and the keys for tickets
    Reload,
    /// Save a scene's last minutes as a recording, in the server's record.folder
    SaveRecording,
    /// Start recording a scene to a file there
    StartRecording,
    /// Stop recording a scene to a file
    StopRecording,
    /// Start an instance of one of the config's scenes
    CreateScene { name: String, template: String },
    /// End an instance, and send its players to another scene or kick them
    DestroyScene { name: String, refuge: Option<String> },
    /// Take a deck to another scene with all who are on it, as in: deck=ferry to_scene=isle position=10,0,20
    TransferDeck {
        #[arg(required = true)]
        words: Vec<String>,
    },
    /// Print events as they happen, of these kinds (such as joined or zone-entered) or of all
    Events { kinds: Vec<String> },
    /// Run a Batch that is given as JSON on standard input
    Batch,
    #[command(external_subcommand)]
    Command(Vec<String>),
}

fn schema(name: &str) -> Result<MessageDescriptor, Box<dyn Error>> {
    static POOL: std::sync::LazyLock<Option<DescriptorPool>> =
        std::sync::LazyLock::new(|| DescriptorPool::decode(control::DESCRIPTORS).ok());
    Ok(POOL
        .as_ref()
        .and_then(|pool| pool.get_message_by_name(&format!("waystride.v1.{name}")))
        .ok_or("the schema is damaged")?)
}

fn print(name: &str, message: &impl Message) -> Outcome {
    let message = DynamicMessage::decode(schema(name)?, &message.encode_to_vec()[..])?;
    Ok(writeln!(std::io::stdout(), "{}", serde_json::to_string(&message)?)?)
}

fn batch(json: serde_json::Value) -> Result<Batch, Box<dyn Error>> {
    let message = DynamicMessage::deserialize(schema("Batch")?, json)
        .map_err(|error| format!("that is not a Batch: {error}"))?;
    Ok(message.transcode_to()?)
}

async fn connect(target: &Target) -> Result<Channel, Box<dyn Error>> {
    let addr = target.addr.as_deref().unwrap_or("127.0.0.1:7452");
    let scheme = if target.ca.is_some() { "https" } else { "http" };
    let mut endpoint = Channel::from_shared(format!("{scheme}://{addr}"))
        .map_err(|_| "--addr must be HOST:PORT")?;
    if let Some(file) = &target.ca {
        let pem = crate::text::read(file, 1 << 20)
            .map_err(|problem| format!("{} {problem}", file.display()))?;
        let tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem));
        endpoint = endpoint
            .tls_config(target.server_name.iter().fold(tls, ClientTlsConfig::domain_name))?;
    }
    Ok(endpoint.connect_timeout(Duration::from_secs(5)).connect().await.map_err(|error| {
        let cause =
            std::iter::successors(Some(&error as &dyn Error), |&error| error.source()).last();
        format!("cannot reach an admin listener at {addr}: {}", cause.unwrap_or(&error))
    })?)
}

pub(super) fn run(mut options: Options) -> Outcome {
    let typed = match &options.verb {
        Verb::Commands => {
            return Ok(write!(std::io::stdout(), "{}", words::usage(&schema("Command")?))?);
        }
        Verb::Command(typed) => {
            let (SceneCommand { target: later, words }, target) =
                (SceneCommand::parse_from(typed), &mut options.target);
            target.addr = later.addr.or(target.addr.take());
            target.ca = later.ca.or(target.ca.take());
            target.server_name = later.server_name.or(target.server_name.take());
            target.scene = later.scene.or(target.scene.take());
            batch(
                serde_json::json!({ "commands": [words::command(&schema("Command")?, &words)?] }),
            )?
        }
        Verb::Batch => {
            let mut bytes = Vec::new();
            std::io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut bytes)?;
            let text =
                crate::text::decode(bytes).map_err(|problem| format!("the input {problem}"))?;
            batch(
                serde_json::from_str(&text)
                    .map_err(|error| format!("the input is not JSON: {error}"))?,
            )?
        }
        _ => Batch::default(),
    };
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(call(options, typed))
}

async fn call(options: Options, mut batch: Batch) -> Outcome {
    let token =
        std::env::var(ADMIN_TOKEN).ok().map(|token| format!("Bearer {}", token.trim()).parse());
    let token: Option<tonic::metadata::AsciiMetadataValue> =
        token.transpose().map_err(|_| format!("{ADMIN_TOKEN} must be ASCII"))?;
    let mut client = ControlClient::with_interceptor(
        connect(&options.target).await?,
        |mut request: Request<()>| {
            if let Some(token) = &token {
                request.metadata_mut().insert("authorization", token.clone());
            }
            Ok(request)
        },
    );
    let has_ca = options.target.ca.is_some();
    let explain = |status: Status| {
        // Only a failure of the connection has a source.
        let may_need_ca = status.source().is_some() && !has_ca;
        let hint =
            if may_need_ca { "; if the admin listener uses TLS, --ca is needed" } else { "" };
        format!("{:?}: {}{hint}", status.code(), status.message())
    };
    match options.verb {
        Verb::Scenes => {
            let scenes = client
                .list_scenes(ListScenesRequest {})
                .await
                .map_err(explain)?
                .into_inner()
                .scenes;
            scenes.iter().try_for_each(|scene| print("SceneInfo", scene))
        }
        Verb::Nodes => {
            let nodes = client.list_nodes(control::ListNodesRequest {}).await.map_err(explain)?;
            nodes.get_ref().nodes.iter().try_for_each(|node| print("NodeInfo", node))
        }
        Verb::Drain { node } => {
            let request = control::DrainNodeRequest { node: node.unwrap_or_default() };
            print("NodeInfo", client.drain_node(request).await.map_err(explain)?.get_ref())
        }
        Verb::MoveScene { name, node } => {
            let request = control::MoveSceneRequest { scene: name, node: node.unwrap_or_default() };
            print("SceneInfo", client.move_scene(request).await.map_err(explain)?.get_ref())
        }
        Verb::SaveRecording | Verb::StartRecording | Verb::StopRecording => {
            let action = match options.verb {
                Verb::StartRecording => record_request::Action::Start,
                Verb::StopRecording => record_request::Action::Stop,
                _ => record_request::Action::Unspecified,
            };
            let (scene, action) = (options.target.scene.unwrap_or_default(), action.into());
            let request = control::RecordRequest { scene, action };
            print("Recording", client.record(request).await.map_err(explain)?.get_ref())
        }
        Verb::Reload => print(
            "Reloaded",
            client.reload(control::ReloadRequest {}).await.map_err(explain)?.get_ref(),
        ),
        Verb::CreateScene { name, template } => print(
            "SceneInfo",
            client
                .create_scene(CreateSceneRequest { scene: name, template })
                .await
                .map_err(explain)?
                .get_ref(),
        ),
        Verb::DestroyScene { name, refuge } => {
            let request = DestroySceneRequest { scene: name, refuge: refuge.unwrap_or_default() };
            print("SceneInfo", client.destroy_scene(request).await.map_err(explain)?.get_ref())
        }
        Verb::TransferDeck { words } => {
            let schema = schema("TransferDeckRequest")?;
            let json = words::message(&schema, &words)?;
            let mut request: control::TransferDeckRequest =
                DynamicMessage::deserialize(schema, json)?.transcode_to()?;
            request.scene = options.target.scene.unwrap_or(request.scene);
            print(
                "TransferredDeck",
                client.transfer_deck(request).await.map_err(explain)?.get_ref(),
            )
        }
        Verb::Events { kinds } => {
            let kinds = kinds.iter().map(|word| {
                let kind = event::Kind::from_str_name(&format!(
                    "KIND_{}",
                    word.to_uppercase().replace('-', "_")
                ));
                kind.map(i32::from)
                    .ok_or_else(|| format!("there are no events of the kind {word:?}"))
            });
            let filter = Subscription {
                scenes: options.target.scene.into_iter().collect(),
                kinds: kinds.collect::<Result<_, _>>()?,
                ..Default::default()
            };
            let mut stream = client.subscribe(filter).await.map_err(explain)?.into_inner();
            while let Some(events) = stream.message().await.map_err(explain)? {
                events.events.iter().try_for_each(|event| print("Event", event))?;
            }
            Ok(())
        }
        _ => {
            batch.scene = options.target.scene.unwrap_or(batch.scene);
            let outcomes = client.execute(batch).await.map_err(explain)?.into_inner().outcomes;
            outcomes.iter().try_for_each(|outcome| print("Outcome", outcome))?;
            outcomes
                .into_iter()
                .find_map(|outcome| outcome.failure)
                .map_or(Ok(()), |failure| Err(failure.message.into()))
        }
    }
}
