#nullable enable
using System.Collections.Generic;
using Waystride.V1;

namespace Waystride
{
    /// <summary>A unit in view, and where to draw it. Times are on the scene's clock.</summary>
    public sealed class Remote
    {
        /// <summary>The most motions kept for one unit.</summary>
        private const int MaxTracks = 32;

        /// <summary>How long after it has been drawn a motion is kept.</summary>
        private const double KeepMs = 1000;

        /// <summary>A gap closes at this part of the unit's speed, so that it neither halts nor turns back to do so.</summary>
        private const double CatchUp = 0.5;

        /// <summary>The least speed at which a gap closes, and the longest that it takes.</summary>
        private const double LeastCatchUp = 2, MaxCatchUpMs = 1000;

        /// <summary>Oldest first, and never empty.</summary>
        private readonly List<Blend> _blends = new List<Blend>(1);

        internal Remote(Enter profile, Track track)
        {
            Profile = profile;
            _blends.Add(new Blend(track, 0));
        }

        /// <summary>Who it is. The motion in here is always null.</summary>
        public Enter Profile { get; internal set; }

        /// <summary>The last motion that the server told.</summary>
        public Track Latest => _blends[^1].Track;

        /// <summary>The motion to animate at a time.</summary>
        public Track Track(double timeMs) => BlendAt(timeMs).Track;

        /// <summary>
        /// Where to draw it at a time. It jumps only for a teleport, and catches up with any other motion within a
        /// second of hearing it.
        /// </summary>
        public Vec3 Position(double timeMs) => BlendAt(timeMs).Position(timeMs);

        /// <summary>Where it faces at a time, in degrees from +z towards +x.</summary>
        public uint Rotation(double timeMs) => Track(timeMs).Rotation(timeMs);

        /// <summary>
        /// The unit to draw it on, or 0. A ride starts as soon as the client learns of it, because a predicted mount is
        /// drawn with no delay. It ends when <paramref name="timeMs"/> reaches the dismount, so that the rider does not
        /// go back and repeat the end of the ride.
        /// </summary>
        internal uint Mount(double timeMs) => Latest.Mount != 0 ? Latest.Mount : Track(timeMs).Mount;

        /// <summary>Takes a new track. Given the time that is being drawn, it changes nothing up to then.</summary>
        internal void Update(Track track, double? renderMs)
        {
            Blend last = _blends[^1];
            track.Follow(last.Track);
            if (!(renderMs is double drawnMs))
            {
                _blends.Clear();
                _blends.Add(new Blend(track, 0));
                return;
            }
            var blend = new Blend(track, Num.Max(Num.Max(drawnMs, track.StartMs), last.SinceMs));
            if (track.Cause != UnitMotion.Types.Cause.Snap)
            {
                // It makes up lost ground along its route, where a straight line could cross a wall.
                Vec3 shown = last.Position(blend.SinceMs);
                double due = track.Distance(blend.SinceMs), joins = Num.Min(track.Route.Nearest(shown), due);
                (blend.Behind, blend.Aside) = (due - joins, shown - track.PointAt(joins, blend.SinceMs));
                double speed = Num.Max(CatchUp * track.Speed, LeastCatchUp);
                blend.SpanMs = Num.Min((blend.Behind + blend.Aside.Length) / speed * 1000.0, MaxCatchUpMs);
            }
            _blends.Add(blend);
            while (_blends.Count > MaxTracks || (_blends.Count > 1 && _blends[1].SinceMs + KeepMs < drawnMs))
            {
                _blends.RemoveAt(0);
            }
        }

        private Blend BlendAt(double timeMs)
        {
            int index = _blends.Count - 1;
            while (index > 0 && !(_blends[index].SinceMs <= timeMs))
            {
                index--;
            }
            return _blends[index];
        }

        /// <summary>A track, and how the unit gets onto it from where it was being drawn.</summary>
        private struct Blend
        {
            public readonly Track Track;
            public readonly double SinceMs;
            public double SpanMs;

            /// <summary>At first: how far it is behind along the route, and from that point to where it is.</summary>
            public double Behind;
            public Vec3 Aside;

            public Blend(Track track, double sinceMs) => (Track, SinceMs, SpanMs, Behind, Aside) = (track, sinceMs, 0, 0, default);

            public readonly Vec3 Position(double timeMs)
            {
                double doneMs = Num.Max(timeMs - SinceMs, 0);
                if (doneMs >= SpanMs)
                {
                    return Track.Position(timeMs);
                }
                double left = 1.0 - doneMs / SpanMs;
                return Track.PointAt(Track.Distance(timeMs) - Behind * left, timeMs) + Aside * left;
            }
        }
    }
}
