#nullable enable
using System;

namespace Waystride.Maps
{
    /// <summary>Says why some bytes do not make a <see cref="Terrain"/>.</summary>
    public sealed class TerrainException : Exception
    {
        internal TerrainException(string message, Exception? cause = null)
            : base(message, cause)
        {
        }

        internal static void Unless(bool holds, string rule)
        {
            if (!holds)
            {
                throw new TerrainException(rule);
            }
        }
    }
}
