#nullable enable
using Waystride.Maps;
using Waystride.V1;

namespace Waystride.Movement
{
    /// <summary>
    /// Movement at a fixed speed that does not depend on the gait: a dash, a knock-back or a pull. The default value means
    /// no dash.
    /// </summary>
    internal struct Dash
    {
        public double Metres;
        public double Speed;

        public Dash(double metres, double speed) => (Metres, Speed) = (metres, speed);
    }

    /// <summary>How a route gets from cell to cell: with one passage for its first metres, and with another after them.</summary>
    internal readonly struct Passages
    {
        public readonly Passage First, Then;
        public readonly double Metres;

        public Passages(Passage first, double metres, Passage then) => (First, Metres, Then) = (first, metres, then);

        public static Passages All(Passage passage) => new Passages(passage, double.PositiveInfinity, passage);

        public Passage At(double distance) => distance < Metres ? First : Then;
    }

    /// <summary>
    /// A unit's gait, and the state needed to find where it will change. Gaits change with distance, never with time. So
    /// the client and the server find each change at the same place, even if they compute it at different times.
    /// </summary>
    internal struct GaitState
    {
        /// <summary>
        /// A distance below this is a rounding error, for example when a walk continues from exactly on a border.
        /// </summary>
        private const double Negligible = 1e-6;

        /// <summary>
        /// The most steps in one walk. It is enough for the longest usual route at 2 mm a step. After that, the gait no
        /// longer changes.
        /// </summary>
        private const int MaxSteps = 1 << 20;

        public Dash Dash;
        private Gait _gait;

        /// <summary>The distance travelled without stopping, which counts towards a sprint.</summary>
        private double _runUp;

        /// <summary>Set for a short trip, on which the unit does not sprint.</summary>
        private bool _holdsBack;

        /// <summary>The distance for which a jump still keeps the unit off the ground.</summary>
        private double _air;

        /// <summary>The y of the floor where the last jump started.</summary>
        private double _tookOffY;

        /// <summary>The time after which no late request can belong to that jump.</summary>
        private long _airUntilMs;

        public bool Flies { readonly get; private set; }

        public readonly Gait Gait => Flies ? Gait.Fly : _gait;

        public readonly bool IsDashing => Dash.Metres > 0;

        /// <summary>Whether stopping would cost the unit its sprint, or its progress towards one.</summary>
        public readonly bool HasMomentum => _runUp > 0 || _gait == Gait.Sprint;

        /// <summary>The gait state of a unit that has just been placed on this surface.</summary>
        public static GaitState Placed(Surface surface, bool flies = false) =>
            new GaitState { _gait = surface.Has(Surface.Deep) ? Gait.Swim : Gait.Run, Flies = flies };

        // Equals treats NaN as equal to itself, unlike ==. Otherwise a loop that runs until nothing changes would never
        // end.
        public readonly bool Is(in GaitState other) =>
            _gait == other._gait && _holdsBack == other._holdsBack && Flies == other.Flies && _airUntilMs == other._airUntilMs
            && _runUp.Equals(other._runUp) && _air.Equals(other._air) && _tookOffY.Equals(other._tookOffY)
            && Dash.Metres.Equals(other.Dash.Metres) && Dash.Speed.Equals(other.Dash.Speed);

        /// <summary>How it travels when it is not in a jump.</summary>
        public readonly Passage PassageOr(Passage onFoot) => Flies ? Passage.Fly : onFoot;

        /// <summary>How it travels in its last jump.</summary>
        public readonly Passage Jump(Rules rules) => Passage.Jump(_tookOffY + rules.JumpMaxHeight);

        /// <summary>The most permissive passages from here: the rest of a jump, and after that drops off ledges.</summary>
        public readonly Passages PassagesAt(long nowMs, Rules rules) =>
            _air > 0 && nowMs <= _airUntilMs ? new Passages(Jump(rules), _air, Passage.Drop) : Passages.All(PassageOr(Passage.Drop));

        /// <summary>Ends a sprint, and resets the progress towards one.</summary>
        public void Halt()
        {
            _runUp = 0;
            _gait = _gait == Gait.Sprint ? Gait.Run : _gait;
        }

        /// <summary>Begins a trip on the ground, with its whole length if that is known.</summary>
        public void SetOff(double? trip, Rules rules)
        {
            _holdsBack = trip < rules.SprintMinTrip;
            if (_holdsBack)
            {
                Halt();
            }
        }

        /// <summary>
        /// Starts a jump. The unit keeps its gait over any surface, until it lands or has gone as far as a jump can go.
        /// </summary>
        public void TakeOff(double floor, double multiplier, long nowMs, Rules rules)
        {
            (_tookOffY, _airUntilMs) = (floor, nowMs + rules.JumpMaxMs + rules.MaxLagMs);
            _air = rules.Speed(Gait) * multiplier * rules.JumpMaxMs / 1000.0;
        }

        /// <summary>Lands on a surface, even if some of the jump's distance was left.</summary>
        public void Land(Surface surface)
        {
            _air = 0;
            Tread(surface);
        }

        /// <summary>
        /// Moves along a route from the distance <c>from</c>, until the speed changes or it reaches <c>to</c>. Returns the
        /// distance reached.
        /// </summary>
        public double Walk(Route route, double from, double to, Ground ground)
        {
            (Gait gait, bool dashing, int steps) = (Gait, IsDashing, 0);
            for (var legs = new Route.Legs(route, from, to); legs.MoveNext(out Route.Leg leg);)
            {
                for (var under = new Terrain.Stretches(ground.Terrain, leg.From, leg.To); under.MoveNext();)
                {
                    double at = leg.Start + under.Start * leg.Length, end = leg.Start + under.End * leg.Length;
                    while (end - at > Negligible)
                    {
                        if (++steps > MaxSteps)
                        {
                            return to;
                        }
                        Touch(under.Surface, ground.Rules);
                        if (Gait != gait)
                        {
                            return at;
                        }
                        at += Step(end - at, under.Surface, ground.Rules);
                        if (dashing && !IsDashing)
                        {
                            return Num.Min(at, to);
                        }
                    }
                }
            }
            return to;
        }

        /// <summary>Walks a route from one distance to another, through any changes of gait.</summary>
        public void Cover(Route route, double from, double to, Ground ground)
        {
            // The loop ends, because each walk either advances or changes the gait, and the gait changes at most once at
            // one point.
            while (from < to)
            {
                from = Walk(route, from, to, ground);
            }
        }

        private static double Within(double most, double left) => left > Negligible ? Num.Min(most, left) : most;

        private static double Less(double left, double step) => left - step > Negligible ? left - step : 0;

        /// <summary>Starts or ends swimming, and ends a sprint, as the surface requires.</summary>
        private void Tread(Surface surface)
        {
            if (surface.Has(Surface.Deep))
            {
                _gait = Gait.Swim;
            }
            else if (_gait == Gait.Swim && !surface.Has(Surface.Shallow))
            {
                _gait = Gait.Run;
            }
            if (!BuildsUp(surface))
            {
                Halt();
            }
        }

        /// <summary>Sets the gait for moving on over a surface.</summary>
        private void Touch(Surface surface, Rules rules)
        {
            if (_air > 0)
            {
                return;
            }
            Tread(surface);
            if (_runUp >= rules.SprintDistance - Negligible && BuildsUp(surface) && !surface.Has(Surface.Shallow))
            {
                _gait = Gait.Sprint;
            }
        }

        private readonly bool BuildsUp(Surface surface) => Gait != Gait.Swim && Gait != Gait.Fly && !_holdsBack && !surface.Has(Surface.NoSprint);

        /// <summary>
        /// Moves up to <c>most</c> metres over one surface. It stops early at a point where <see cref="Touch"/> could
        /// change the gait.
        /// </summary>
        private double Step(double most, Surface surface, Rules rules)
        {
            double step = Within(Within(Within(most, _air), Dash.Metres), BuildsUp(surface) ? rules.SprintDistance - _runUp : 0);
            if (BuildsUp(surface))
            {
                _runUp += step;
            }
            (_air, Dash.Metres) = (Less(_air, step), Less(Dash.Metres, step));
            return step;
        }
    }
}
