#nullable enable
using System;
using System.Buffers.Binary;
using System.IO;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;

namespace Waystride.Net
{
    /// <summary>Frames on a stream of bytes. Each frame is preceded by its length, as four big-endian bytes.</summary>
    internal static class Framing
    {
        private const int HeaderBytes = 4;

        public static void CheckLength(long length)
        {
            if (length > Wire.MaxServerFrame)
            {
                throw new InvalidDataException(
                    FormattableString.Invariant($"a frame may have {Wire.MaxServerFrame} bytes, and the server's has more"));
            }
        }

        public static byte[] Join(byte[][] frames)
        {
            var bytes = new byte[frames.Sum(frame => HeaderBytes + frame.Length)];
            int at = 0;
            foreach (byte[] frame in frames)
            {
                BinaryPrimitives.WriteInt32BigEndian(bytes.AsSpan(at), frame.Length);
                frame.CopyTo(bytes, at + HeaderBytes);
                at += HeaderBytes + frame.Length;
            }
            return bytes;
        }

        /// <summary>The next frame, or null if the stream ends before one begins.</summary>
        public static async Task<byte[]?> Read(Stream stream, CancellationToken cancel)
        {
            var header = new byte[HeaderBytes];
            int begun = await stream.ReadAsync(header.AsMemory(), cancel).ConfigureAwait(false);
            if (begun == 0)
            {
                return null;
            }
            await Fill(stream, header, begun, cancel).ConfigureAwait(false);
            uint length = BinaryPrimitives.ReadUInt32BigEndian(header);
            CheckLength(length);
            var frame = new byte[length];
            await Fill(stream, frame, 0, cancel).ConfigureAwait(false);
            return frame;
        }

        private static async Task Fill(Stream stream, byte[] bytes, int at, CancellationToken cancel)
        {
            while (at < bytes.Length)
            {
                int count = await stream.ReadAsync(bytes.AsMemory(at), cancel).ConfigureAwait(false);
                at += count > 0 ? count : throw new EndOfStreamException("the connection ended in the middle of a frame");
            }
        }
    }
}
