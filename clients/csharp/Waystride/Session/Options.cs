#nullable enable
using System;
using Waystride.V1;

namespace Waystride
{
    /// <summary>How a <see cref="Session"/> joins and keeps going. The session reads it as it goes.</summary>
    public sealed class Options
    {
        /// <summary>A delay of 100 ms, and a minute of trying.</summary>
        public Options(Hello hello) => Hello = hello ?? throw new ArgumentNullException(nameof(hello));

        /// <summary>Who joins. The protocol's version is filled in.</summary>
        public Hello Hello { get; }

        /// <summary>How far in the past other units are drawn, so that their news is usually there in time.</summary>
        public double DelayMs { get; set; } = 100;

        /// <summary>How long it goes on trying to connect.</summary>
        public long GiveUpMs { get; set; } = 60_000;

        /// <summary>From 0 to 1, and random by default. It keeps clients from all coming back at one moment.</summary>
        // Mono seeds a Random from the clock, which clients that start together would share.
        public double Spread { get; set; } = new Random(Guid.NewGuid().GetHashCode()).NextDouble();
    }

    /// <summary>How far a <see cref="Session"/> has got.</summary>
    public enum Status
    {
        /// <summary>It is on its first try.</summary>
        Connecting,

        /// <summary>It is in a scene, and fetching the terrain. The view works, and there are no pilots yet.</summary>
        Loading,

        /// <summary>There is a hero to move.</summary>
        Playing,

        /// <summary>A connection has failed, and it is trying again. The view stays as it was.</summary>
        Reconnecting,

        /// <summary>It has left, or has given up.</summary>
        Ended,
    }
}
