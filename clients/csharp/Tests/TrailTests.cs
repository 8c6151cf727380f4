namespace Waystride.Tests
{
    /// <summary>What a pilot sends for a character that an engine moves.</summary>
    internal static class TrailTests
    {
        private static readonly Vec3 Start = Fakes.Welcome.Position.ToVec3();

        public static void BadNumbersAreIgnored()
        {
            (Pilot clean, Pilot tested) = (Synced(), Synced());
            int trails = 0;
            for (long nowMs = 16; nowMs < 2000; nowMs += 16)
            {
                var good = new Character(Start + new Vec3(nowMs * 0.005, 0, 0), true);
                var elsewhere = new Character(Vec3.Zero, false);
                foreach (double bad in new[] { double.NaN, double.PositiveInfinity, double.NegativeInfinity })
                {
                    Character[] characters =
                    [
                        new(new Vec3(bad, 0, 0), true),
                        new(new Vec3(0, bad, 0), true),
                        new(new Vec3(0, 0, bad), true),
                        elsewhere.Looking(bad, 0),
                        elsewhere.Looking(0, bad),
                    ];
                    That(characters.All(character => tested.Sync(character, 16, nowMs) == null));
                }
                That(tested.Sync(elsewhere, double.NaN, nowMs) == null && tested.Sync(elsewhere, -1, nowMs) == null);
                clean.Sync(good, 16, nowMs);
                tested.Sync(good, 16, nowMs);
                ClientFrame? expected = clean.Poll(nowMs);
                Same(tested.Poll(nowMs), expected);
                trails += expected != null ? 1 : 0;
            }
            That(trails > 5);
        }

        public static void ATrailHasAtMost32PointsAtAnyFrameRate()
        {
            foreach (double deltaMs in new[] { 0, 0.01, 0.1, 0.5 })
            {
                (Pilot pilot, var random, int most) = (Synced(), new Random(1), 0);
                for (int frame = 1; frame <= 20_000; frame++)
                {
                    // A zigzag, a take-off and a landing each need a point.
                    long nowMs = (long)(frame * deltaMs);
                    pilot.Sync(new Character(Start + new Vec3(random.Next(2) * 0.2, 0, 0), random.Next(2) == 0), deltaMs, nowMs);
                    if (pilot.Poll(nowMs) is ClientFrame request)
                    {
                        Same(request.Trail.Points.Count, 3 * request.Trail.ElapsedMs.Count);
                        That(request.Trail.ElapsedMs.Count > 0 && request.CalculateSize() <= Wire.MaxClientFrame);
                        most = Math.Max(most, request.Trail.ElapsedMs.Count);
                    }
                }
                That(most is >= 30 and <= 32, $"the longest trail had {most} points");
            }
        }

        public static void AStandingCharacterSendsNothing()
        {
            Pilot pilot = Synced();
            long nowMs = 0;
            int Play(int frames, Func<int, Vec3> place) => Enumerable.Range(1, frames).Count(frame =>
            {
                nowMs += 16;
                That(pilot.Sync(new Character(place(frame), true), 16, nowMs) == null);
                return pilot.Poll(nowMs) != null;
            });
            // An engine's character is never perfectly still.
            Same(Play(1000, frame => Start.WithY(frame % 2 * 0.0005)), 0);
            That(Play(100, frame => Start + new Vec3(Math.Min(frame, 50) * 0.08, 0, 0)) > 0);
            Same(Play(1000, _ => Start + new Vec3(4, 0, 0)), 0);
            Same((pilot.IsMoving, pilot.Speed), (false, 0));
        }

        public static void ASyncedPilotIgnoresRouteOrders()
        {
            Pilot pilot = Synced();
            Vec3 goal = Start + new Vec3(5, 0, 0);
            pilot.Go([goal], 0);
            pilot.Click([goal], 0);
            pilot.Stick(new Vec2(1, 0), 0);
            pilot.Steer(90, 1000, 0);
            pilot.Jump(new Leap { VerticalSpeed = 500, RemainingMs = 500 }, 0);
            pilot.Stop(0);
            Same(pilot.GoTo(goal, false, 0), null);
            Same((pilot.Poll(1000), pilot.Position(1000), pilot.IsAirborne), (null, Start, false));
        }

        /// <summary>A pilot whose character has just been put in its place.</summary>
        public static Pilot Synced()
        {
            var pilot = new Pilot(Fakes.Welcome, Fakes.Ground().Import(), 0);
            Same(pilot.Sync(default, 0, 0), Start);
            return pilot;
        }
    }
}
