#nullable enable
using System;
using Waystride.Maps;
using Waystride.V1;

namespace Waystride.Movement
{
    /// <summary>The scene's movement settings that prediction needs, in metres and metres a second.</summary>
    internal sealed class Rules
    {
        /// <summary>The server's defaults, for a Welcome that has no rules.</summary>
        private static readonly MovementRules Usual = new MovementRules
        {
            RunSpeed = 600,
            SprintSpeed = 900,
            SwimSpeed = 300,
            FlySpeed = 900,
            SprintDistance = 1800,
            SprintMinTrip = 3000,
            MaxLagMs = 2000,
            Tolerance = 150,
            WallTolerance = 10,
            MaxRoutePoints = 64,
            MaxRouteLength = 200_000,
            JumpMaxHeight = 300,
            JumpMaxMs = 2000,
        };

        public readonly double SprintDistance, SprintMinTrip, Tolerance, WallTolerance, MaxRouteLength, JumpMaxHeight;
        public readonly long MaxLagMs, JumpMaxMs, MaxRoutePoints;
        private double _run, _sprint, _swim, _fly;

        public Rules(MovementRules? wire)
        {
            wire ??= Usual;
            (_run, _sprint) = (Wire.Metres(wire.RunSpeed), Wire.Metres(wire.SprintSpeed));
            (_swim, _fly) = (Wire.Metres(wire.SwimSpeed), Wire.Metres(wire.FlySpeed));
            (SprintDistance, SprintMinTrip) = (wire.SprintDistance / 100.0, Wire.Metres(wire.SprintMinTrip));
            (Tolerance, WallTolerance) = (Wire.Metres(wire.Tolerance), Wire.Metres(wire.WallTolerance));
            (MaxRoutePoints, MaxRouteLength) = (wire.MaxRoutePoints, Wire.Metres(wire.MaxRouteLength));
            (MaxLagMs, JumpMaxMs, JumpMaxHeight) = (wire.MaxLagMs, wire.JumpMaxMs, Wire.Metres(wire.JumpMaxHeight));
        }

        /// <summary>The speed of the fastest gait, before it is multiplied by the pace.</summary>
        public double TopSpeed => Math.Max(Math.Max(_run, _sprint), Math.Max(_swim, _fly));

        /// <summary>The speed of a gait, before it is multiplied by the pace.</summary>
        public double Speed(Gait gait) => gait switch
        {
            Gait.Sprint => _sprint,
            Gait.Swim => _swim,
            Gait.Fly => _fly,
            _ => _run,
        };

        /// <summary>A copy with every gait at 1 m/s, so that the pace equals the speed.</summary>
        public Rules WithUnitSpeeds()
        {
            var rules = (Rules)MemberwiseClone();
            rules._run = rules._sprint = rules._swim = rules._fly = 1;
            return rules;
        }
    }

    /// <summary>The terrain and the rules that a unit travels under.</summary>
    internal readonly struct Ground
    {
        public readonly Terrain Terrain;
        public readonly Rules Rules;

        public Ground(Terrain terrain, Rules rules)
        {
            Terrain = terrain;
            Rules = rules;
        }
    }
}
