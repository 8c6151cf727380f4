#nullable enable
using System;

namespace Waystride.Movement
{
    /// <summary>
    /// Detects stairs. Many character controllers lift a character onto a step within one frame. The speed between two
    /// frames then does not show how fast it climbs, but the time between two steps does.
    /// </summary>
    internal struct Stairs
    {
        /// <summary>
        /// A rise within one frame is a step if it is at least this high, and is either too steep for a slope or follows a
        /// level frame.
        /// </summary>
        private const double LeastStep = 0.05;

        /// <summary>A frame with less rise than this is level.</summary>
        private const double Level = 0.005;

        /// <summary>Two steps that are further apart in time than this do not count as stairs.</summary>
        private const double MaxIntervalMs = 300;

        private bool _wasLevel;
        private (double TimeMs, double Y)? _lastStep;

        /// <summary>The climbing speed, the height of a step, and the time until which these are valid.</summary>
        private double _speed, _stepHeight, _untilMs;

        /// <summary>Adds a frame on the floor, in which the character rose by <c>rise</c> to the height <c>y</c>.</summary>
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
