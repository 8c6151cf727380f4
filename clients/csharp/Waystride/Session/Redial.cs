#nullable enable
using System;
using Google.Protobuf;
using Waystride.V1;
using Reason = Waystride.V1.Closed.Types.Reason;

namespace Waystride.Sessions
{
    /// <summary>Where a session connects next, when, and as whom.</summary>
    internal sealed class Redial
    {
        /// <summary>The wait after a first failure, which doubles up to the longest. Each is cut by up to half.</summary>
        private const long FirstWaitMs = 250, LongestWaitMs = 5000;

        /// <summary>How many redirects and expired tokens in one run of failures are acted on with no wait.</summary>
        private const int FreeHops = 4;

        /// <summary>How often an address from a redirect may fail before one that it was given is tried again.</summary>
        private const int MaxMisses = 3;

        /// <summary>The addresses that it was given, and which of them is next.</summary>
        private readonly string[] _homes;
        private int _turn;

        private readonly Options _options;
        private ByteString _resume;

        /// <summary>Where a redirect has sent the player, with what ticket, and how often that has failed.</summary>
        private string? _detour;
        private string _ticket = "";
        private int _misses;

        /// <summary>A connection that ends sooner than this after its Welcome is one more failure in a row.</summary>
        private const long SteadyMs = 1000;

        /// <summary>When the present connection was first welcomed.</summary>
        private long? _welcomedMs;

        /// <summary>Those in a row, and when the first of them was.</summary>
        private long _failures, _failingSinceMs;

        /// <summary>How many of them were redirects and expired tokens.</summary>
        private long _hops;

        public Redial(string homes, Options options) =>
            (_homes, _options, _resume) = (Array.ConvertAll(homes.Split(','), home => home.Trim()), options, options.Hello.Resume);

        public string Address => _detour ?? _homes[_turn];

        public bool IsRedirected => _detour != null;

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

        public void NoteWelcome(ByteString resume, long nowMs) => (_resume, _welcomedMs, _ticket, _misses) = (resume, _welcomedMs ?? nowMs, "", 0);

        /// <summary>When to connect again, if at all, after a connection ended with or without a word.</summary>
        public long? RetryAt(Closed? closed, long nowMs)
        {
            (_failures, _welcomedMs) = (nowMs >= _welcomedMs + SteadyMs ? 0 : _failures, null);
            if (_failures++ == 0)
            {
                (_failingSinceMs, _hops) = (nowMs, 0);
            }
            if (!(Reroute(closed) is bool isHop) || nowMs - _failingSinceMs > _options.GiveUpMs)
            {
                return null;
            }
            long usualMs = isHop && ++_hops <= FreeHops ? 0 : Math.Min(FirstWaitMs << (int)Math.Min(_failures - 1, 8), LongestWaitMs);
            return nowMs + Num.ToUInt(usualMs * (1.0 + Num.Clamp(_options.Spread, 0, 1)) / 2.0) + (closed?.RetryAfterMs ?? 0);
        }

        private static bool Passes(Reason reason) =>
            reason == Reason.TooSlow || reason == Reason.Idle || reason == Reason.Shutdown || reason == Reason.Full;

        /// <summary>Null if another try cannot help, and true if the next one is of another kind.</summary>
        private bool? Reroute(Closed? closed)
        {
            if (closed?.Reason == Reason.Redirect)
            {
                (_detour, _ticket, _misses) = (closed.Address.Length > 0 ? closed.Address : Address, closed.Ticket, 0);
                // Its token is kept for the case that the ticket fails.
                _resume = _ticket.Length > 0 ? _resume : ByteString.Empty;
            }
            else if (closed?.Reason == Reason.ResumeExpired)
            {
                (_detour, _resume) = (null, ByteString.Empty);
            }
            else if (closed?.Reason == Reason.Unauthorized && IsRedirected)
            {
                _detour = null;
            }
            else if (closed != null && closed.RetryAfterMs == 0 && !Passes(closed.Reason))
            {
                return null;
            }
            else
            {
                if (!IsRedirected)
                {
                    _turn = (_turn + 1) % _homes.Length;
                }
                else if (++_misses > MaxMisses)
                {
                    _detour = null;
                }
                return false;
            }
            return true;
        }
    }
}
