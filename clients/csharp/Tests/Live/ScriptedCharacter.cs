namespace Waystride.Tests
{
    /// <summary>A client with a very small engine, which runs in circles and jumps on level ground.</summary>
    internal sealed class ScriptedCharacter(string address) : IDisposable
    {
        public const int Pitch = 20;

        private const long StepMs = 16;
        private const double Seconds = StepMs / 1000.0;

        private long _steppedMs;
        private double _angle, _verticalSpeed;

        public Client Client { get; } = new(address, new Options(new Hello()));

        public bool Runs { get; set; }

        public bool Jumps { get; set; }

        /// <summary>Whether it cheats by staying at the top of a jump.</summary>
        public bool Hovers { get; set; }

        public Vec3 Position { get; private set; }

        public bool OnFloor { get; private set; } = true;

        public int Landings { get; private set; }

        /// <summary>Each position that Sync has returned.</summary>
        public List<Vec3> Placements { get; } = [];

        public List<Correction> Corrections { get; } = [];

        public void Dispose() => Client.Dispose();

        /// <summary>It makes every step that is due, so the server gets the same trails from a slow machine, only later.</summary>
        public void Play()
        {
            Corrections.AddRange(Client.Update().Select(sceneEvent => sceneEvent.Correction).OfType<Correction>());
            That(Client.Status != Status.Ended, Client.LastError);
            if (Placements.Count == 0)
            {
                _steppedMs = Client.NowMs - StepMs;
            }
            while (Client.Hero is Pilot hero && _steppedMs + StepMs <= Client.NowMs)
            {
                _steppedMs += StepMs;
                Step(hero);
                if (hero.Sync(new Character(Position, OnFloor, pitch: Pitch), StepMs, _steppedMs) is Vec3 place)
                {
                    (Position, OnFloor, _verticalSpeed, _steppedMs) = (place, place.Y <= 0, 0, Client.NowMs);
                    Placements.Add(place);
                }
            }
            Client.Flush();
        }

        private void Step(Pilot hero)
        {
            BodyInMetres body = hero.Body!;
            if (Runs)
            {
                _angle += Seconds;
                Position += new Vec3(Math.Sin(_angle), 0, Math.Cos(_angle)) * (hero.MaxSpeed(_steppedMs) * Seconds);
            }
            if (Jumps && OnFloor)
            {
                (_verticalSpeed, OnFloor) = (body.JumpSpeed, false);
            }
            if (OnFloor || (Hovers && _verticalSpeed <= 0))
            {
                return;
            }
            _verticalSpeed -= body.Gravity * Seconds;
            Position = Position.WithY(Math.Max(Position.Y + _verticalSpeed * Seconds, 0));
            OnFloor = Position.Y == 0;
            Landings += OnFloor ? 1 : 0;
        }
    }
}
