#nullable enable
using System;
using System.IO;
using System.Net.Security;
using System.Net.WebSockets;
using System.Threading;
using System.Threading.Tasks;

namespace Waystride.Net
{
    /// <summary>Frames over a WebSocket, one to a binary message.</summary>
    internal sealed class WebSocketChannel : IChannel
    {
        private readonly ClientWebSocket _socket = new ClientWebSocket();
        private readonly Uri _uri;

        /// <summary>It grows with the longest message, to one byte more than a frame may have.</summary>
        private byte[] _buffer = new byte[4096];

        public WebSocketChannel(Uri uri, RemoteCertificateValidationCallback? trust)
        {
            _uri = uri;
            // The session has pings of its own.
            _socket.Options.KeepAliveInterval = TimeSpan.Zero;
            if (uri.IsLoopback)
            {
                // Do not use a proxy for a loopback address. On the proxy, that address would mean another machine.
                _socket.Options.Proxy = null;
            }
            if (trust != null)
            {
                Trust(trust);
            }
        }

        public Task Connect(CancellationToken cancel) => _socket.ConnectAsync(_uri, cancel);

        public async Task<byte[]?> Read(CancellationToken cancel)
        {
            for (int count = 0; ;)
            {
                if (count == _buffer.Length)
                {
                    Array.Resize(ref _buffer, Math.Min(2 * count, Wire.MaxServerFrame + 1));
                }
                var room = new ArraySegment<byte>(_buffer, count, _buffer.Length - count);
                WebSocketReceiveResult part = await _socket.ReceiveAsync(room, cancel).ConfigureAwait(false);
                if (part.MessageType == WebSocketMessageType.Close)
                {
                    return null;
                }
                if (part.MessageType == WebSocketMessageType.Text)
                {
                    throw new InvalidDataException("the server sent text, and not a frame");
                }
                count += part.Count;
                Framing.CheckLength(count);
                if (part.EndOfMessage)
                {
                    return _buffer.AsSpan(0, count).ToArray();
                }
            }
        }

        public async Task Write(byte[][] frames, CancellationToken cancel)
        {
            foreach (byte[] frame in frames)
            {
                await _socket.SendAsync(new ArraySegment<byte>(frame), WebSocketMessageType.Binary, true, cancel).ConfigureAwait(false);
            }
        }

        public Task Finish(CancellationToken cancel) => _socket.CloseOutputAsync(WebSocketCloseStatus.NormalClosure, null, cancel);

        public void Dispose() => _socket.Dispose();

        // This is separate from the constructor, so that a runtime without this option fails only if a game uses it.
        private void Trust(RemoteCertificateValidationCallback trust) => _socket.Options.RemoteCertificateValidationCallback = trust;
    }
}
