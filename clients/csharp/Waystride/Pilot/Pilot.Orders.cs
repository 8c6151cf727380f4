#nullable enable
using System;
using System.Collections.Generic;
using Waystride.Movement;
using Waystride.V1;
using Phase = Waystride.V1.Jump.Types.Phase;

namespace Waystride
{
    // What a game can tell its unit to do, apart from following a joystick.
    public sealed partial class Pilot
    {
        /// <summary>
        /// Moves along a path. The unit drops off ledges, and stops where a wall blocks it. A long path is sent in parts.
        /// </summary>
        public void Go(IReadOnlyList<Vec3> path, long nowMs)
        {
            if (IsFinite(path))
            {
                (_course, _trip) = (null, 0);
                Report(path, null, nowMs);
            }
        }

        /// <summary>Like <see cref="Go"/>, but the path is a whole trip. If the trip is short, the unit does not sprint.</summary>
        public void Click(IReadOnlyList<Vec3> path, long nowMs)
        {
            if (IsFinite(path))
            {
                (_course, _trip) = (null, Wire.Centimetres(new Route(Position(nowMs), false, path).Length));
                Report(path, null, nowMs);
            }
        }

        /// <summary>
        /// Stops, and asks the server for a path to a goal. If <c>falling</c> is true, the path may drop off ledges.
        /// Returns the id that the <c>PathAnswer</c> will have. There is no id if the order is ignored, for example during
        /// a jump.
        /// </summary>
        public uint? GoTo(Vec3 goal, bool falling, long nowMs)
        {
            if (IsAirborne || !TakesOrders(nowMs) || !goal.IsFinite)
            {
                return null;
            }
            (_course, _trip, _pathId) = (null, 0, unchecked(_pathId + 1));
            Point here = Position(nowMs).ToPoint();
            var request = new GoTo { Unit = Unit, Epoch = Epoch, Position = here, Goal = goal.ToPoint(), Id = _pathId, Falling = falling };
            Order(new ClientFrame { GoTo = request }, nowMs);
            _pathRequest = PathRequest.Pending;
            return _pathId;
        }

        /// <summary>Moves along a heading for a time, or until it reaches a wall. The order is ignored during a jump.</summary>
        public void Steer(uint heading, uint holdMs, long nowMs)
        {
            if (!IsAirborne)
            {
                (_course, _trip) = (null, 0);
                var request = new Steer { Unit = Unit, Epoch = Epoch, Position = Position(nowMs).ToPoint(), Heading = heading, HoldMs = holdMs };
                Order(new ClientFrame { Steer = request }, nowMs);
            }
        }

        /// <summary>Stops. In the air, it drops straight down.</summary>
        public void Stop(long nowMs)
        {
            _course = null;
            if (IsAirborne)
            {
                Report(Array.Empty<Vec3>(), null, nowMs);
                return;
            }
            var request = new Stop { Unit = Unit, Epoch = Epoch, Position = Position(nowMs).ToPoint(), Rotation = Rotation(nowMs) };
            Order(new ClientFrame { Stop = request }, nowMs);
        }

        /// <summary>Starts a jump. The unit continues along its route.</summary>
        public void Jump(Leap leap, long nowMs)
        {
            if (!IsAirborne && !_motion.Flies && TakesOrders(nowMs))
            {
                _leap = leap.Clone();
                ReportOnward(Phase.Start, nowMs);
            }
        }

        /// <summary>Ends a jump. The unit continues along its route.</summary>
        public void Land(long nowMs)
        {
            if (!IsAirborne)
            {
                return;
            }
            _leap = null;
            ReportOnward(Phase.Land, nowMs);
            // A unit that pushes against a wall keeps its sprint. A Jump request cannot report that, so a Move must follow.
            if (_course is { AgainstWall: true })
            {
                ReportOnward(null, nowMs);
            }
        }

        /// <summary>
        /// Dashes in a direction if the server has granted a dash, and returns whether it did. If the game uses
        /// <see cref="Sync"/>, its engine must perform the dash, at <see cref="MaxSpeed"/>.
        /// </summary>
        public bool Dash(Vec2 direction, long nowMs)
        {
            bool isPlaced = !_isSynced || _writer != null;
            if (IsAirborne || !IsFree(nowMs) || !isPlaced || !direction.IsFinite || !(nowMs <= _grant?.UntilMs))
            {
                return false;
            }
            DashGrant grant = _grant.GetValueOrDefault().Grant;
            _grant = null;
            if (_writer != null)
            {
                _engine.StartDash(grant, nowMs);
                SendTrail(_writer, dash: grant.Id);
                return true;
            }
            (Vec3 start, double distance) = (Position(nowMs), Wire.Metres(grant.Distance));
            var request = new Move { Unit = Unit, Epoch = Epoch, Falling = true, Dash = grant.Id };
            request.Route.AddPoint(start);
            request.Route.AddPoint(start + direction.TryNormalize().GetValueOrDefault().Lift(0) * distance);
            (_course, _trip) = (null, 0);
            Order(new ClientFrame { Move = request }, nowMs, new Dash(distance, Wire.Metres(grant.Speed)));
            return true;
        }

        private static bool IsFinite(IReadOnlyList<Vec3> path)
        {
            for (int i = 0; i < path.Count; i++)
            {
                if (!path[i].IsFinite)
                {
                    return false;
                }
            }
            return true;
        }
    }
}
