#nullable enable
using System;
using Waystride.V1;

namespace Waystride.Sessions
{
    /// <summary>Pings, which keep a connection open, time it, and show when it is dead.</summary>
    internal sealed class Heartbeat
    {
        /// <summary>How long nothing at all may come while a ping is out.</summary>
        public const long SilenceMs = 5000;

        /// <summary>From a pong to the next ping.</summary>
        private const long PeriodMs = 5000;

        private uint _nonce;
        private long _dueMs;

        /// <summary>When the ping that is out was sent.</summary>
        private long? _sentMs;

        public long ReceivedMs { get; set; }

        /// <summary>Has the next ping go at once, since one that is out may never be answered.</summary>
        public void Restart() => (_dueMs, _sentMs) = (0, null);

        public ClientFrame? Poll(long nowMs)
        {
            if (nowMs < _dueMs)
            {
                return null;
            }
            // One that other news has kept waiting is replaced, or the server would hear nothing.
            (_nonce, _sentMs, _dueMs) = (unchecked(_nonce + 1), nowMs, nowMs + 2 * SilenceMs);
            return new ClientFrame { Ping = new PingRequest { Nonce = _nonce } };
        }

        /// <summary>How long the ping took, if this answers the one that is out.</summary>
        public long? HandlePong(uint nonce, long nowMs)
        {
            if (nonce != _nonce || !(_sentMs is long sentMs))
            {
                return null;
            }
            (_sentMs, _dueMs) = (null, nowMs + PeriodMs);
            return Math.Max(nowMs - sentMs, 0);
        }

        public bool IsDead(long nowMs) => _sentMs is long sentMs && nowMs >= Math.Max(sentMs, ReceivedMs) + SilenceMs;
    }
}
