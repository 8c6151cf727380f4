#nullable enable
using System;
using System.Collections.Generic;
using System.Diagnostics.CodeAnalysis;
using System.Threading;
using System.Threading.Tasks;

namespace Waystride.Net
{
    /// <summary>A socket that carries whole frames. Disposing it from any thread ends whatever it is waiting for.</summary>
    internal interface IChannel : IDisposable
    {
        Task Connect(CancellationToken cancel);

        /// <summary>Null once the other side has ended the connection.</summary>
        Task<byte[]?> Read(CancellationToken cancel);

        Task Write(byte[][] frames, CancellationToken cancel);

        /// <summary>Tells the other side that nothing more will be written.</summary>
        Task Finish(CancellationToken cancel);
    }

    /// <summary>Runs a channel on the thread pool, with a bounded queue in each direction.</summary>
    [SuppressMessage("Design", "CA1001", Justification = "With no wait handle or timer, the fields hold nothing to release.")]
    internal sealed class Pump : ITransport
    {
        /// <summary>How long a connection that is being closed may take to send its last requests.</summary>
        public const int LingerMs = 1000;

        /// <summary>
        /// The most frames that wait in each direction. When the incoming queue is full, the socket is not read. When the
        /// outgoing queue is full, the connection counts as broken.
        /// </summary>
        public const int MaxFrames = 1024;

        /// <summary>The socket is also not read while this many bytes are waiting.</summary>
        private const int MaxBytes = 16 << 20;

        private readonly object _gate = new object();
        private readonly Queue<byte[]> _unsent = new Queue<byte[]>(), _received = new Queue<byte[]>();
        private readonly SemaphoreSlim _toWrite = new SemaphoreSlim(0), _toRead = new SemaphoreSlim(0);
        private readonly CancellationTokenSource _cancel = new CancellationTokenSource();
        private readonly Task _running;
        private int _receivedBytes;
        private bool _isClosing;
        private string? _ending;

        // Even creating a socket can be slow, so that is not done on the game's thread either.
        public Pump(string address, Func<IChannel> make) => _running = Task.Run(() => Run(address, make));

        public string? Ending
        {
            get
            {
                lock (_gate)
                {
                    return _received.Count == 0 ? _ending : null;
                }
            }
        }

        private bool IsFull => _received.Count >= MaxFrames || _receivedBytes >= MaxBytes;

        public bool Send(byte[] frame)
        {
            lock (_gate)
            {
                // If the socket has ended, the next update finds out why.
                if (_ending != null || _unsent.Count >= MaxFrames)
                {
                    return _ending != null;
                }
                _unsent.Enqueue(frame);
                Wake(_toWrite);
                return true;
            }
        }

        public byte[]? Receive()
        {
            lock (_gate)
            {
                if (_received.Count == 0)
                {
                    return null;
                }
                byte[] frame = _received.Dequeue();
                _receivedBytes -= frame.Length;
                Wake(_toRead);
                return frame;
            }
        }

        public async Task Close()
        {
            lock (_gate)
            {
                _isClosing = true;
                Wake(_toWrite);
                Wake(_toRead);
            }
            await Task.WhenAny(_running, Task.Delay(LingerMs)).ConfigureAwait(false);
            _cancel.Cancel();
        }

        private static void Wake(SemaphoreSlim signal)
        {
            if (signal.CurrentCount == 0)
            {
                signal.Release();
            }
        }

        private async Task Run(string address, Func<IChannel> make)
        {
            (string ending, bool isOpen) = ("the connection ended", false);
            CancellationToken cancel = _cancel.Token;
            try
            {
                using IChannel channel = make();
                // Not every runtime lets a token interrupt a socket.
                using CancellationTokenRegistration interrupt = cancel.Register(channel.Dispose);
                await channel.Connect(cancel).ConfigureAwait(false);
                isOpen = true;
                _ = WriteAll(channel, cancel);
                await ReadAll(channel, cancel).ConfigureAwait(false);
            }
            catch (Exception error)
            {
                ending = isOpen ? Causes.Of(error) : Causes.CannotConnect(address, error);
            }
            lock (_gate)
            {
                _ending = ending;
            }
            _cancel.Cancel();
        }

        /// <summary>
        /// Keeps reading while closing, because closing a socket with unread bytes can lose the data that it has not sent
        /// yet.
        /// </summary>
        private async Task ReadAll(IChannel channel, CancellationToken cancel)
        {
            while (await channel.Read(cancel).ConfigureAwait(false) is byte[] frame)
            {
                while (!Offer(frame))
                {
                    await _toRead.WaitAsync(cancel).ConfigureAwait(false);
                }
            }
        }

        private bool Offer(byte[] frame)
        {
            lock (_gate)
            {
                if (_isClosing || IsFull)
                {
                    return _isClosing;
                }
                _received.Enqueue(frame);
                _receivedBytes += frame.Length;
                return true;
            }
        }

        private async Task WriteAll(IChannel channel, CancellationToken cancel)
        {
            try
            {
                for (bool isLast = false; !isLast;)
                {
                    await _toWrite.WaitAsync(cancel).ConfigureAwait(false);
                    byte[][] frames;
                    lock (_gate)
                    {
                        (frames, isLast) = (_unsent.ToArray(), _isClosing);
                        _unsent.Clear();
                    }
                    if (frames.Length > 0)
                    {
                        await channel.Write(frames, cancel).ConfigureAwait(false);
                    }
                }
                await channel.Finish(cancel).ConfigureAwait(false);
            }
            catch (Exception)
            {
                // A failed write does not end the connection, because the server's last frame may not have been read yet.
                // The reader reports the end.
            }
        }
    }
}
