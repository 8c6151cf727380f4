namespace Waystride.Tests
{
    /// <summary>The bytes that a game's calls allocate, as a mean over many frames 16 ms apart.</summary>
    internal static class GarbageTests
    {
        private const int Frames = 600;

        public static void AFrameOfTheGameMakesLittleGarbage()
        {
            using Client client = Fakes.Playing(out List<FakeTransport> transports);
            transports[0].Tell([.. Enumerable.Range(2, 100).Select(id =>
                new SceneEvent { Enter = new Enter { Motion = Fakes.Motion((uint)id, 0, 0, 0, 9000, 0, 0) } })]);
            transports[0].Tell([.. Enumerable.Range(2, 100).Select(id =>
                new SceneEvent { Motion = Fakes.Motion((uint)id, 200, 0, 100, 0, 0, 9000) })]);
            client.Update();
            Remote remote = client.View.Unit(2)!;
            Measure("Remote.Position", 0, nowMs => remote.Position(1000 + nowMs));
            Measure("a view of 101 units, each placed", 0, nowMs =>
            {
                foreach ((uint id, Remote unit) in client.View.Units)
                {
                    client.Position(id, client.NowMs);
                    unit.Rotation(client.RenderMs(nowMs));
                }
            });
            // Answer the ping, so that the session does not decide that the server is silent.
            transports[0].Tell(new SceneEvent { Pong = new Pong { Nonce = 1 } });
            client.Update();
            Measure("Update with no news", 0, _ =>
            {
                foreach (SceneEvent sceneEvent in client.Update())
                {
                    That(sceneEvent == null);
                }
            });
            Same(client.Status, Status.Playing);

            foreach ((string name, Terrain terrain) in new[] { ("flat", Fakes.Ground().Import()), ("hills", Fakes.Ground(hilly: true).Import()) })
            {
                var pilot = new Pilot(Fakes.Welcome, terrain, 0);
                pilot.Go([new Vec3(190, 0, 60)], 0);
                Measure($"Pilot.Position, {name}", 0, nowMs => pilot.Position(nowMs));
                That(pilot.IsMoving);
                MeasureStick($"Stick held, {name}", 64, terrain, _ => new Vec2(1, 0.1));
                MeasureStick($"Stick along a wall, {name}", 128, terrain, _ => new Vec2(0.3, 1));
                MeasureStick($"Stick turning each frame, {name}", 1024, terrain,
                    nowMs => new Vec2(Math.Sin(nowMs / 1000.0), Math.Cos(nowMs / 1000.0)));
            }
        }

        public static void SyncAllocatesOnlyWhenItSends()
        {
            Pilot pilot = TrailTests.Synced();
            Vec3 start = pilot.Position(0);
            int quiet = 0;
            for (long nowMs = 16; nowMs <= 16 * Frames; nowMs += 16)
            {
                double seconds = nowMs / 1000.0, height = Math.Max(Math.Sin(4 * seconds), 0);
                var character = new Character(start + new Vec3(5 * Math.Sin(seconds), height, seconds), height == 0, 20 * seconds);
                long before = GC.GetAllocatedBytesForCurrentThread();
                pilot.Launch(nowMs);
                pilot.MaxSpeed(nowMs);
                pilot.Sync(character, 16, nowMs);
                bool sends = pilot.Poll(nowMs) != null;
                long bytes = GC.GetAllocatedBytesForCurrentThread() - before;
                // The first call runs static constructors.
                if (!sends && quiet++ > 0)
                {
                    Same(bytes, 0);
                }
            }
            That(quiet is > Frames / 2 and < Frames);
        }

        /// <summary>The measurement includes the requests that the joystick causes.</summary>
        private static void MeasureStick(string name, double most, Terrain terrain, Func<long, Vec2> push)
        {
            var pilot = new Pilot(Fakes.Welcome, terrain, 0);
            int requests = 0;
            Measure(name, most, nowMs =>
            {
                pilot.Stick(push(nowMs), nowMs);
                requests += pilot.Poll(nowMs) != null ? 1 : 0;
            });
            That(requests > 1);
        }

        private static void Measure(string name, double most, Action<long> frame)
        {
            // The first call runs static constructors.
            frame(0);
            long before = GC.GetAllocatedBytesForCurrentThread();
            for (int i = 1; i <= Frames; i++)
            {
                frame(16 * i);
            }
            double bytes = (double)(GC.GetAllocatedBytesForCurrentThread() - before) / Frames;
            Say($"        {bytes,6:0.0} bytes a call: {name}");
            That(bytes <= most, name);
        }
    }
}
