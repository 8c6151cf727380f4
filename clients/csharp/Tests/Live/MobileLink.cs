using System.Diagnostics;

namespace Waystride.Tests
{
    /// <summary>One direction of a mobile link, as in src/bots/link.rs. It delivers what it is given, late and in order.</summary>
    internal sealed class Lane
    {
        /// <summary>Stalls come four times as often as in the bots' model, so that a short run has many.</summary>
        private const double DelayMs = 150, JitterMs = 50, StallMs = 1500, StallEveryMs = 5000;

        private readonly Queue<(double DueMs, byte[] Frame)> _inFlight = new();
        private readonly Random _stalls, _jitter;
        private (double StartMs, double EndMs) _stall;
        private double _lastDueMs, _countedMs;

        public Lane(int seed)
        {
            (_stalls, _jitter) = (new Random(2 * seed), new Random(2 * seed + 1));
            // The first stall always has the maximum length.
            double startMs = 3000 + 4000 * _stalls.NextDouble();
            _stall = (startMs, startMs + StallMs);
        }

        /// <summary>The stalls that have held a frame up.</summary>
        public int Stalls { get; private set; }

        public double LongestHoldMs { get; private set; }

        public bool IsEmpty => _inFlight.Count == 0;

        public void Send(double nowMs, byte[] frame)
        {
            while (_stall.EndMs <= nowMs)
            {
                double startMs = _stall.EndMs + Exponential(_stalls) * StallEveryMs;
                _stall = (startMs, startMs + StallMs * (0.25 + 0.75 * _stalls.NextDouble()));
            }
            double leavesMs = nowMs >= _stall.StartMs ? _stall.EndMs : nowMs;
            if (leavesMs > nowMs && leavesMs > _countedMs)
            {
                (Stalls, _countedMs, LongestHoldMs) = (Stalls + 1, leavesMs, Math.Max(LongestHoldMs, leavesMs - nowMs));
            }
            _lastDueMs = Math.Max(_lastDueMs, leavesMs + DelayMs + JitterMs * Math.Min(Exponential(_jitter), 5));
            _inFlight.Enqueue((_lastDueMs, frame));
        }

        public byte[]? Receive(double nowMs) => !IsEmpty && _inFlight.Peek().DueMs <= nowMs ? _inFlight.Dequeue().Frame : null;

        private static double Exponential(Random random) => -Math.Log(1 - random.NextDouble());
    }

    /// <summary>A real transport, with a delaying lane in each direction. Frames advance only when the client calls it.</summary>
    internal sealed class MobileLink(ITransport inner, int seed) : ITransport
    {
        private readonly Stopwatch _clock = Stopwatch.StartNew();
        private bool _isCut;

        public Lane Up { get; } = new(2 * seed);

        public Lane Down { get; } = new(2 * seed + 1);

        public string? Ending => Down.IsEmpty ? inner.Ending : null;

        /// <summary>Closes the socket under the client, and loses the requests on their way.</summary>
        public void Cut()
        {
            _isCut = true;
            inner.Close();
        }

        public bool Send(byte[] frame)
        {
            Up.Send(_clock.ElapsedMilliseconds, frame);
            return true;
        }

        public byte[]? Receive()
        {
            long nowMs = _clock.ElapsedMilliseconds;
            PassUp(nowMs);
            while (inner.Receive() is byte[] frame)
            {
                Down.Send(nowMs, frame);
            }
            return Down.Receive(nowMs);
        }

        public Task Close()
        {
            PassUp(double.PositiveInfinity);
            return _isCut ? Task.CompletedTask : inner.Close();
        }

        private void PassUp(double nowMs)
        {
            while (!_isCut && Up.Receive(nowMs) is byte[] frame)
            {
                That(inner.Send(frame));
            }
        }
    }
}
