#nullable enable
using System;
using System.Collections.Generic;
using Waystride.Maps;

namespace Waystride.Movement
{
    /// <summary>
    /// The path that the server assumes a unit took: along its route for some distance, and then off the route to a claimed
    /// position.
    /// </summary>
    internal sealed class Way
    {
        /// <summary>The longest way around a corner, from the route to a claim.</summary>
        private const double MaxDetour = 4.0;

        /// <summary>A claim this close to the route counts as on it. The difference is only rounding.</summary>
        private const double Rounding = 0.02;

        /// <summary>The most legs that are tried as the starting point for one claim.</summary>
        private const int MaxTries = 8;

        private readonly double _along;

        /// <summary>The part after the route. It ends at the claim, moved out of any wall.</summary>
        private readonly Route _tail;

        private Way(double along, Route tail) => (_along, _tail) = (along, tail);

        /// <summary>The way to a claim, which may be in the middle of a jump, or null if there is none.</summary>
        public static Way? Find(Route route, Vec3 claim, bool inJump, Passages passages, Ground ground)
        {
            (Terrain terrain, Rules rules, bool flown) = (ground.Terrain, ground.Rules, passages.First.IsFly);
            List<Pass> passes = PassesBy(route, claim, flown, rules.Tolerance, out Pass nearest);
            // A jump can end a little beyond the point of its route that is nearest to the claim.
            Passage PassageAt(Pass pass) => passages.At(pass.Distance - rules.Tolerance);
            if (passes.Count == 0 || !(terrain.Nudge(claim, inJump || flown, rules.WallTolerance, nearest.Point, PassageAt(nearest)) is Vec3 goal))
            {
                return null;
            }

            var tracer = new Tracer(terrain, rules.WallTolerance);
            Way? Straight(double along, Vec3 from, Pass pass)
            {
                from = terrain.IsFlat ? from : terrain.SnapBy(from, passages.At(along));
                if (!tracer.Trace(from, goal, PassageAt(pass), out List<Vec3> points))
                {
                    return null;
                }
                var tail = new Route(from, flown, points);
                return !terrain.HasStoreys || terrain.OnOneFloor(tail.End, tail.End.WithY(goal.Y)) ? new Way(along, tail) : null;
            }

            for (int i = 0; i < Math.Min(passes.Count, MaxTries); i++)
            {
                Pass pass = passes[i];
                Way? chord = pass.Gap > Rounding ? Straight(pass.Leg.Start, pass.Leg.From, pass) : null;
                if ((chord ?? Straight(pass.Distance, terrain.SnapBy(pass.Point, passages.At(pass.Distance)), pass)) is Way direct)
                {
                    return direct;
                }
            }
            // The unit may have left its route much earlier, if it stayed on a ledge or landed on one.
            return (terrain.IsFlat ? null : Straight(0, route.Position(0), passes[0])) ?? Detour(passes[0], goal, flown, terrain);
        }

        /// <summary>Advances a gait state from the start of the route to the claim.</summary>
        public void Cover(Route route, ref GaitState gaitState, Ground ground)
        {
            gaitState.Cover(route, 0, _along, ground);
            gaitState.Cover(_tail, 0, _tail.Length, ground);
        }

        /// <summary>Where the route passes within tolerance of a claim, in the order in which to try them.</summary>
        private static List<Pass> PassesBy(Route route, Vec3 claim, bool flown, double tolerance, out Pass nearest)
        {
            var passes = new List<Pass>();
            for (var legs = new Route.Legs(route, 0, double.PositiveInfinity); legs.MoveNext(out Route.Leg leg);)
            {
                passes.Add(new Pass(leg, claim, flown));
            }
            if (passes.Count == 0)
            {
                passes.Add(new Pass(new Route.Leg(route.Position(0), route.Position(0), 0, 0), claim, flown));
            }
            nearest = passes[0];
            foreach (Pass pass in passes)
            {
                nearest = pass.Gap < nearest.Gap ? pass : nearest;
            }
            passes.RemoveAll(pass => !(pass.Gap <= tolerance));

            // A route may pass the same place twice. Prefer the earliest pass, which charges the least distance. But the
            // legs on both sides of a waypoint count as one pass, and of those the nearer leg is the one that the unit was
            // on.
            int same = 0;
            while (same < passes.Count && passes[same].Distance <= passes[0].Distance + 2.0 * tolerance)
            {
                same++;
            }
            Num.SortBy(passes, same, pass => Num.ToUInt(pass.Gap / Rounding));
            // Also prefer a leg that the claim is exactly on, if the unit has reached it.
            Num.SortBy(passes, passes.Count, pass => pass.Gap > Rounding || pass.Distance > 2.0 * tolerance ? 1 : 0);
            return passes;
        }

        /// <summary>
        /// A path around whatever is between a leg and the claim. A unit that passed a pillar on the other side left the
        /// leg before the pillar, so a path from further back is tried first.
        /// </summary>
        private static Way? Detour(Pass pass, Vec3 claim, bool flown, Terrain terrain)
        {
            Way? From(double along, Vec3 point)
            {
                Vec3 from = terrain.Snap(point);
                List<Vec3>? way = terrain.Detour(from, claim, MaxDetour, flown ? Passage.Fly : Passage.Walk);
                return way == null ? null : new Way(along, new Route(from, flown, way));
            }

            Route.Leg leg = pass.Leg;
            double back = Num.Max(pass.Distance - MaxDetour / 2.0, leg.Start);
            double fraction = leg.Length > 0 ? (back - leg.Start) / leg.Length : 0;
            return From(back, Vec3.Between(leg.From, leg.To, fraction)) ?? From(pass.Distance, pass.Point);
        }

        /// <summary>Where a leg passes the claim.</summary>
        private readonly struct Pass
        {
            public readonly Route.Leg Leg;
            public readonly Vec3 Point;
            public readonly double Distance, Gap;

            public Pass(Route.Leg leg, Vec3 claim, bool flown)
            {
                Vec3 along = Route.Measure(leg.To - leg.From, flown);
                double squared = along.Dot(along);
                double fraction = squared > 0 ? Num.Clamp((claim - leg.From).Dot(along) / squared, 0, 1) : 0;
                Leg = leg;
                Point = Vec3.Between(leg.From, leg.To, fraction);
                Distance = leg.Start + leg.Length * fraction;
                Gap = Route.Measure(claim - Point, flown).Length;
            }
        }
    }
}
