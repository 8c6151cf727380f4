//! The gRPC service.

use axum::Router;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status};

use super::Control;
use crate::proto::control::control_server::{self, ControlServer};
use crate::proto::control::{
    Batch, CreateSceneRequest, DESCRIPTORS, DestroySceneRequest, Events, ListScenesRequest,
    Outcomes, SceneInfo, Scenes, Subscription,
};

type Answer<T> = Result<Response<T>, Status>;

struct Service(Control);

#[tonic::async_trait]
impl control_server::Control for Service {
    type SubscribeStream = ReceiverStream<Result<Events, Status>>;

    async fn execute(&self, request: Request<Batch>) -> Answer<Outcomes> {
        self.0.execute(request.into_inner()).await.map(Response::new)
    }

    async fn subscribe(&self, request: Request<Subscription>) -> Answer<Self::SubscribeStream> {
        let (mut subscriber, (sender, stream)) =
            (self.0.subscribe(request.into_inner())?, mpsc::channel(1));
        tokio::spawn(async move {
            loop {
                let next = tokio::select! {
                    next = subscriber.next() => next,
                    () = sender.closed() => return,
                };
                let is_last = next.is_err();
                if sender.send(next).await.is_err() || is_last {
                    return;
                }
            }
        });
        Ok(Response::new(stream.into()))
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
    let routes = Router::new()
        .route_service("/waystride.v1.Control/{method}", ControlServer::new(Service(control)));
    match (reflection().build_v1(), reflection().build_v1alpha()) {
        (Ok(new), Ok(old)) => routes
            .route_service("/grpc.reflection.v1.ServerReflection/{method}", new)
            .route_service("/grpc.reflection.v1alpha.ServerReflection/{method}", old),
        _ => routes,
    }
}
