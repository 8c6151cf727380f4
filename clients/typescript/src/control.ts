// The messages and the service with which a game's backend drives a server.

export * from "./gen/waystride/v1/control_pb.js";
