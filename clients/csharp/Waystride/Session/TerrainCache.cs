#nullable enable
using System;
using System.Collections.Generic;
using Waystride.Maps;
using Waystride.V1;

namespace Waystride.Sessions
{
    /// <summary>A session's cache of terrains, and the download of a terrain that is not in it.</summary>
    internal sealed class TerrainCache
    {
        /// <summary>The most terrains in the cache. When it is full, the least recently used one is removed.</summary>
        private const int MaxTerrains = 8;

        /// <summary>A request can be lost during a change of scene, so it is repeated after this time.</summary>
        private const long RetryMs = 3000;

        private readonly List<(string Hash, Terrain Terrain)> _kept = new List<(string, Terrain)>();

        /// <summary>
        /// The hash of the terrain that is being downloaded, and the bytes received so far. The download continues after a
        /// reconnection.
        /// </summary>
        private string _wanted = "";
        private byte[] _bytes = Array.Empty<byte>();
        private int _count;
        private long _requestMs;

        public void Keep(string hash, Terrain terrain)
        {
            _kept.RemoveAll(kept => kept.Hash == hash);
            if (_kept.Count == MaxTerrains)
            {
                _kept.RemoveAt(0);
            }
            _kept.Add((hash, terrain));
        }

        /// <summary>Looks up a terrain by its hash. If it is not in the cache, it becomes the terrain to download.</summary>
        public Terrain? Find(string hash)
        {
            if (_wanted != hash)
            {
                (_wanted, _bytes, _count) = (hash, Array.Empty<byte>(), 0);
            }
            _requestMs = 0;
            Terrain? terrain = _kept.Find(kept => kept.Hash == hash).Terrain;
            if (terrain != null)
            {
                Keep(hash, terrain);
            }
            return terrain;
        }

        public ClientFrame? Poll(long nowMs)
        {
            if (nowMs < _requestMs)
            {
                return null;
            }
            _requestMs = nowMs + RetryMs;
            return new ClientFrame { Terrain = new TerrainRequest { Offset = (uint)_count } };
        }

        /// <summary>Adds a part to the download. Returns the terrain if that was the last part.</summary>
        /// <exception cref="TerrainException">The terrain is invalid.</exception>
        public Terrain? HandlePart(TerrainPart part)
        {
            if (part.Offset != _count)
            {
                return null;
            }
            if (part.Total > Map.MaxBytes)
            {
                throw new TerrainException(Map.TooLong(part.Total));
            }
            // The buffer grows with the bytes received, because the total that the server announces cannot be trusted.
            int count = _count + part.Data.Length;
            if (count > _bytes.Length)
            {
                Array.Resize(ref _bytes, Math.Max(count, Math.Min(2 * count, (int)part.Total)));
            }
            part.Data.CopyTo(_bytes, _count);
            (_count, _requestMs) = (count, 0);
            if (!part.Data.IsEmpty && count < part.Total)
            {
                return null;
            }
            ReadOnlySpan<byte> whole = _bytes.AsSpan(0, count);
            (_bytes, _count) = (Array.Empty<byte>(), 0);
            Terrain terrain = Terrain.Import(whole);
            Keep(_wanted, terrain);
            return terrain;
        }
    }
}
