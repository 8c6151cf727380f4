#nullable enable
using System;
using Waystride.V1;
using Kind = Waystride.V1.SceneEvent.KindOneofCase;

namespace Waystride.Movement
{
    /// <summary>What the server lets an engine do with one unit: its body, its speed, and any dash or launch.</summary>
    internal sealed class EngineState
    {
        private readonly Rules _rules;
        private readonly BodyInMetres? _sceneBody;
        private double _pace = 1;

        /// <summary>The speed of the current dash, and the time when it ends.</summary>
        private (double Speed, long UntilMs)? _dash;
        private (uint Id, Vec3 Velocity, long UntilMs)? _launch;

        public EngineState(Rules rules, BodyInMetres? sceneBody) => (_rules, _sceneBody, Body) = (rules, sceneBody, sceneBody);

        public BodyInMetres? Body { get; private set; }

        /// <summary>The gait that the server last sent.</summary>
        public Gait Gait { get; private set; } = Gait.Run;

        /// <summary>A fresh state for another unit in the same scene.</summary>
        public EngineState ForCompanion() => new EngineState(_rules, _sceneBody);

        public double MaxSpeed(Gait gait, long nowMs) => _dash is var (speed, untilMs) && nowMs < untilMs ? speed : _rules.Speed(gait) * _pace;

        public void HandleEvent(SceneEvent sceneEvent, uint unit, long nowMs)
        {
            switch (sceneEvent.KindCase)
            {
                case Kind.Motion when sceneEvent.Motion.Unit == unit:
                    Gait = sceneEvent.Motion.Gait.Known();
                    break;
                case Kind.Enter when sceneEvent.Enter.Motion?.Unit == unit:
                    Gait = sceneEvent.Enter.Motion.Gait.Known();
                    break;
                case Kind.Pace when sceneEvent.Pace.Unit == unit:
                    _pace = sceneEvent.Pace.PerMille / 1000.0;
                    break;
                case Kind.Body when sceneEvent.Body.Unit == unit:
                    Body = BodyInMetres.Of(sceneEvent.Body.Body);
                    break;
                case Kind.Launch when sceneEvent.Launch.Unit == unit:
                    _launch = (sceneEvent.Launch.Id, sceneEvent.Launch.Velocity.ToVec3(), nowMs + sceneEvent.Launch.ValidMs);
                    break;
            }
        }

        public void StartDash(DashGrant grant, long nowMs) =>
            _dash = (Wire.Metres(grant.Speed), nowMs + grant.Distance * 1000L / Math.Max(grant.Speed, 1));

        public void EndDash() => _dash = null;

        /// <summary>Takes the launch that was granted, unless it has expired.</summary>
        public (uint Id, Vec3 Velocity)? TakeLaunch(long nowMs)
        {
            if (!(_launch is var (id, velocity, untilMs)) || nowMs > untilMs)
            {
                return null;
            }
            _launch = null;
            return (id, velocity);
        }
    }
}
