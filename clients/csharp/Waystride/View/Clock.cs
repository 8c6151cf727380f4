#nullable enable
using System;

namespace Waystride
{
    /// <summary>The scene's time as news of it arrives over the quickest recent trip. It never goes back within a scene.</summary>
    public sealed partial class Clock
    {
        /// <summary>A frame stops counting between one and two of these after it came.</summary>
        private const long WindowMs = 5000;

        /// <summary>How much faster or slower than the client's own clock it runs while it takes up a new estimate.</summary>
        private const double Slew = 0.1;

        /// <summary>An estimate this far ahead is jumped to.</summary>
        private const double JumpMs = 1000;

        /// <summary>The scene's time less the client's, and when that was so.</summary>
        private double _offsetMs;
        private long _sinceMs;

        /// <summary>The largest offsets of frames in this window and the last, and when this one opened.</summary>
        private double _best, _lastBest;
        private long? _openedMs;

        /// <summary>A running mean of how long pings take, once one has been answered.</summary>
        public double? RoundTripMs { get; private set; }

        /// <summary>Takes in a frame's time. A time of 0 is no scene's, and is ignored.</summary>
        public void AddSample(ulong timeMs, long nowMs)
        {
            if (timeMs == 0)
            {
                return;
            }
            double sample = (double)timeMs - nowMs, offsetMs = Offset(nowMs);
            (_offsetMs, _sinceMs) = (_openedMs == null || sample > offsetMs + JumpMs ? sample : offsetMs, nowMs);
            if (_openedMs == null || nowMs >= _openedMs + WindowMs)
            {
                (_best, _lastBest, _openedMs) = (sample, _openedMs == null ? sample : _best, nowMs);
            }
            _best = Math.Max(_best, sample);
        }

        /// <summary>The scene's time at a time on the client's own clock.</summary>
        public double TimeMs(long nowMs) => nowMs + Offset(nowMs);

        internal void NoteRoundTrip(long takenMs) => RoundTripMs = RoundTripMs + (takenMs - RoundTripMs) / 4.0 ?? takenMs;

        /// <summary>Starts afresh in place, since a game may hold on to the clock.</summary>
        internal void Reset() => (_openedMs, RoundTripMs) = (null, null);

        private double Offset(long nowMs)
        {
            double most = Slew * Math.Max(nowMs - _sinceMs, 0);
            return _openedMs == null ? 0 : _offsetMs + Num.Clamp(Math.Max(_best, _lastBest) - _offsetMs, -most, most);
        }
    }
}
