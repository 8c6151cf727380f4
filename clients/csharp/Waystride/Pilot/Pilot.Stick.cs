#nullable enable
using System;
using Waystride.Maps;
using Waystride.Movement;

namespace Waystride
{
    // Joystick control. The unit can turn on every frame. The pilot sends a new route only when the last one no longer
    // matches the unit's real movement closely enough.
    public sealed partial class Pilot
    {
        /// <summary>The length of a reported route, in seconds at the top speed.</summary>
        private const double LookAhead = 2.0;

        /// <summary>
        /// A new route is sent when fewer than this many seconds of the old one are left, so that observers see no pause.
        /// </summary>
        private const double RenewAt = 0.5;

        /// <summary>
        /// How far the unit may move away from the reported route, in metres. The protocol allows 0.5 m, and the rest is a
        /// margin for one frame.
        /// </summary>
        private const double MaxStray = 0.35;

        /// <summary>The cosine of a turn that is reported at once: 30 degrees.</summary>
        private const double SharpTurn = 0.866;

        /// <summary>The unit touches a wall if the wall is nearer than this, in metres.</summary>
        private const double Touch = 0.05;

        /// <summary>
        /// Sets the joystick's direction. A direction that is null, zero or not finite releases it. Call it on every frame
        /// of the game. A unit that meets a wall slides along it at full speed.
        /// </summary>
        public void Stick(Vec2? direction, long nowMs)
        {
            Vec3 here = Position(nowMs);
            if (!TakesOrders(nowMs) || _motion.IsDashing)
            {
                return;
            }
            if (!(direction?.TryNormalize() is Vec2 push))
            {
                if (_course != null)
                {
                    Stop(nowMs);
                }
                return;
            }
            Passage passage = GaitStateAt(nowMs).PassagesAt(nowMs, _ground.Rules).First;
            Vec2? before = _course?.Direction;
            bool againstWall = !IsUnblocked(here, push, passage);
            Vec2 course = againstWall ? Slide(here, push, passage) : push;
            (_course, _trip) = ((course, againstWall), 0);
            double reach = LookAhead * _ground.Rules.TopSpeed * Num.Max(_motion.Pace, 1);
            Vec3 end = Terrain.Reach(here, Wire.Round(here + course.Lift(0) * reach), passage);

            bool turned = before != course;
            if (before == null || (course == Vec2.Zero && turned) || IsMisreported(here, course, end, nowMs))
            {
                Report(end != here ? new[] { end } : Array.Empty<Vec3>(), null, nowMs);
            }
            else if (turned || (!_motion.IsMoving && end != here))
            {
                _motion = new Motion(Route.Draped(here, end, passage, Terrain), GaitStateAt(nowMs), _motion.Pace, nowMs, _ground);
            }
        }

        /// <summary>
        /// A unit stops 1 cm from a wall. Probe 1 cm further on each axis, to detect the wall even at a very shallow angle.
        /// </summary>
        private static double Feeler(double part) => part * Touch + Math.Sign(part) * 0.01;

        private bool IsUnblocked(Vec3 here, Vec2 way, Passage passage) =>
            Terrain.Cross(here, here + (way * Touch).Lift(0), passage) != null
            && Terrain.Cross(here, here + new Vec3(Feeler(way.X), 0, Feeler(way.Z)), passage) != null;

        /// <summary>
        /// The unblocked direction along a wall that is closest to the joystick's direction. In a corner, it is zero.
        /// </summary>
        private Vec2 Slide(Vec3 here, Vec2 push, Passage passage)
        {
            (Vec2 best, double most) = (Vec2.Zero, 0);
            foreach (Vec2 wall in Terrain.Grid.EdgeDirections)
            {
                Vec2 axis = wall * wall.Dot(push);
                // A unit that faces the wall almost directly does not slide. It runs without moving.
                if (axis.LengthSquared > most && axis.Length > 0.1 && IsUnblocked(here, axis.Normalize(), passage))
                {
                    (best, most) = (axis.Normalize(), axis.LengthSquared);
                }
            }
            return best;
        }

        /// <summary>Whether the unit is too far from the position that the server computes from the last report.</summary>
        private bool HasStrayed(long nowMs)
        {
            Motion? shown = _reported?.Shown;
            shown?.CatchUp(nowMs, _ground);
            return shown != null && shown.Position(nowMs).GroundDistance(_motion.Position(nowMs)) > MaxStray;
        }

        private bool IsMisreported(Vec3 here, Vec2 course, Vec3 end, long nowMs)
        {
            if (HasStrayed(nowMs) || !(_reported?.Shown is Motion shown))
            {
                return true;
            }
            double along = shown.Distance(nowMs), left = shown.Route.Length - along;
            bool turned = shown.Route.Direction(along) is Vec2 direction ? direction.Dot(course) < SharpTurn : course != Vec2.Zero;
            return turned || (left < RenewAt * _motion.Speed && here.GroundDistance(end) > left + MaxStray);
        }
    }
}
