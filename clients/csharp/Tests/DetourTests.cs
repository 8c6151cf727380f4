using Waystride.Movement;

namespace Waystride.Tests
{
    /// <summary>
    /// Tests the path around a corner to a claim. The shared vectors give the same results whether or not that path is
    /// found.
    /// </summary>
    internal static class DetourTests
    {
        public static void ADetourRoundsAPillarButNotALongWall()
        {
            Terrain pillar = Drawn("...", ".#.", "..."), wall = Drawn("...", ".#.", ".#.", ".#.", ".#.", ".#.", "...");
            Same(string.Join(' ', pillar.Detour(At(0.8, 1.4), At(2.2, 1.4), 4, Passage.Walk)!), "(0.99, 0, 0.99) (2.01, 0, 0.99) (2.2, 0, 1.4)");
            Same(pillar.Detour(At(0.8, 1.4), At(2.2, 1.4), 1.8, Passage.Walk), null);
            Same(wall.Detour(At(0.8, 3.5), At(2.2, 3.5), 4, Passage.Walk), null);
        }

        public static void AClaimBehindAPillarTakesTheGaitOfTheWayRound()
        {
            var ground = new Ground(Drawn(".~,", ".#,", "..."), new Rules(null));
            var route = new Route(At(0.8, 1.4), false);
            GaitState gaitState = default;
            Way.Find(route, At(2.2, 1.4), false, Passages.All(Passage.Drop), ground)!.Cover(route, ref gaitState, ground);
            Same(gaitState.Gait, Gait.Swim);
        }

        private static Vec3 At(double x, double z) => new(x, 0, z);

        /// <summary>A terrain of dry ground, walls, deep water and shallow water. Each character is one metre.</summary>
        private static Terrain Drawn(params string[] rows) => new TerrainData
        {
            Version = 1,
            CellSize = 1,
            Width = (uint)rows[0].Length,
            Height = (uint)rows.Length,
            UnitHeight = 180,
            Runs = { string.Concat(rows).SelectMany(cell => new uint[] { 1, cell switch { '#' => 1, '~' => 2, ',' => 4, _ => 0 } }) },
        }.Import();
    }
}
