#nullable enable
using System;

namespace Waystride.Movement
{
    /// <summary>
    /// Many controllers lift a character onto a step within one frame. Its speed from frame to frame then says nothing
    /// of how fast it climbs, but the time between two steps does.
    /// </summary>
    internal struct Stairs
    {
        /// <summary>A rise in one frame is a step if it is this high, and either too steep for a slope or sudden.</summary>
        private const double LeastStep = 0.05;

        /// <summary>A frame with less rise than this is level.</summary>
        private const double Level = 0.005;

        /// <summary>Two steps that are further apart than this are no stairs.</summary>
        private const double MaxIntervalMs = 300;

        private bool _wasLevel;
        private (double TimeMs, double Y)? _lastStep;

        /// <summary>How fast the character climbs, how high a step is, and until when that holds.</summary>
        private double _speed, _stepHeight, _untilMs;

        /// <summary>Takes in a frame on the floor, in which the character rose to a y.</summary>
        public void Add(double rise, double y, bool isSlope, double timeMs)
        {
            bool isSudden = _wasLevel;
            _wasLevel = Math.Abs(rise) < Level;
            if (Math.Abs(rise) < LeastStep || (isSlope && !isSudden))
            {
                return;
            }
            if (_lastStep is var (lastMs, lastY) && timeMs > lastMs && timeMs - lastMs <= MaxIntervalMs)
            {
                double intervalMs = timeMs - lastMs;
                (_speed, _stepHeight, _untilMs) = ((y - lastY) * 1000.0 / intervalMs, Math.Abs(rise), timeMs + 2.0 * intervalMs);
            }
            _lastStep = (timeMs, y);
        }

        /// <summary>The upward speed and the height of a step, if the character is on stairs at a time.</summary>
        public readonly (double Speed, double StepHeight)? At(double timeMs) =>
            timeMs < _untilMs ? (_speed, _stepHeight) : ((double, double)?)null;
    }
}
