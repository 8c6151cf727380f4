#nullable enable
using System;
using Google.Protobuf;
using Waystride.V1;
using Reason = Waystride.V1.Closed.Types.Reason;

namespace Waystride.Sessions
{
    /// <summary>Where a session connects next, when, and as whom.</summary>
    internal sealed class Reconnect
    {
        /// <summary>The wait after a first failure, which doubles up to the longest. Each is cut by up to half.</summary>
        private const long FirstWaitMs = 250, LongestWaitMs = 5000;

        /// <summary>How many redirects and expired tokens in one run of failures are acted on with no wait.</summary>
        private const int ImmediateReroutes = 4;

        /// <summary>How often an address from a redirect may fail before one that it was given is tried again.</summary>
        private const int MaxRedirectFailures = 3;

        /// <summary>The addresses that it was given, and which of them is next.</summary>
        private readonly string[] _addresses;
        private int _nextAddress;

        private readonly Options _options;
        private ByteString _resume;

        /// <summary>Where a redirect has sent the player, with what ticket, and how often that has failed.</summary>
        private string? _redirect;
        private string _ticket = "";
        private int _redirectFailures;

        /// <summary>A connection that ends sooner than this after its Welcome is one more failure in a row.</summary>
        private const long SteadyMs = 1000;

        /// <summary>When the present connection was first welcomed.</summary>
        private long? _welcomedMs;

        /// <summary>Those in a row, and when the first of them was.</summary>
        private long _failures, _failingSinceMs;

        /// <summary>How many of them were redirects and expired tokens.</summary>
        private long _reroutes;

        public Reconnect(string addresses, Options options) =>
            (_addresses, _options, _resume) = (Array.ConvertAll(addresses.Split(','), address => address.Trim()), options, options.Hello.Resume);

        public string Address => _redirect ?? _addresses[_nextAddress];

        public bool IsRedirected => _redirect != null;

        public Hello NextHello()
        {
            Hello hello = _options.Hello.Clone();
            (hello.Protocol, hello.Resume) = (Wire.Version, _resume);
            if (IsRedirected && _ticket.Length > 0)
            {
                (hello.Ticket, hello.Resume) = (_ticket, ByteString.Empty);
            }
            return hello;
        }

        public void NoteWelcome(ByteString resume, long nowMs) => (_resume, _welcomedMs, _ticket, _redirectFailures) = (resume, _welcomedMs ?? nowMs, "", 0);

        /// <summary>When to connect again, if at all, after a connection ended with or without a word.</summary>
        public long? RetryAt(Closed? closed, long nowMs)
        {
            (_failures, _welcomedMs) = (nowMs >= _welcomedMs + SteadyMs ? 0 : _failures, null);
            if (_failures++ == 0)
            {
                (_failingSinceMs, _reroutes) = (nowMs, 0);
            }
            if (!(Reroute(closed) is bool isReroute) || nowMs - _failingSinceMs > _options.GiveUpMs)
            {
                return null;
            }
            long usualMs = isReroute && ++_reroutes <= ImmediateReroutes ? 0 : Math.Min(FirstWaitMs << (int)Math.Min(_failures - 1, 8), LongestWaitMs);
            return nowMs + Num.ToUInt(usualMs * (1.0 + Num.Clamp(_options.Spread, 0, 1)) / 2.0) + (closed?.RetryAfterMs ?? 0);
        }

        private static bool IsTemporary(Reason reason) =>
            reason == Reason.TooSlow || reason == Reason.Idle || reason == Reason.Shutdown || reason == Reason.Full;

        /// <summary>Null if another try cannot help, and true if the next one is of another kind.</summary>
        private bool? Reroute(Closed? closed)
        {
            if (closed?.Reason == Reason.Redirect)
            {
                (_redirect, _ticket, _redirectFailures) = (closed.Address.Length > 0 ? closed.Address : Address, closed.Ticket, 0);
                // Its token is kept for the case that the ticket fails.
                _resume = _ticket.Length > 0 ? _resume : ByteString.Empty;
            }
            else if (closed?.Reason == Reason.ResumeExpired)
            {
                (_redirect, _resume) = (null, ByteString.Empty);
            }
            else if (closed?.Reason == Reason.Unauthorized && IsRedirected)
            {
                _redirect = null;
            }
            else if (closed != null && closed.RetryAfterMs == 0 && !IsTemporary(closed.Reason))
            {
                return null;
            }
            else
            {
                if (!IsRedirected)
                {
                    _nextAddress = (_nextAddress + 1) % _addresses.Length;
                }
                else if (++_redirectFailures > MaxRedirectFailures)
                {
                    _redirect = null;
                }
                return false;
            }
            return true;
        }
    }
}
