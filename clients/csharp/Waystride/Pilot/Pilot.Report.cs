#nullable enable
using System;
using System.Collections.Generic;
using Waystride.Movement;
using Waystride.V1;
using Phase = Waystride.V1.Jump.Types.Phase;

namespace Waystride
{
    // Turns the unit's movement into requests, and predicts the effect of each request.
    public sealed partial class Pilot
    {
        /// <summary>
        /// How long a unit stands at the end of its route before the pilot sends a Stop. Without the Stop, the server would
        /// wait for <c>max_lag</c> before it opens a portal. The client and the server could also disagree on whether the
        /// sprint has ended.
        /// </summary>
        private const double LingerMs = 250;

        /// <summary>The next request to send, if there is one.</summary>
        public ClientFrame? Poll(long nowMs)
        {
            _motion.CatchUp(nowMs, _ground);
            bool idle = !_motion.IsMoving && _course == null && !IsAirborne && _pathRequest != PathRequest.Pending;
            if (_isSynced)
            {
                // Drop the path from before the first Sync. Otherwise its requests would be built and then ignored on every
                // frame.
                _rest.Clear();
            }
            else if (idle && nowMs >= _motion.SinceMs + LingerMs && (_needsStop || GaitStateAt(nowMs).HasMomentum))
            {
                Stop(nowMs);
            }
            else if (HasStrayed(nowMs) || (_rest.Count > 0 && _motion.Distance(nowMs) * 2.0 >= _motion.End))
            {
                ReportOnward(null, nowMs);
            }
            return _requests.Count > 0 ? _requests.Dequeue() : null;
        }

        /// <summary>Reports the rest of the route that the unit is on.</summary>
        private void ReportOnward(Phase? phase, long nowMs)
        {
            List<Vec3> onward = Ahead(nowMs);
            onward.RemoveAt(0);
            Report(onward, phase, nowMs);
        }

        private void Report(IReadOnlyList<Vec3> ahead, Phase? phase, long nowMs)
        {
            Vec3 last = Position(nowMs);
            var request = new ClientFrame();
            if (phase != null || IsAirborne)
            {
                request.Jump = new Jump { Unit = Unit, Epoch = Epoch, Phase = phase ?? Phase.Redirect, Rotation = Rotation(nowMs) };
                request.Jump.Leap = _leap?.Clone();
            }
            else
            {
                request.Move = new Move { Unit = Unit, Epoch = Epoch, TripDistance = _trip, AgainstWall = _course is { AgainstWall: true } };
            }

            // Send at least one point ahead, whatever limit the server sets. Otherwise the rest of the path would never get
            // shorter.
            int sent = (int)Math.Min(ahead.Count, Math.Max(_ground.Rules.MaxRoutePoints - 1, 1));
            var route = request.Move?.Route ?? request.Jump.Route;
            route.AddPoint(last);
            for (int i = 0; i < sent; last = ahead[i++])
            {
                route.AddPoint(ahead[i]);
                if (request.Move is { Falling: false } move)
                {
                    move.Falling = !Terrain.IsFlat && !Terrain.IsClear(last, ahead[i]);
                }
            }
            if (Order(request, nowMs))
            {
                for (int i = sent; i < ahead.Count; i++)
                {
                    _rest.Add(ahead[i]);
                }
            }
        }

        /// <summary>
        /// Queues a request, and predicts what the server will do with it. Returns true if the unit started on the whole
        /// route, and false if the route was cut short or the order ignored.
        /// </summary>
        private bool Order(ClientFrame request, long nowMs, Dash dash = default)
        {
            _rest.Clear();
            if (!TakesOrders(nowMs))
            {
                return false;
            }
            (_pathRequest, _facing) = (PathRequest.None, Rotation(nowMs));
            var intent = new Intent(request);
            GaitState gaitState = GaitStateAt(nowMs);
            // The server does not know the exact curve that the joystick steered. Compute the gait from the reported route
            // as the server will, so that the two agree.
            if (_reported is var (start, shown)
                && Way.Find(shown.Route, intent.Claim, intent.IsInJump, start.PassagesAt(nowMs, _ground.Rules), _ground) is Way way)
            {
                gaitState = start;
                way.Cover(shown.Route, ref gaitState, _ground);
            }
            gaitState.Dash = dash;
            _motion = intent.Plan(ref gaitState, IsAirborne, _motion.Pace, nowMs, _ground, out bool whole);
            _needsStop = _motion.IsMoving;
            _reported = _course == null ? null : (gaitState, _motion.Clone());
            _requests.Enqueue(request);
            return whole;
        }
    }
}
