#nullable enable
using System;
using Waystride.V1;

namespace Waystride.Sessions
{
    /// <summary>Pings, which keep a connection open, time it, and show when it is dead.</summary>
    internal sealed class Pulse
    {
        /// <summary>How long nothing at all may come while a ping is out.</summary>
        public const long SilenceMs = 5000;

        /// <summary>From a pong to the next ping.</summary>
        private const long PeriodMs = 5000;

        private uint _nonce;
        private long _dueMs;

        /// <summary>When the ping that is out was sent.</summary>
        private long? _askedMs;

        public long HeardMs { get; set; }

        /// <summary>Has the next ping go at once, since one that is out may never be answered.</summary>
        public void Restart() => (_dueMs, _askedMs) = (0, null);

        public ClientFrame? Poll(long nowMs)
        {
            if (nowMs < _dueMs)
            {
                return null;
            }
            // One that other news has kept waiting is replaced, or the server would hear nothing.
            (_nonce, _askedMs, _dueMs) = (unchecked(_nonce + 1), nowMs, nowMs + 2 * SilenceMs);
            return new ClientFrame { Ping = new PingRequest { Nonce = _nonce } };
        }

        /// <summary>How long the ping took, if this answers the one that is out.</summary>
        public long? HearPong(uint nonce, long nowMs)
        {
            if (nonce != _nonce || !(_askedMs is long askedMs))
            {
                return null;
            }
            (_askedMs, _dueMs) = (null, nowMs + PeriodMs);
            return Math.Max(nowMs - askedMs, 0);
        }

        public bool IsDead(long nowMs) => _askedMs is long askedMs && nowMs >= Math.Max(askedMs, HeardMs) + SilenceMs;
    }
}
