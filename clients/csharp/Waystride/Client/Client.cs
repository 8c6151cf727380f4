#nullable enable
using System;
using System.Diagnostics;
using System.Threading.Tasks;
using Google.Protobuf;
using Waystride.Net;
using Waystride.V1;

namespace Waystride
{
    /// <summary>A player's client, for use in a game loop: a <see cref="Session"/> with a socket and a clock.</summary>
    /// <remarks>
    /// Only <see cref="Close"/> blocks. Everything that the game sees happens inside <see cref="Update"/>. Any problem with
    /// the address, the connection or the server appears in <see cref="Session.LastError"/>.
    /// </remarks>
    public sealed class Client : Session, IDisposable
    {
        /// <summary>The most frames that one update handles, and the most actions that one flush performs. The rest wait.</summary>
        private const int MaxBatch = 1024;

        /// <summary>Once an update has this many events, it handles no more frames.</summary>
        private const int MaxEvents = 1 << 16;

        private static readonly MessageParser<CompactFrame> Parser = CompactFrame.Parser.WithDiscardUnknownFields(true);

        private readonly Func<string, ITransport> _connect;
        private readonly Stopwatch _started = Stopwatch.StartNew();
        private ITransport? _transport;
        private Task _closing = Task.CompletedTask;

        /// <summary>The scheme of the last address, including its <c>://</c>, or empty.</summary>
        private string _scheme = "";
        private SceneEvent[] _events = new SceneEvent[16];
        private int _eventCount;

        /// <summary>Starts joining at <c>host:port</c>, or at a <c>tcp://</c>, <c>tls://</c>, <c>ws://</c> or <c>wss://</c> address.</summary>
        public Client(string address, Options options)
            : this(address, options, to => Transport.Open(to))
        {
        }

        /// <summary>
        /// Starts joining, and calls <c>connect</c> to make a transport for each address. If a redirect's address has no
        /// scheme, it gets the scheme of the connection that received the redirect.
        /// </summary>
        public Client(string address, Options options, Func<string, ITransport> connect)
            : base(address, options)
        {
            _connect = connect ?? throw new ArgumentNullException(nameof(connect));
            Flush();
        }

        /// <summary>The time of the last <see cref="Update"/>. Pass this time to pilots until the next update.</summary>
        public long NowMs { get; private set; }

        /// <summary>
        /// Handles the frames that have arrived, and sends the requests that are due. Call it on every frame of the game.
        /// Returns the events, in a buffer that the next update reuses.
        /// </summary>
        public ArraySegment<SceneEvent> Update()
        {
            NowMs = _started.ElapsedMilliseconds;
            Array.Clear(_events, 0, _eventCount);
            _eventCount = 0;
            try
            {
                for (int i = 0; i < MaxBatch && _eventCount < MaxEvents && IsConnected && TakeFrame(); i++)
                {
                }
            }
            catch (Exception error)
            {
                Disconnected("the server's frames could not be handled: " + Causes.Of(error), NowMs);
            }
            Flush();
            return new ArraySegment<SceneEvent>(_events, 0, _eventCount);
        }

        /// <summary>Sends the orders given since the last update immediately, instead of with the next update.</summary>
        public void Flush()
        {
            for (int i = 0; i < MaxBatch; i++)
            {
                try
                {
                    if (!(Poll(NowMs) is Action action))
                    {
                        return;
                    }
                    Perform(action);
                }
                catch (Exception error)
                {
                    Disconnected("a request could not be sent: " + Causes.Of(error), NowMs);
                }
            }
        }

        /// <summary>Leaves, and waits up to a second for the Goodbye to be sent.</summary>
        public void Close()
        {
            Leave();
            Flush();
            // Unlike Wait, WaitAny does not throw if the task failed. Nothing could be done about a failure at this point.
            Task.WaitAny(new[] { _closing }, Pump.LingerMs);
        }

        /// <summary>
        /// Ends the session and drops its connection, without waiting. Unless <see cref="Close"/> came first, the player's
        /// units stay for the scene's grace period.
        /// </summary>
        public void Dispose()
        {
            // A Goodbye may be waiting, if the game has called Leave.
            if (Status == Status.Ended)
            {
                Flush();
            }
            Abandon();
            Disconnect();
        }

        /// <summary>Handles one frame. Returns whether there may be more.</summary>
        private bool TakeFrame()
        {
            if (!(_transport?.Receive() is byte[] bytes))
            {
                if (_transport?.Ending is string ending)
                {
                    Disconnected(ending, NowMs);
                }
                return false;
            }
            ServerFrame frame;
            try
            {
                Framing.CheckLength(bytes.Length);
                frame = Parser.ParseFrom(bytes).Expand();
            }
            catch (Exception error)
            {
                Disconnected("the server sent an unreadable frame: " + Causes.Of(error), NowMs);
                return false;
            }
            HandleFrame(frame, NowMs);
            if (_eventCount + frame.Events.Count > _events.Length)
            {
                Array.Resize(ref _events, 2 * (_eventCount + frame.Events.Count));
            }
            for (int i = 0; i < frame.Events.Count; i++)
            {
                if (frame.Events[i].KindCase != SceneEvent.KindOneofCase.None)
                {
                    _events[_eventCount++] = frame.Events[i];
                }
            }
            return true;
        }

        private void Perform(Action action)
        {
            if (action.Request?.Hello is Hello hello && !hello.HasCompact)
            {
                hello.Compact = true;
            }
            if (action.Kind == ActionKind.Connect)
            {
                Connect(action.Address!);
            }
            else if (action.Kind == ActionKind.Disconnect)
            {
                Disconnect();
            }
            else if (_transport?.Send(action.Request!.ToByteArray()) == false)
            {
                Disconnected("the server is not reading", NowMs);
            }
        }

        private void Connect(string address)
        {
            if (IsRedirected && Transport.SchemeOf(address).Length == 0)
            {
                address = _scheme + address;
            }
            _scheme = Transport.SchemeOf(address);
            try
            {
                _transport = _connect(address);
            }
            catch (Exception error)
            {
                Disconnected(Causes.CannotConnect(address, error), NowMs);
            }
        }

        private void Disconnect()
        {
            ITransport? transport = _transport;
            _transport = null;
            _closing = transport?.Close() ?? _closing;
        }
    }
}
