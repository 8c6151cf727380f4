#nullable enable
using System;
using Waystride.V1;

namespace Waystride.Movement
{
    /// <summary>
    /// A trip in progress, as a series of stretches that each have one speed. Each stretch begins at the exact moment when
    /// the previous one ends. So the result does not depend on how often or how late it is queried.
    /// </summary>
    internal sealed class Motion
    {
        /// <summary>The time at which the unit stops, wherever it is on the route.</summary>
        private readonly double _haltMs;

        /// <summary>The distances at which this stretch begins and ends, and the gait state at each.</summary>
        private double _from, _until;
        private GaitState _gaitState, _next;

        public Motion(Route route, GaitState gaitState, double pace, long nowMs, Ground ground, double haltMs = double.PositiveInfinity)
        {
            (Route, _gaitState, Pace, SinceMs, _haltMs) = (route, gaitState, pace, nowMs, haltMs);
            LookAhead(ground);
        }

        public Route Route { get; private set; }

        /// <summary>The multiplier for the gaits' speeds.</summary>
        public double Pace { get; private set; }

        public double Speed { get; private set; }

        /// <summary>When the current speed began. For a standing unit, when it arrived.</summary>
        public double SinceMs { get; private set; }

        /// <summary>The distance at which the unit will stop, if its speed does not change.</summary>
        public double End { get; private set; }

        /// <summary>Whether some of the route is still ahead, even if the speed is 0 for now.</summary>
        public bool IsMoving => _from < End;

        public Gait Gait => _gaitState.Gait;

        public bool Flies => _gaitState.Flies;

        public bool IsDashing => _gaitState.IsDashing;

        public Motion Clone() => (Motion)MemberwiseClone();

        /// <summary>
        /// Advances past every stretch that has ended by now. The loop ends, because each stretch ends further along the
        /// route.
        /// </summary>
        public void CatchUp(long nowMs, Ground ground)
        {
            while (IsMoving && Speed > 0)
            {
                double endMs = SinceMs + (_until - _from) / Speed * 1000.0;
                if (!(endMs <= nowMs))
                {
                    return;
                }
                (SinceMs, _from, _gaitState) = (endMs, _until, _next);
                LookAhead(ground);
            }
        }

        /// <summary>Changes the pace from now on, and keeps the route. Call <see cref="CatchUp"/> first.</summary>
        public void Alter(long nowMs, double pace, Ground ground)
        {
            if (IsMoving)
            {
                double distance = Distance(nowMs);
                _gaitState.Cover(Route, _from, distance, ground);
                (SinceMs, _from) = (nowMs, distance);
            }
            else if (_from < Route.Length && Speed == 0)
            {
                SinceMs = nowMs;
            }
            Pace = pace;
            LookAhead(ground);
        }

        /// <summary>
        /// Ends the route at a distance, or at the unit's position if it has already passed that distance. Call
        /// <see cref="CatchUp"/> first.
        /// </summary>
        public void Cut(double distance, long nowMs, Ground ground)
        {
            Alter(nowMs, Pace, ground);
            Route = Route.Cut(Num.Max(distance, _from));
            _from = Num.Min(_from, Route.Length);
            LookAhead(ground);
        }

        /// <summary>The distance along the route at a time in this stretch.</summary>
        public double Distance(long timeMs) => Num.Min(_until, _from + Speed * Num.Max(timeMs - SinceMs, 0) / 1000.0);

        public Vec3 Position(long timeMs) => Route.Position(Distance(timeMs));

        /// <summary>The gait state at a time in this stretch.</summary>
        public GaitState GaitStateAt(long timeMs, Ground ground)
        {
            GaitState gaitState = _gaitState;
            gaitState.Cover(Route, _from, Distance(timeMs), ground);
            return gaitState;
        }

        /// <summary>
        /// Computes the stretch that begins at <c>from</c>. The loop repeats only if the gait state changes without any
        /// movement.
        /// </summary>
        private void LookAhead(Ground ground)
        {
            while (true)
            {
                // Round down to whole centimetres a second. That is what observers receive, and it never exceeds the
                // allowed speed.
                double speed = _gaitState.IsDashing ? _gaitState.Dash.Speed : ground.Rules.Speed(Gait) * Pace;
                Speed = Math.Floor(speed * 100.0 + 1e-6) / 100.0;
                End = Route.Length;
                if (double.IsFinite(_haltMs))
                {
                    double left = Speed * (_haltMs - SinceMs) / 1000.0;
                    End = Num.Min(End, _from + (left > 0.001 ? left : 0));
                }
                if (_from >= End && _gaitState.IsDashing)
                {
                    // A dash ends with its route.
                    _gaitState.Dash = default;
                    continue;
                }
                _next = _gaitState;
                _until = _next.Walk(Route, _from, End, ground);
                if (_until > _from || _next.Is(_gaitState))
                {
                    return;
                }
                _gaitState = _next;
            }
        }
    }
}
