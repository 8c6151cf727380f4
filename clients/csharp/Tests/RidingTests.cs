using Mode = Waystride.V1.UnitControl.Types.Mode;

namespace Waystride.Tests
{
    /// <summary>A rider is drawn on its mount, when the client predicts that mount.</summary>
    internal static class RidingTests
    {
        private const uint Hero = 1, Horse = 2, Passenger = 3;

        public static void RidersAreDrawnOnTheHorseThatTheClientDrives()
        {
            Session session = Playing(Control(Hero, Mode.Server), Motion(Hero, Horse), Motion(Passenger, Horse));
            session.Pilot(Horse)!.Go([At(70)], 0);
            foreach (uint unit in new[] { Horse, Hero, Passenger })
            {
                Same(Drawn(session, unit, 1000), (At(58), 90u));
            }
            Same((session.Hero!.Position(1000), session.Hero.Rotation(1000)), (At(58), 90u));
            Same(session.Hero.Sync(new Character(At(0), true), 16, 1000), At(58));
        }

        public static void APetIsDrawnOnAHeroThatAnEngineMoves()
        {
            Session session = Playing(Control(Horse, Mode.Server), Motion(Horse, Hero));
            session.Hero!.Sync(new Character(At(50), true), 0, 0);
            session.Hero.Sync(new Character(At(52), true), 250, 250);
            Same(Drawn(session, Horse, 250), (At(52), 90u));
            Same(session.Pilot(Horse)!.Position(250), At(52));
        }

        public static void RidersThatDismountStayBehind()
        {
            Session session = Playing(Control(Hero, Mode.Server), Motion(Hero, Horse), Motion(Passenger, Horse));
            session.HandleFrame(Fakes.Frame(Control(Hero, Mode.Client), Motion(Hero, 0), Motion(Passenger, 0)), 0);
            session.Pilot(Horse)!.Go([At(70)], 0);
            Same(session.Position(Horse, 1000), At(58));
            Same(session.Position(Hero, 1000), At(50));
            Same(session.Position(Passenger, 1000), At(50));
        }

        private static Vec3 At(double x) => new(x, 0, 50);

        private static UnitMotion Standing(uint unit, uint mount) => new() { Unit = unit, Mount = mount, Speed = 800, Route = { 5000, 0, 5000 } };

        private static SceneEvent Motion(uint unit, uint mount) => new() { Motion = Standing(unit, mount) };

        private static SceneEvent Enter(uint unit) => new() { Enter = new Enter { Motion = Standing(unit, 0) } };

        private static SceneEvent Control(uint unit, Mode mode) => new() { Control = new UnitControl { Unit = unit, Mode = mode } };

        private static (Vec3, uint) Drawn(Session session, uint unit, long nowMs) =>
            (session.Position(unit, nowMs)!.Value, session.Rotation(unit, nowMs)!.Value);

        /// <summary>Three units stand at one point and run at 8 m/s. The client controls the hero and the horse.</summary>
        private static Session Playing(params SceneEvent[] events)
        {
            var session = new Session("test", new Options(new Hello()));
            session.KeepTerrain("map", Fakes.Ground().Import());
            session.Poll(0);
            var welcome = new SceneEvent { Welcome = Fakes.Welcome };
            session.HandleFrame(Fakes.Frame([welcome, Control(Horse, Mode.Client), Enter(Hero), Enter(Horse), Enter(Passenger), .. events]), 0);
            return session;
        }
    }
}
