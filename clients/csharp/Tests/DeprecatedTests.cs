#pragma warning disable CS0618 // This file tests the obsolete names.

namespace Waystride.Tests
{
    internal static class DeprecatedTests
    {
        public static void TheNamesOfTheFirstReleaseStillWork()
        {
            var clock = new Clock();
            clock.Hear(1000, 0);
            Same(clock.TimeMs(0), 1000);

            var session = new Session("test", new Options(new Hello()));
            session.KeepTerrain("map", Fakes.Ground().Import());
            session.Poll(0);
            session.Hear(Fakes.Frame(new SceneEvent { Welcome = Fakes.Welcome }), 0);

            Pilot pilot = session.Hero!.AtToldSpeed(0);
            pilot.Hear(Fakes.Frame(new SceneEvent { Motion = new UnitMotion { Unit = 1, Speed = 200 } }), 0);
            pilot.Go([new Vec3(59, 0, 50)], 0);
            Same((pilot.Position(1000), pilot.IsInHand), (new Vec3(52, 0, 50), true));
            pilot.Hear(Fakes.Frame(new SceneEvent { Control = new UnitControl { Unit = 1, Mode = UnitControl.Types.Mode.Server } }), 1000);
            That(!pilot.IsInHand);

            session.Lose("a test", 0);
            Same((session.Status, session.Trouble), (Status.Reconnecting, "a test"));
        }
    }
}
