#nullable enable
using System;
using Waystride.V1;

// The names that some members had in the first release. They remain so that older games still compile.
namespace Waystride
{
    public sealed partial class Clock
    {
        /// <summary>The old name of <see cref="AddSample"/>.</summary>
        [Obsolete("Use AddSample.")]
        public void Hear(ulong timeMs, long nowMs) => AddSample(timeMs, nowMs);
    }

    public sealed partial class Pilot
    {
        /// <summary>The old name of <see cref="IsClientControlled"/>.</summary>
        [Obsolete("Use IsClientControlled.")]
        public bool IsInHand => IsClientControlled;

        /// <summary>The old name of <see cref="HandleFrame"/>.</summary>
        [Obsolete("Use HandleFrame.")]
        public void Hear(ServerFrame frame, long nowMs) => HandleFrame(frame, nowMs);

        /// <summary>The old name of <see cref="WithServerSpeed"/>.</summary>
        [Obsolete("Use WithServerSpeed.")]
        public Pilot AtToldSpeed(long nowMs) => WithServerSpeed(nowMs);
    }

    public partial class Session
    {
        /// <summary>The old name of <see cref="LastError"/>.</summary>
        [Obsolete("Use LastError.")]
        public string? Trouble => LastError;

        /// <summary>The old name of <see cref="HandleFrame"/>.</summary>
        [Obsolete("Use HandleFrame.")]
        public void Hear(ServerFrame frame, long nowMs) => HandleFrame(frame, nowMs);

        /// <summary>The old name of <see cref="Disconnected"/>.</summary>
        [Obsolete("Use Disconnected.")]
        public void Lose(string cause, long nowMs) => Disconnected(cause, nowMs);
    }
}
