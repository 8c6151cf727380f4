namespace Waystride.Tests
{
    /// <summary>A transport with the test at its other end.</summary>
    internal sealed class FakeTransport(string address) : ITransport
    {
        public string Address => address;

        public Queue<byte[]> Received { get; } = new();

        public List<ClientFrame> Sent { get; } = [];

        public Func<bool> Accepts { get; set; } = () => true;

        public bool IsClosed { get; private set; }

        public string? Ending => null;

        public void Tell(params SceneEvent[] events) => Received.Enqueue(Fakes.Frame(events).ToByteArray());

        public bool Send(byte[] frame)
        {
            Sent.Add(ClientFrame.Parser.ParseFrom(frame));
            return Accepts();
        }

        public byte[]? Receive() => Received.TryDequeue(out byte[]? frame) ? frame : null;

        public Task Close()
        {
            IsClosed = true;
            return Task.CompletedTask;
        }
    }

    /// <summary>A small terrain, and the messages that a server would send about it.</summary>
    internal static class Fakes
    {
        public static Welcome Welcome => new() { Unit = 1, Epoch = 1, Position = new Vec3(50, 0, 50).ToPoint(), TerrainHash = "map" };

        /// <summary>200 cells square, with a wall along row 100 and perhaps rolling hills.</summary>
        public static TerrainData Ground(TerrainData.Types.Layout layout = default, bool hilly = false) => new()
        {
            Version = 1,
            CellSize = 1,
            Width = 200,
            Height = 200,
            Layout = layout,
            MaxStep = 50,
            UnitHeight = 180,
            Runs = { 20_000, 0, 200, 1, 19_800, 0 },
            Floors = { Enumerable.Range(0, hilly ? 40_000 : 0).Select(cell => cell / 5 % 2 == 0 ? 20 : -20) },
        };

        public static Terrain Import(this TerrainData data) => Terrain.Import(data.ToByteArray());

        public static ServerFrame Frame(params SceneEvent[] events) => new() { TimeMs = 1000, Events = { events } };

        public static UnitMotion Motion(uint unit, params int[] route) => new() { Unit = unit, Speed = 600, Route = { route } };

        /// <summary>
        /// A client that is playing over the first transport in <c>transports</c>. Each new transport is added to that
        /// list.
        /// </summary>
        public static Client Playing(out List<FakeTransport> transports, string address = "home:1")
        {
            List<FakeTransport> made = transports = [];
            var client = new Client(address, new Options(new Hello()), to =>
            {
                made.Add(new FakeTransport(to));
                return made[^1];
            });
            client.KeepTerrain("map", Ground().Import());
            made[0].Tell(new() { Welcome = Welcome }, new() { Enter = new Enter { Motion = Motion(1, 5000, 0, 5000) } });
            Same(client.Update().Count, 2);
            Same(client.Status, Status.Playing);
            return client;
        }
    }
}
