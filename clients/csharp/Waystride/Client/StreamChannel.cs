#nullable enable
using System;
using System.IO;
using System.Net;
using System.Net.Security;
using System.Net.Sockets;
using System.Threading;
using System.Threading.Tasks;

namespace Waystride.Net
{
    /// <summary>Frames over TCP, with or without TLS.</summary>
    internal sealed class StreamChannel : IChannel
    {
        /// <summary>The timeout for connecting to one of a host's addresses, when there are others to try.</summary>
        private const int TryMs = 3000;

        private readonly string _host;
        private readonly int _port;
        private readonly bool _isSecure;
        private readonly RemoteCertificateValidationCallback? _trust;
        private volatile Socket? _socket;
        private volatile Stream _stream = Stream.Null;

        public StreamChannel(string host, int port, bool isSecure, RemoteCertificateValidationCallback? trust) =>
            (_host, _port, _isSecure, _trust) = (host, port, isSecure, trust);

        public async Task Connect(CancellationToken cancel)
        {
            // Create a socket for each address's own family, because Mono's default socket supports only IPv4.
            IPAddress[] addresses = await Dns.GetHostAddressesAsync(_host).ConfigureAwait(false);
            for (int i = 0; _stream == Stream.Null; i++)
            {
                bool isLast = i + 1 >= addresses.Length;
                IPAddress address = i < addresses.Length ? addresses[i] : throw new SocketException((int)SocketError.HostNotFound);
                try
                {
                    await Dial(address, isLast, cancel).ConfigureAwait(false);
                }
                catch (Exception error) when (!isLast && (error is SocketException || error is ObjectDisposedException))
                {
                    _socket?.Dispose();
                }
            }
            if (_isSecure)
            {
                var secure = new SslStream(_stream, false, _trust);
                _stream = secure;
                await secure.AuthenticateAsClientAsync(_host).ConfigureAwait(false);
            }
        }

        public Task<byte[]?> Read(CancellationToken cancel) => Framing.Read(_stream, cancel);

        public Task Write(byte[][] frames, CancellationToken cancel) => _stream.WriteAsync(Framing.Join(frames), cancel).AsTask();

        public async Task Finish(CancellationToken cancel)
        {
            if (_stream is SslStream secure)
            {
                await secure.ShutdownAsync().ConfigureAwait(false);
            }
            _socket?.Shutdown(SocketShutdown.Send);
        }

        public void Dispose()
        {
            _socket?.Dispose();
            _stream.Dispose();
        }

        private async Task Dial(IPAddress address, bool isLast, CancellationToken cancel)
        {
            Socket socket = _socket = new Socket(address.AddressFamily, SocketType.Stream, ProtocolType.Tcp) { NoDelay = true };
            cancel.ThrowIfCancellationRequested();
            using (var patience = new CancellationTokenSource(isLast ? Timeout.Infinite : TryMs))
            using (patience.Token.Register(socket.Dispose))
            {
                await socket.ConnectAsync(address, _port).ConfigureAwait(false);
            }
            _stream = new NetworkStream(socket, true);
        }
    }
}
