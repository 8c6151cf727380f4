//! The gRPC service, which takes gRPC-Web too.

use axum::Router;
use futures_util::stream::{self, BoxStream, StreamExt};
use tonic::{Request, Response, Status};
use tower_layer::Layer;

use super::Control;
use crate::proto::control::control_server::{self, ControlServer};
use crate::proto::control::{
    Batch, CreateSceneRequest, DESCRIPTORS, DescribeSceneRequest, DescribeServerRequest,
    DestroySceneRequest, Events, ListScenesRequest, Outcomes, ReadTerrainRequest, ReloadRequest,
    Reloaded, SceneDetails, SceneInfo, Scenes, ServerInfo, Subscription, WatchRequest,
};
use crate::proto::{ServerFrame, TerrainPart};

const TERRAIN_PART_BYTES: usize = 1 << 20;

type Answer<T> = Result<Response<T>, Status>;

struct Service(Control);

#[tonic::async_trait]
impl control_server::Control for Service {
    type SubscribeStream = BoxStream<'static, Result<Events, Status>>;
    type WatchStream = BoxStream<'static, Result<ServerFrame, Status>>;

    async fn execute(&self, request: Request<Batch>) -> Answer<Outcomes> {
        self.0.execute(request.into_inner()).await.map(Response::new)
    }

    async fn subscribe(&self, request: Request<Subscription>) -> Answer<Self::SubscribeStream> {
        let subscriber = self.0.subscribe(request.into_inner())?;
        // tonic ends a stream at its first error.
        Ok(Response::new(
            stream::unfold(subscriber, |mut from| async { Some((from.next().await, from)) })
                .boxed(),
        ))
    }

    async fn watch(&self, request: Request<WatchRequest>) -> Answer<Self::WatchStream> {
        let watcher = self.0.watch(request.get_ref())?;
        Ok(Response::new(
            stream::unfold(watcher, |mut from| async { Some((from.next().await, from)) }).boxed(),
        ))
    }

    async fn describe_server(&self, _: Request<DescribeServerRequest>) -> Answer<ServerInfo> {
        Ok(Response::new(self.0.describe_server()))
    }

    async fn describe_scene(&self, request: Request<DescribeSceneRequest>) -> Answer<SceneDetails> {
        self.0.describe_scene(&request.get_ref().name).map(Response::new)
    }

    async fn read_terrain(&self, request: Request<ReadTerrainRequest>) -> Answer<TerrainPart> {
        let terrain = self.0.terrain(&request.get_ref().scene)?;
        Ok(Response::new(
            terrain.export_part(request.get_ref().offset as usize, TERRAIN_PART_BYTES),
        ))
    }

    async fn reload(&self, _: Request<ReloadRequest>) -> Answer<Reloaded> {
        self.0.reload().await.map(Response::new)
    }

    async fn list_scenes(&self, _: Request<ListScenesRequest>) -> Answer<Scenes> {
        Ok(Response::new(Scenes { scenes: self.0.scenes() }))
    }

    async fn create_scene(&self, request: Request<CreateSceneRequest>) -> Answer<SceneInfo> {
        let CreateSceneRequest { name, template } = request.into_inner();
        self.0.create_scene(&name, &template).await.map(Response::new)
    }

    async fn destroy_scene(&self, request: Request<DestroySceneRequest>) -> Answer<SceneInfo> {
        let DestroySceneRequest { name, refuge } = request.into_inner();
        self.0
            .destroy_scene(&name, Some(refuge.as_str()).filter(|refuge| !refuge.is_empty()))
            .await
            .map(Response::new)
    }
}

/// The service, and both versions of reflection, since tools are split between them.
pub(super) fn routes(control: Control) -> Router {
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
    };
    let service = tonic_web::GrpcWebLayer::new().layer(ControlServer::new(Service(control)));
    let routes = Router::new().route_service("/waystride.v1.Control/{method}", service);
    match (reflection().build_v1(), reflection().build_v1alpha()) {
        (Ok(new), Ok(old)) => routes
            .route_service("/grpc.reflection.v1.ServerReflection/{method}", new)
            .route_service("/grpc.reflection.v1alpha.ServerReflection/{method}", old),
        _ => routes,
    }
}
