#nullable enable
using Waystride.Maps;
using Waystride.V1;

namespace Waystride.Movement
{
    /// <summary>Travel at a speed of its own: a dash, a knock-back or a pull. The default is none.</summary>
    internal struct Dash
    {
        public double Metres;
        public double Speed;

        public Dash(double metres, double speed) => (Metres, Speed) = (metres, speed);
    }

    /// <summary>How a route gets from cell to cell: one way for its first metres, and another after them.</summary>
    internal readonly struct Passages
    {
        public readonly Passage First, Then;
        public readonly double Metres;

        public Passages(Passage first, double metres, Passage then) => (First, Metres, Then) = (first, metres, then);

        public static Passages All(Passage passage) => new Passages(passage, double.PositiveInfinity, passage);

        public Passage At(double distance) => distance < Metres ? First : Then;
    }

    /// <summary>
    /// A unit's gait, and what it takes to tell where that will change. It all goes by distance and nothing by time,
    /// so the client and the server find each change of gait at the same spot, whenever they get to it.
    /// </summary>
    internal struct GaitState
    {
        /// <summary>Less than this is rounding, as when a walk resumes exactly on a border.</summary>
        private const double Negligible = 1e-6;

        /// <summary>The most steps of one walk: the longest usual route at 2 mm each. The gait holds after them.</summary>
        private const int MaxSteps = 1 << 20;

        public Dash Dash;
        private Gait _gait;

        /// <summary>Unbroken travel towards a sprint.</summary>
        private double _runUp;

        /// <summary>Set for a short trip.</summary>
        private bool _holdsBack;

        /// <summary>The distance for which a jump still keeps the unit off the ground.</summary>
        private double _air;

        /// <summary>The y of the floor that its last jump left.</summary>
        private double _tookOffY;

        /// <summary>When no late request can be part of that jump.</summary>
        private long _airUntilMs;

        public bool Flies { readonly get; private set; }

        public readonly Gait Gait => Flies ? Gait.Fly : _gait;

        public readonly bool IsDashing => Dash.Metres > 0;

        /// <summary>Whether standing still would lose it anything.</summary>
        public readonly bool HasMomentum => _runUp > 0 || _gait == Gait.Sprint;

        /// <summary>The stride of a unit that has just been put on this surface.</summary>
        public static GaitState Placed(Surface surface, bool flies = false) =>
            new GaitState { _gait = surface.Has(Surface.Deep) ? Gait.Swim : Gait.Run, Flies = flies };

        // Equals on doubles holds NaN equal to itself, which keeps a loop that waits for no change from spinning.
        public readonly bool Is(in GaitState other) =>
            _gait == other._gait && _holdsBack == other._holdsBack && Flies == other.Flies && _airUntilMs == other._airUntilMs
            && _runUp.Equals(other._runUp) && _air.Equals(other._air) && _tookOffY.Equals(other._tookOffY)
            && Dash.Metres.Equals(other.Dash.Metres) && Dash.Speed.Equals(other.Dash.Speed);

        /// <summary>How it travels when it is not in a jump.</summary>
        public readonly Passage PassageOr(Passage onFoot) => Flies ? Passage.Fly : onFoot;

        /// <summary>How it travels in its last jump.</summary>
        public readonly Passage Jump(Rules rules) => Passage.Jump(_tookOffY + rules.JumpMaxHeight);

        /// <summary>The most that it can do from here: what is left of a jump, and then falls.</summary>
        public readonly Passages PassagesAt(long nowMs, Rules rules) =>
            _air > 0 && nowMs <= _airUntilMs ? new Passages(Jump(rules), _air, Passage.Drop) : Passages.All(PassageOr(Passage.Drop));

        /// <summary>Ends a sprint, and the run-up to one.</summary>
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

        /// <summary>Keeps the gait, whatever lies below, until a landing or for as far as a jump can carry.</summary>
        public void TakeOff(double floor, double multiplier, long nowMs, Rules rules)
        {
            (_tookOffY, _airUntilMs) = (floor, nowMs + rules.JumpMaxMs + rules.MaxLagMs);
            _air = rules.Speed(Gait) * multiplier * rules.JumpMaxMs / 1000.0;
        }

        /// <summary>Puts its feet on a surface, whether or not any of a jump was left.</summary>
        public void Land(Surface surface)
        {
            _air = 0;
            Tread(surface);
        }

        /// <summary>Walks a route from one distance until the speed changes, or to the other. Returns where that is.</summary>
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
            // Each walk gets further or changes the gait, and one spot has one change.
            while (from < to)
            {
                from = Walk(route, from, to, ground);
            }
        }

        private static double Within(double most, double left) => left > Negligible ? Num.Min(most, left) : most;

        private static double Less(double left, double step) => left - step > Negligible ? left - step : 0;

        /// <summary>Starts or ends a swim, and ends a sprint, as a surface calls for.</summary>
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

        /// <summary>Takes the gait for going on over a surface.</summary>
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

        /// <summary>Goes up to some metres over one surface, but not past a point where <see cref="Touch"/> has news.</summary>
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
