#nullable enable
using System;
using System.Collections.Generic;
using Waystride.Movement;
using Waystride.V1;
using Phase = Waystride.V1.Jump.Types.Phase;

namespace Waystride
{
    // Turns what the unit is doing into requests, and keeps the pilot in step with their effect.
    public sealed partial class Pilot
    {
        /// <summary>
        /// How long a unit stands at its route's end before the pilot calls it a stop. The server would wait for its
        /// longest lag to open a portal, and the two clocks could disagree on whether the sprint is over.
        /// </summary>
        private const double LingerMs = 250;

        /// <summary>The next request to send, if there is one.</summary>
        public ClientFrame? Poll(long nowMs)
        {
            _motion.CatchUp(nowMs, _ground);
            bool idle = !_motion.IsMoving && _course == null && !IsAirborne && _pathRequest != PathRequest.Pending;
            if (_isSynced)
            {
                // Orders from before the first Sync would otherwise be built and then ignored, on every frame.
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

            // A part with no point ahead would never use up the rest, whatever limit the server names.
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

        /// <summary>Does what the server will do with a request, and queues it. Returns whether the unit set off on the whole route.</summary>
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
            // The server cannot know the curve that the unit took, so its gait is taken as the truth.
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
