#nullable enable
using System;
using System.Collections.Generic;
using Google.Protobuf.Collections;
using Waystride.Maps;
using Waystride.V1;
using Phase = Waystride.V1.Jump.Types.Phase;

namespace Waystride.Movement
{
    /// <summary>One of a pilot's requests, decoded from its rounded numbers exactly as the server will decode it.</summary>
    internal readonly struct Intent
    {
        private const uint DefaultHoldMs = 500, MaxHoldMs = 10_000;

        private readonly ClientFrame _request;
        private readonly RepeatedField<int>? _route;

        public Intent(ClientFrame request)
        {
            _request = request;
            _route = request.Move?.Route ?? request.Jump?.Route;
            Claim = _route?.Count >= 3 ? _route.PointAt(0) : (request.GoTo?.Position ?? request.Steer?.Position ?? request.Stop?.Position).ToVec3();
        }

        /// <summary>Where the request says that the unit is.</summary>
        public Vec3 Claim { get; }

        /// <summary>Whether the claim is in the middle of a jump, and not at either end.</summary>
        public bool IsInJump => _request.Jump?.Phase == Phase.Redirect;

        /// <summary>The trip that the request starts.</summary>
        /// <param name="gaitState">The unit's gait state before the request. It is changed to the state at the start of the trip.</param>
        /// <param name="airborne">Whether it is in the air once the request is made.</param>
        /// <param name="pace">The multiplier for its gaits' speeds.</param>
        /// <param name="nowMs">When the trip starts.</param>
        /// <param name="ground">What it travels on.</param>
        /// <param name="whole">Whether the trip has all of the route that was asked for.</param>
        public Motion Plan(ref GaitState gaitState, bool airborne, double pace, long nowMs, Ground ground, out bool whole)
        {
            (Terrain terrain, Rules rules) = (ground.Terrain, ground.Rules);
            var ahead = new List<Vec3>();
            for (int i = 1; i < _route?.Count / 3; i++)
            {
                ahead.Add(_route!.PointAt(i));
            }
            // A network stall can delay a jump's redirect until after the landing. The route may still cross the gap that
            // was jumped.
            Passages passages = gaitState.PassagesAt(nowMs, rules);
            if (!airborne)
            {
                gaitState.Land(terrain.SurfaceAt(Claim));
            }
            double haltMs = double.PositiveInfinity;
            if (_request.Stop != null || (_request.Move is { AgainstWall: false } && ahead.Count == 0))
            {
                gaitState.Halt();
            }
            else if (_request.Move is Move move)
            {
                gaitState.SetOff(move.TripDistance > 0 ? Wire.Metres(move.TripDistance) : (double?)null, rules);
            }
            else if (_request.Steer is Steer steer)
            {
                // The ray extends beyond the hold time, as the server's does, so that both round in the same way at a
                // corner.
                long holdMs = steer.HoldMs == 0 ? DefaultHoldMs : Math.Min(steer.HoldMs, MaxHoldMs);
                double seconds = (holdMs + rules.MaxLagMs) / 1000.0;
                ahead.Add(Claim + Wire.Direction(steer.Heading).Lift(0) * seconds * rules.TopSpeed * Num.Max(pace, 2));
                haltMs = nowMs + holdMs;
                gaitState.SetOff(null, rules);
            }
            else if (_request.Jump?.Phase == Phase.Start && airborne)
            {
                gaitState.Land(terrain.SurfaceAt(Claim));
                gaitState.TakeOff(terrain.OnGround(Claim).Y, Num.Max(pace, 1), nowMs, rules);
            }

            Passage posture = airborne ? gaitState.Jump(rules) : gaitState.PassageOr(Passage.Walk);
            if (terrain.IsFlat || _request.Move is { Falling: false })
            {
                passages = Passages.All(posture);
            }
            else if (!IsInJump)
            {
                passages = gaitState.PassagesAt(nowMs, rules);
            }
            Route route = Route.Lay(terrain.Level(Claim, posture), ahead, passages, ground, out whole);
            whole |= _request.Steer != null;
            return new Motion(route, gaitState, pace, nowMs, ground, haltMs);
        }
    }
}
