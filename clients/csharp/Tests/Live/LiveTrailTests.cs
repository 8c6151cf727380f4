namespace Waystride.Tests
{
    /// <summary>Characters that an engine moves, against the real server. Each step waits for its result and not for a time.</summary>
    internal static class LiveTrailTests
    {
        public static void AJumpIsSeenAndHoveringIsCorrected()
        {
            // The long max_lag keeps a pause of a busy test machine from counting against the player.
            using var server = new Server("""
                [movement]
                max_lag = "30s"
                [[scene]]
                name = "yard"
                size = [100, 100]
                [scene.body]
                """);
            using var runner = new ScriptedCharacter(server.Tcp);
            using var watcher = new Client(server.Tcp, new Options(new Hello()));
            void PlayUntil(Func<bool> holds) => UpdateUntil(watcher, () =>
            {
                runner.Play();
                return holds();
            });
            Remote? Seen() => watcher.View.Unit(runner.Client.Welcome!.Unit);
            Vec3 Drawn() => Seen()!.Position(watcher.RenderMs(watcher.NowMs));

            PlayUntil(() => runner.Placements.Count > 0 && Seen() != null);
            Vec3 start = runner.Placements[0];
            (runner.Runs, runner.Jumps) = (true, true);
            PlayUntil(() => runner.Landings >= 2 && Drawn().Y > 1 && Drawn().GroundDistance(start) > 2);
            Same(Seen()!.Latest.Pitch, ScriptedCharacter.Pitch);
            // Once the watcher sees it rest in its last place, the server has judged all of its trails.
            (runner.Runs, runner.Jumps) = (false, false);
            PlayUntil(() => runner.OnFloor && Seen()!.Latest.Route.Length == 0 && Drawn().Distance(runner.Position) < 0.05);
            Same((string.Join('\n', runner.Corrections), runner.Placements.Count), ("", 1));

            Vec3 takeOff = runner.Position;
            (runner.Jumps, runner.Hovers) = (true, true);
            PlayUntil(() => runner.Placements.Count > 1);
            Same(runner.Corrections[0].Reason, Correction.Types.Reason.Jump);
            Same(runner.Client.Hero!.Epoch, runner.Corrections[^1].Epoch);
            // The server counts a character that is a little above the ground as standing on it.
            That(runner.Placements[1].Distance(takeOff) < 0.3, $"it was sent to {runner.Placements[1]}, and not back to {takeOff}");
        }
    }
}
