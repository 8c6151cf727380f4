"""A game backend in Python: a wolf chases whoever comes near, and knocks them back."""

import os
import sys

import grpc
from waystride.v1 import control_pb2 as pb
from waystride.v1.control_pb2_grpc import ControlStub

WOLF = pb.UnitRef(key="wolf")
DEN = pb.Position(x=60, z=50)


class Backend:
    """One connection to a server's admin listener."""

    def __init__(self, address: str, token: str) -> None:
        self.control = ControlStub(grpc.insecure_channel(address))
        self.metadata = (("authorization", f"Bearer {token}"),)
        self.prey: pb.UnitRef | None = None

    def run(self, *commands: pb.Command) -> list[pb.Outcome]:
        """Runs commands in order. One that fails does not stop the rest."""
        answer = self.control.Execute(pb.Batch(commands=commands), metadata=self.metadata)
        for outcome in answer.outcomes:
            if outcome.HasField("failure"):
                print("failed:", outcome.failure.message, file=sys.stderr)
        return list(answer.outcomes)

    def serve(self) -> None:
        """Puts the wolf in its den, and then acts on events until the server stops."""
        kinds = [pb.Event.KIND_RANGE_ENTERED, pb.Event.KIND_ARRIVED, pb.Event.KIND_NO_PATH]
        stream = self.control.Subscribe(pb.Subscription(kinds=kinds), metadata=self.metadata)
        # Once the first message is here, nothing that follows can be missed.
        next(stream)
        self.run(
            pb.Command(spawn=pb.Spawn(profile=pb.Profile(kind="wolf", key="wolf"), position=DEN)),
            pb.Command(unit=WOLF, set_range=pb.SetRange(radius=12)),
        )
        print("the wolf is in its den", flush=True)
        for message in stream:
            for event in message.events:
                self.hear(event)

    def hear(self, event: pb.Event) -> None:
        """The wolf's whole mind."""
        if event.kind == pb.Event.KIND_RANGE_ENTERED and self.prey is None:
            self.prey = pb.UnitRef(id=event.unit)
            self.run(pb.Command(unit=WOLF, chase=pb.Chase(target=self.prey, distance=2)))
        elif event.key == "wolf" and self.prey is not None:
            if event.at_goal:
                shove = pb.KnockBack(distance=5, speed=20, **{"from": event.position})
                self.run(
                    pb.Command(unit=WOLF, tell=pb.Tell(data=b"bite", observers=True)),
                    pb.Command(unit=self.prey, knock_back=shove),
                )
            elif event.kind == pb.Event.KIND_ARRIVED:
                return
            self.prey = None
            self.run(pb.Command(unit=WOLF, move_to=pb.MoveTo(goal=DEN)))


if __name__ == "__main__":
    Backend(sys.argv[1], os.environ.get("WAYSTRIDE_ADMIN_TOKEN", "")).serve()
