#nullable enable
using System;

namespace Waystride
{
    /// <summary>
    /// An estimate of the scene's time, based on the recent frame that arrived with the least delay. It never goes back
    /// within a scene.
    /// </summary>
    public sealed partial class Clock
    {
        /// <summary>The length of a sampling window. A frame affects the estimate for between one and two windows.</summary>
        private const long WindowMs = 5000;

        /// <summary>
        /// The clock moves to a new estimate gradually. It runs at most this fraction faster or slower than the client's
        /// clock.
        /// </summary>
        private const double Slew = 0.1;

        /// <summary>If a new estimate is more than this far ahead, the clock jumps to it at once.</summary>
        private const double JumpMs = 1000;

        /// <summary>The scene's time minus the client's time, as it was at the client's time <c>_sinceMs</c>.</summary>
        private double _offsetMs;
        private long _sinceMs;

        /// <summary>
        /// The largest offset of any frame in the current window and in the previous one, and when the current window
        /// began.
        /// </summary>
        private double _best, _lastBest;
        private long? _openedMs;

        /// <summary>A moving average of the pings' round-trip time. There is none until the first pong arrives.</summary>
        public double? RoundTripMs { get; private set; }

        /// <summary>Updates the estimate with a frame's time. A time of 0 does not come from a scene, and is ignored.</summary>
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

        /// <summary>Converts a time on the client's clock to the scene's clock.</summary>
        public double TimeMs(long nowMs) => nowMs + Offset(nowMs);

        internal void NoteRoundTrip(long takenMs) => RoundTripMs = RoundTripMs + (takenMs - RoundTripMs) / 4.0 ?? takenMs;

        /// <summary>Resets this object instead of replacing it, because a game may keep a reference to the clock.</summary>
        internal void Reset() => (_openedMs, RoundTripMs) = (null, null);

        private double Offset(long nowMs)
        {
            double most = Slew * Math.Max(nowMs - _sinceMs, 0);
            return _openedMs == null ? 0 : _offsetMs + Num.Clamp(Math.Max(_best, _lastBest) - _offsetMs, -most, most);
        }
    }
}
