#nullable enable
using System;
using System.Diagnostics;
using System.Threading.Tasks;
using Google.Protobuf;
using Waystride.Net;
using Waystride.V1;

namespace Waystride
{
    /// <summary>A player, for a game's loop: a <see cref="Session"/> with a socket and a clock.</summary>
    /// <remarks>
    /// No call but <see cref="Close"/> blocks, and everything that the game sees happens inside <see cref="Update"/>.
    /// Whatever goes wrong with the address, the connection or the server becomes <see cref="Session.Trouble"/>.
    /// </remarks>
    public sealed class Client : Session, IDisposable
    {
        /// <summary>The most frames taken in by one update, and the most actions done by one flush. The rest wait.</summary>
        private const int MaxBatch = 1024;

        /// <summary>An update takes in no further frame once it has this many events.</summary>
        private const int MaxEvents = 1 << 16;

        private static readonly MessageParser<ServerFrame> Parser = ServerFrame.Parser.WithDiscardUnknownFields(true);

        private readonly Func<string, ITransport> _connect;
        private readonly Stopwatch _started = Stopwatch.StartNew();
        private ITransport? _transport;
        private Task _closing = Task.CompletedTask;

        /// <summary>That of the last address, with its <c>://</c>, or empty.</summary>
        private string _scheme = "";
        private SceneEvent[] _events = new SceneEvent[16];
        private int _eventCount;

        /// <summary>Starts joining at <c>host:port</c>, or at a <c>tcp://</c>, <c>tls://</c>, <c>ws://</c> or <c>wss://</c> address.</summary>
        public Client(string address, Options options)
            : this(address, options, to => Transport.Open(to))
        {
        }

        /// <summary>
        /// Starts joining over whatever transports <paramref name="connect"/> makes from an address. A redirect's address
        /// with no scheme is given that of the connection that it came on.
        /// </summary>
        public Client(string address, Options options, Func<string, ITransport> connect)
            : base(address, options)
        {
            _connect = connect ?? throw new ArgumentNullException(nameof(connect));
            Flush();
        }

        /// <summary>The time of the last <see cref="Update"/>: the one to give to pilots until the next.</summary>
        public long NowMs { get; private set; }

        /// <summary>Takes in what has come, and sends what is due. Call it on every frame.</summary>
        /// <returns>The events that came, in a buffer that the next update uses again.</returns>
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
                Disconnected("the server's news could not be taken in: " + Causes.Of(error), NowMs);
            }
            Flush();
            return new ArraySegment<SceneEvent>(_events, 0, _eventCount);
        }

        /// <summary>Sends the orders given since the last update now, and not with the next.</summary>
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

        /// <summary>Leaves, and waits up to a second for that to be sent.</summary>
        public void Close()
        {
            Leave();
            Flush();
            // Unlike Wait, it does not throw for a task that failed, about which nothing can be done now.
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

        /// <summary>Returns whether there may be more.</summary>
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
                frame = Parser.ParseFrom(bytes);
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
            if (action.Kind == ActionKind.Connect)
            {
                Connect(action.Address!);
            }
            else if (action.Kind == ActionKind.Disconnect)
            {
                Disconnect();
            }
            else if (_transport?.Send(action.Request.ToByteArray()) == false)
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
