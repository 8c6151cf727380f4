#nullable enable
using System;
using Waystride.V1;
using Kind = Waystride.V1.SceneEvent.KindOneofCase;

namespace Waystride.Movement
{
    /// <summary>What the server lets an engine do with one unit: its body, its speed, and any dash or launch.</summary>
    internal sealed class Abilities
    {
        private readonly Rules _rules;
        private readonly BodyInMetres? _sceneBody;
        private double _pace = 1;

        /// <summary>The speed of the dash that it is in, and when that ends.</summary>
        private (double Speed, long UntilMs)? _dash;
        private (uint Id, Vec3 Velocity, long UntilMs)? _launch;

        public Abilities(Rules rules, BodyInMetres? sceneBody) => (_rules, _sceneBody, Body) = (rules, sceneBody, sceneBody);

        public BodyInMetres? Body { get; private set; }

        /// <summary>As the server last told it.</summary>
        public Gait Gait { get; private set; } = Gait.Run;

        /// <summary>Those of another unit in the same scene.</summary>
        public Abilities ForCompanion() => new Abilities(_rules, _sceneBody);

        public double MaxSpeed(Gait gait, long nowMs) => _dash is var (speed, untilMs) && nowMs < untilMs ? speed : _rules.Speed(gait) * _pace;

        public void Hear(SceneEvent news, uint unit, long nowMs)
        {
            switch (news.KindCase)
            {
                case Kind.Motion when news.Motion.Unit == unit:
                    Gait = news.Motion.Gait.Known();
                    break;
                case Kind.Enter when news.Enter.Motion?.Unit == unit:
                    Gait = news.Enter.Motion.Gait.Known();
                    break;
                case Kind.Pace when news.Pace.Unit == unit:
                    _pace = news.Pace.PerMille / 1000.0;
                    break;
                case Kind.Body when news.Body.Unit == unit:
                    Body = BodyInMetres.Of(news.Body.Body);
                    break;
                case Kind.Launch when news.Launch.Unit == unit:
                    _launch = (news.Launch.Id, news.Launch.Velocity.ToVec3(), nowMs + news.Launch.ValidMs);
                    break;
            }
        }

        public void StartDash(DashGrant grant, long nowMs) =>
            _dash = (Wire.Metres(grant.Speed), nowMs + grant.Distance * 1000L / Math.Max(grant.Speed, 1));

        public void EndDash() => _dash = null;

        /// <summary>Uses up the launch that was granted, unless it is too late.</summary>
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
